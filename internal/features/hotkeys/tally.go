package hotkeys

import "math/bits"

// A metric is a kind of cost.
type metric int

const (
	cpuNanos metric = iota
	netBytes
	metrics
)

// costs is no array, as Go would keep that out of registers.
type costs struct{ nanos, bytes int64 }

func (c costs) of(m metric) int64 {
	if m == cpuNanos {
		return c.nanos
	}
	return c.bytes
}

func (c *costs) add(other costs) {
	c.nanos += other.nanos
	c.bytes += other.bytes
}

const (
	buckets = 512
	ways    = 2 * int(metrics)
	// maxNameBytes bounds a tally's memory.
	maxNameBytes = 1 << 10

	// Of the commands below these costs, one in so many makes the claim for all.
	cheapNanos, cheapBytes, cheapOneIn = 10_000, 4 << 10, 16
)

// A tally keeps the costliest keys of a stream in fixed memory. Each metric owns two places in a bucket.
// A key that has no place adds its cost to the claim of the weaker one, and takes it with a chance that is its
// share of that claim. So a hot key soon has a place and keeps it, and cold keys seldom cost a copy of their name.
type tally struct {
	tags    [buckets][ways]uint32 // zero if vacant
	buckets [buckets]bucket
	names   [buckets][ways][]byte
	random  uint64
	// passes is how many cheap commands on keys without a place are still to be left out.
	passes int64
}

type bucket struct {
	claims [ways]int64
	spent  [ways]costs // since the key took the place, so never too much
}

func ownerOf(way int) metric { return metric(way / 2) }

func (t *tally) add(hash uint64, name []byte, cost costs) {
	i, tag := hash>>16%buckets, uint32(hash>>32)|1
	b := &t.buckets[i]
	for way, held := range &t.tags[i] {
		if held == tag {
			b.claims[way] += cost.of(ownerOf(way))
			b.spent[way].add(cost)
			return
		}
	}
	weight := int64(1)
	if cost.nanos < cheapNanos && cost.bytes < cheapBytes && t.tags[i][0] != 0 && t.tags[i][1] != 0 {
		if t.passes--; t.passes >= 0 {
			return
		}
		t.passes, weight = t.below(2*cheapOneIn-1), cheapOneIn
	}
	t.contest(i, tag, name, cost, weight)
}

func (t *tally) contest(i uint64, tag uint32, name []byte, cost costs, weight int64) {
	b := &t.buckets[i]
	for m := range metrics {
		way := 2*int(m) + int(uint64(b.claims[2*m+1]-b.claims[2*m])>>63)
		b.claims[way] += weight * cost.of(m)
		if t.below(b.claims[way]) < weight*cost.of(m) {
			t.tags[i][way], b.spent[way] = tag, cost
			t.names[i][way] = append(t.names[i][way][:0], name[:min(len(name), maxNameBytes)]...)
			return
		}
	}
}

// below returns a random number that is less than n, or zero.
func (t *tally) below(n int64) int64 {
	t.random = t.random*6364136223846793005 + 1442695040888963407
	scaled, _ := bits.Mul64(t.random, uint64(n))
	return int64(scaled)
}

// addTo adds what each key is known to have cost.
func (t *tally) addTo(sums map[string]costs) {
	for i := range t.buckets {
		for way, spent := range &t.buckets[i].spent {
			if t.tags[i][way] != 0 {
				sum := sums[string(t.names[i][way])]
				sum.add(spent)
				sums[string(t.names[i][way])] = sum
			}
		}
	}
}
