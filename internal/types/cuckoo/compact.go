package cuckoo

import "github.com/redstartdb/redstart/internal/base/mem"

// fewTables is how many are quicker to try one by one than to keep track of.
const fewTables = 8

// Compact moves fingerprints to earlier tables wherever those have room, and frees the empty tables at the end.
// Reserve is asked for memory to work in. If it refuses, the outcome is the same but takes longer.
func (f Filter) Compact(reserve func(bytes int) error) { f.compact(true, reserve) }

// A compaction drains tables from the last on, so those before the one at hand only ever fill.
type compaction struct {
	Filter
	// full, unless it is nil, has for each bucket how many tables from the first on are known to have no room in it.
	full []uint16
}

func (f Filter) compact(all bool, reserve func(bytes int) error) {
	c := compaction{Filter: f}
	// Only tables of one size can be many.
	if f.Expansion == 1 && f.Tables() > fewTables && reserve(int(f.Buckets)*mem.SizeOf[uint16]()) == nil {
		c.full = make([]uint16, f.Buckets)
	}
	for i := f.Tables() - 1; i > 0; i-- {
		if emptied := c.drain(i); emptied && i == f.Tables()-1 {
			f.v.Remove(i)
		} else if !all {
			break
		}
	}
	f.Deletes = 0
}

// drain moves what it can of a table to earlier ones. Those are no larger, so a bucket's number tells its place there.
func (c compaction) drain(i int) (emptied bool) {
	t := c.table(i)
	emptied = true
	for at, fingerprint := range t.slots {
		if fingerprint == vacant {
			continue
		}
		k, moved := Key{uint64(at / t.bucketSize), fingerprint}, false
		for earlier := min(c.fullTables(k, i), c.fullTables(k.other(), i)); earlier < i && !moved; earlier++ {
			moved = c.replace(c.table(earlier), k, vacant, fingerprint)
		}
		if moved {
			c.swap(t, at, vacant)
		}
		emptied = emptied && moved
	}
	return emptied
}

// fullTables returns how many tables can be passed over for the key's bucket. It looks at none from end on.
func (c compaction) fullTables(k Key, end int) int {
	if c.full == nil {
		return 0
	}
	n := &c.full[k.position&(c.Buckets-1)]
	for int(*n) < end && c.table(int(*n)).findIn(k, vacant) < 0 {
		*n++
	}
	return int(*n)
}
