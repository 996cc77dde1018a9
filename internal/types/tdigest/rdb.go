package tdigest

import (
	"math"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// Codec reads and writes the following, in which counts of nodes and compressions are integers and the rest doubles:
//
//	compression | min | max | capacity | merged nodes | unmerged nodes | compressions | merged weight | unmerged weight
//	the mean of each merged node | the weight of each
//
// That has no place for a buffer, and compressing a digest only for saving would make the copy differ. So one that no
// client has seen compressed is saved with all of its values as merged nodes, which to Redis is merely a finer digest.
var Codec = rdb.Codec{
	Forms:  []rdb.Form{{Encoding: rdb.EncModule, Module: moduleName}},
	Flat:   true,
	Append: appendRDB,
	Load:   loadRDB,
}

const moduleName = "TDIS-TYPE"

// The unmerged weight of such a digest is a fraction, which Redis rounds down to none. Its bits are the Counters of what is unmerged.
const nodeBits, weightBits = 24, 29

func looseMark(n Counters) float64 {
	bits := min(n.UnmergedWeight, 1<<weightBits-1)<<nodeBits | int64(min(n.UnmergedNodes, 1<<nodeBits-1))
	return math.Ldexp(float64(max(bits, 1)), -nodeBits-weightBits)
}

func (d *Digest) setLoose(mark float64) {
	if d.loose = mark > 0 && mark < 1; d.loose {
		bits := int64(math.Ldexp(mark, nodeBits+weightBits))
		d.looseNodes, d.looseWeight = min(int(bits%(1<<nodeBits)), d.nodes.n), min(bits>>nodeBits, d.weight)
	}
}

func appendRDB(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	d, w := Of(cell), rdb.BeginModule(dst, moduleName, 0)
	switch {
	case d.Compressed():
		w = d.appendNodes(w, d.nodes.centroids(), d.compressions, 0)
	case d.Owed && d.view.ref != 0 && d.weight > 1:
		w = d.appendNodes(w, d.view.centroids(), d.Counters().Compressions, 0)
	default:
		d.withAll(func(all Centroids) { w = d.appendNodes(w, all, d.compressions, looseMark(d.pending())) })
	}
	return w.End(), rdb.EncModule
}

func (d *Digest) appendNodes(w rdb.ModuleWriter, nodes Centroids, compressions int64, unmergedWeight float64) rdb.ModuleWriter {
	w = w.Double(float64(d.Compression)).Double(d.Min).Double(d.Max)
	w = w.Unsigned(uint64(Capacity(d.Compression))).Unsigned(uint64(len(nodes))).Unsigned(0).Unsigned(uint64(compressions))
	w = w.Double(roundDown(d.weight)).Double(unmergedWeight)
	for _, node := range nodes {
		w = w.Double(node.mean)
	}
	for i, node := range nodes {
		w = w.Double(roundDown(node.end - nodes.start(i)))
	}
	return w
}

// roundDown converts a weight so that the sum of several cannot come to overflow.
func roundDown(n int64) float64 {
	f := float64(n)
	if uint64(f) > uint64(n) {
		return math.Nextafter(f, 0)
	}
	return f
}

func loadRDB(cell *value.Cell, v *rdb.Value, _, _ int64) {
	r, heap := v.Module(), cell.Heap()
	compression, low, high := r.Double(), r.Double(), r.Double()
	_, merged, unmerged, compressions := r.Unsigned(), r.Unsigned(), r.Unsigned(), r.Unsigned()
	_, mark := r.Double(), r.Double()
	hasExtremes := low <= high && !math.IsInf(low, 0) && !math.IsInf(high, 0)
	switch {
	case v.ModuleVersion > 0:
		v.Unsupported("a later version of " + moduleName)
	case !(compression >= 1 && compression <= MaxCompression) || merged > uint64(Capacity(int(compression))) ||
		unmerged > 1 || merged|unmerged > 0 && !hasExtremes:
		v.Corrupt("invalid t-digest")
	}
	nodes := readNodes(v, int(merged), low, high)
	if r.End(); !v.OK() {
		return
	}
	d := New(heap, int(compression))
	cell.PutObject(Type, d)
	d.compressions = int64(compressions)
	if len(nodes) > 0 {
		d.nodes.set(heap, nodes)
		d.Min, d.Max, d.weight = low, high, nodes.total()
		d.setLoose(mark)
	} else if unmerged == 1 {
		d.Add(heap, low) // Redis saves a lone observation only as the extremes.
	}
	d.Owed = d.Compressed() // Whoever saved it may have compressed it without a word.
}

// readNodes puts in order and in range the means that Redis's arithmetic has rounded or overflowed out of them.
func readNodes(v *rdb.Value, n int, low, high float64) (nodes Centroids) {
	r := v.Module()
	for len(nodes) < n && v.More() {
		if mean := r.Double(); mean >= low {
			low = min(mean, high)
		}
		nodes = append(nodes, centroid{mean: low})
	}
	for i := 0; i < len(nodes) && v.More(); i++ {
		weight := r.Double()
		if !(weight >= 1 && weight < math.MaxInt64) || int64(weight) > math.MaxInt64-nodes.start(i) {
			v.Corrupt("invalid weight in a t-digest")
		}
		nodes[i].end = nodes.start(i) + int64(weight)
	}
	return nodes
}
