package table

import "github.com/redstartdb/redstart/internal/mem"

// A Probe is a lookup that is under way: the address of a bucket, and a tag in
// the top 16 bits. Probes need no lock, and without one what they find is a guess.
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
	return Probe(s.bucketRef(s.home(tag))&mem.RefMask) | Probe(tag)<<48
}

// PrefetchBucket is Probe, and starts loading the bucket.
func (t *Table) PrefetchBucket(hash uint64) Probe {
	p := t.Probe(hash)
	p.bucket().Prefetch()
	return p
}

func (p Probe) bucket() mem.Ref { return mem.Ref(p & mem.RefMask) }

// step returns the first record in the bucket that has the tag. If there is none, it reports whether a later bucket may have one.
func (p Probe) step() (record mem.Ref, further bool) {
	if !p.bucket().Peekable() {
		return 0, false
	}
	b := mem.As[bucket](p.bucket())
	record = b.first(uint16(p >> 48))
	passed := b.passed
	if record != 0 {
		passed = 0
	}
	return record, passed != 0
}

const (
	maxProbeSteps = 3
	// MaxBurst is how many probes FollowAll takes.
	MaxBurst = 128
)

// PrefetchRecord starts loading the first n bytes of the record that p leads to, if that is in its home bucket.
func (p Probe) PrefetchRecord(n int) {
	record, _ := p.step()
	record.PrefetchRange(n)
}

// Follow returns the record that p probably leads to, and starts loading its first n bytes.
func (p Probe) Follow(n int) (record mem.Ref) {
	for steps, further := 0, true; further && steps < maxProbeSteps; steps, p = steps+1, p+mem.LineBytes {
		record, further = p.step()
	}
	record.PrefetchRange(n)
	return record
}

// FollowAll replaces each of at most MaxBurst probes with what Follow would return,
// for n up to a line. It asks for memory in bursts: a prefetch that misses the
// TLB holds the processor up, so only those close together overlap.
func FollowAll(probes []Probe, n int) {
	var (
		places  [MaxBurst]uint8
		further [MaxBurst]Probe
	)
	mem.PrefetchEach(probes, 1)
	count := uint(0)
	for i, p := range probes {
		record, more := p.step()
		probes[i], places[count%MaxBurst], further[count%MaxBurst] = Probe(record), uint8(i), p+mem.LineBytes
		if more {
			count++
		}
	}
	mem.PrefetchEach(further[:count], mem.LineBytes+1)
	mem.PrefetchEach(probes, n)
	for i, p := range further[:count] {
		probes[places[i]] = Probe(p.Follow(n))
	}
}
