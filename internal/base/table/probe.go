package table

import "github.com/redstartdb/redstart/internal/base/mem"

// A Probe is a lookup that is under way:
//
//	bits 0-39   an address in a bucket
//	bits 40-47  how many of the buckets after it may be tried, which keeps it within its segment
//	bits 48-63  the tag
//
// Probes need no lock. What one finds is a record of the table, unless that changed meanwhile.
type Probe uint64

// Probe returns the home bucket of a hash.
func (t *Table) Probe(hash uint64) Probe {
	root := t.root.Load()
	s := segment(root)
	if d := directory(root); root&isDirectory != 0 {
		at := d.ref() + mem.Ref(d.index(hash)*8)
		if !at.Peekable() {
			return 0
		}
		s = *mem.As[segment](at)
	}
	tag := s.tagOf(hash)
	home := s.home(tag)
	return Probe(s.bucketRef(home)&mem.RefMask) | Probe(min(uint(s.buckets()-1-home), maxProbeSteps))<<40 | Probe(tag)<<48
}

// PrefetchBucket is Probe, and starts loading the bucket.
func (t *Table) PrefetchBucket(hash uint64) Probe {
	p := t.Probe(hash)
	p.bucket().Prefetch()
	return p
}

func (p Probe) bucket() mem.Ref { return mem.Ref(p & bucketMask) }

func (p Probe) stepsLeft() uint8 { return uint8(p >> 40) }
func (p Probe) next() Probe      { return Probe(int64(p) + probeStep) }

// step returns the first record in the bucket that has the tag. If there is none, it reports whether a later bucket may have one.
func (p Probe) step() (record mem.Ref, further bool) {
	if !p.bucket().Peekable() {
		return 0, false
	}
	b := mem.As[bucket](p.bucket())
	record = b.first(uint16(p >> 48))
	passed := min(b.passedBy(uint16(p>>48)), p.stepsLeft())
	if record != 0 {
		passed = 0
	}
	return record, passed != 0
}

const (
	maxProbeSteps = 3
	bucketMask    = mem.RefMask &^ (mem.LineBytes - 1)
	// probeStep leads to the next bucket.
	probeStep = mem.LineBytes - 1<<40
	// MaxBurst is how many probes FollowAll should get.
	MaxBurst = 128
)

// PrefetchRecord starts loading the first n bytes of the record that p leads to, if that is in its home bucket.
func (p Probe) PrefetchRecord(n int) {
	record, _ := p.step()
	record.PrefetchRange(n)
}

// Follow returns the record that p probably leads to, and starts loading its first n bytes.
func (p Probe) Follow(n int) (record mem.Ref) {
	for further := true; further; p = p.next() {
		record, further = p.step()
	}
	record.PrefetchRange(n)
	return record
}

// FollowAll replaces each probe with what Follow would return, for n up to a line.
// It asks for memory in groups. A prefetch that misses the TLB holds the processor up, so
// only those close together overlap; but of a great many at once, some are dropped.
func FollowAll(probes []Probe, n int) {
	const group, lead = 8, 16
	end := len(probes)
	mem.PrefetchEach(probes[:min(lead, end)], 1)
	for from := 0; from < end; from += group {
		to := min(from+group, end)
		if from+lead < end {
			mem.PrefetchEach(probes[from+lead:min(to+lead, end)], 1)
		}
		stepEach(probes[from:to])
		mem.PrefetchEach(probes[from:to], n)
	}
	for i, p := range probes {
		if p > mem.RefMask {
			probes[i] = Probe(p.Follow(n))
		}
	}
}

// stepEachPortable replaces each probe with the record in its bucket, or zero, or the probe that goes on.
// That points at the end of its bucket, so that prefetching from there also loads the one after.
func stepEachPortable(probes []Probe) {
	for i, p := range probes {
		record, further := p.step()
		probes[i] = Probe(record)
		if further {
			probes[i] = p.next() | (mem.LineBytes - 1)
		}
	}
}
