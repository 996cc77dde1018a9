package tdigest

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Compressed reports whether View shows the digest as it is.
func (d *Digest) Compressed() bool { return d.buffer.n == 0 && !d.loose }

// View returns the compressed centroids, which are valid until the digest changes. It may take WorkBytes, and keeps the result.
func (d *Digest) View(heap *mem.Heap) Centroids {
	if d.Compressed() {
		return d.nodes.centroids()
	}
	if d.view.ref == 0 {
		d.withAll(func(all Centroids) { d.view.set(heap, all.compress(d.Compression)) })
	}
	return d.view.centroids()
}

// HasView reports whether View has nothing to work out.
func (d *Digest) HasView() bool { return d.Compressed() || d.view.ref != 0 }

// Settle makes the digest what View shows.
func (d *Digest) Settle(heap *mem.Heap) {
	if !d.Compressed() && d.weight > 1 {
		d.compress(heap)
	}
	d.Owed = false
}

func (d *Digest) compress(heap *mem.Heap) {
	if d.view.ref != 0 {
		d.nodes.free(heap)
		d.nodes, d.view = d.view, block{}
	} else {
		d.withAll(func(all Centroids) { d.nodes.set(heap, all.compress(d.Compression)) })
	}
	d.buffer.n, d.loose, d.looseNodes, d.looseWeight = 0, false, 0, 0
	d.compressions++
}

// withAll lends use the centroids and the buffered values in one order. Among equal means the older come first.
func (d *Digest) withAll(use func(Centroids)) {
	n := d.buffer.n
	buf := mem.Borrow(d.Len()*centroidBytes + 2*n*keyBytes)
	all, keys := mem.Cast[centroid](buf[:d.Len()*centroidBytes]), mem.Cast[uint64](buf[d.Len()*centroidBytes:cap(buf)])
	sorted := keys[:n]
	copy(sorted, mem.Slice[uint64](d.buffer.ref, n))
	sortKeys(sorted, keys[n:2*n])
	nodes, next := d.nodes.centroids(), 0
	for i, key := range sorted {
		x := valueOf(key)
		for ; next < len(nodes) && nodes[next].mean <= x; next++ {
			all[next+i] = centroid{nodes[next].mean, nodes[next].end + int64(i)}
		}
		all[next+i] = centroid{x, nodes.start(next) + int64(i) + 1}
	}
	for ; next < len(nodes); next++ {
		all[next+n] = centroid{nodes[next].mean, nodes[next].end + int64(n)}
	}
	use(all)
	mem.Return(buf)
}

// compress merges neighbours in place. A centroid may span a share of all observations that is in proportion to q(1-q) at
// both of its ends, so those at the extremes stay single.
func (c Centroids) compress(compression int) Centroids {
	if len(c) < 2 {
		return c
	}
	total := float64(c.total())
	scale := float64(compression) / (2 * math.Pi * total * math.Log(total))
	spread := func(rank int64) float64 {
		q := float64(rank) / total
		return q * (1 - q)
	}
	kept, open, start, limit := 0, c[0], int64(0), 0.0
	for _, next := range c[1:] {
		weight := float64(next.end - start)
		if size := weight * scale; size <= limit && size <= spread(next.end) {
			open = centroid{approach(open.mean, next.mean, float64(next.end-open.end), weight), next.end}
			continue
		}
		c[kept], start, limit = open, open.end, spread(open.end)
		kept, open = kept+1, next
	}
	c[kept] = open
	return c[:kept+1]
}

// approach moves a mean a part of the whole way up to another, and never beyond it.
func approach(from, to, part, whole float64) float64 {
	mean := from + (to-from)*part/whole
	if mean <= to {
		return mean
	}
	share := part / whole // The difference has overflowed, or rounding has overshot.
	return max(from, min(float64(from*(1-share))+float64(to*share), to))
}

// Absorb adds what another digest's View shows, to a digest that has had no Add. It reports false if that would be too many observations.
func (d *Digest) Absorb(heap *mem.Heap, source *Digest, view Centroids) bool {
	if source.weight > math.MaxInt64-d.weight {
		return false
	}
	d.Settle(heap)
	d.widen(source.Min, source.Max)
	for from := 0; from < len(view); {
		if d.room() <= 0 {
			d.compress(heap)
		}
		to := min(len(view), from+max(d.room(), 1))
		d.interleave(heap, view, from, to)
		from = to
	}
	return true
}

// interleave sorts view[from:to] in among the nodes.
func (d *Digest) interleave(heap *mem.Heap, view Centroids, from, to int) {
	nodes, skipped, count := d.nodes.centroids(), view.start(from), to-from
	merged := block{heap.Alloc((len(nodes) + count) * centroidBytes), len(nodes) + count}
	old, fresh := 0, from
	for i, all := 0, merged.centroids(); i < len(all); i++ {
		if fresh == to || old < len(nodes) && nodes[old].mean <= view[fresh].mean {
			all[i].mean, old = nodes[old].mean, old+1
		} else {
			all[i].mean, fresh = view[fresh].mean, fresh+1
		}
		all[i].end = nodes.start(old) + (view.start(fresh) - skipped)
	}
	weight := view.start(to) - skipped
	d.nodes.free(heap)
	d.nodes, d.weight = merged, d.weight+weight
	d.loose, d.looseNodes, d.looseWeight = true, d.looseNodes+count, d.looseWeight+weight
}
