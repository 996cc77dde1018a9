package search

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// An Index holds the documents of a Definition. Its exported methods need the gate exclusively.
type Index struct {
	*Definition
	// Flushed is set once the database has been flushed, which on Redis would have dropped the index.
	Flushed bool
	// Uses counts queries.
	Uses int

	space        *keyspace.Keyspace
	subkeyBits   []uint64      // for each field
	dictionaries []*dictionary // for each field; nil if it is NUMERIC
	// cursors has, for each shard, how far its keys are indexed. The shard's lock guards it.
	cursors [keyspace.Shards]keyspace.Cursor
	ready   bool
	starved bool // its build has stopped for want of memory
	// needsUpkeep is set by writes.
	needsUpkeep atomic.Bool
	// hiddenAt is the latest time at which something was hidden for having expired.
	hiddenAt    int64
	lastFailure atomic.Pointer[Failure]
	_           [mem.LineBytes]byte

	partitions [partitions]partition
	failures   atomic.Int64
}

// A Failure is a hash that was left out, because a NUMERIC field of it is not a number.
type Failure struct{ Key, Field string }

const anyField = ^uint64(0)

func newIndex(d *Definition, space *keyspace.Keyspace) *Index {
	x := &Index{Definition: d, space: space, dictionaries: make([]*dictionary, len(d.Fields))}
	for i := range d.Fields {
		f := &d.Fields[i]
		x.subkeyBits = append(x.subkeyBits, engine.SubkeyBit([]byte(f.Identifier)))
		if !f.Numeric {
			x.dictionaries[i] = newDictionary(f, space.Pool)
		}
	}
	for i := range x.partitions {
		x.partitions[i].heap = space.Pool.NewHeap()
	}
	space.Pool.Charge(indexBytes)
	return x
}

var indexBytes = mem.SizeOf[Index]() + partitions*mem.SizeOf[mem.Heap]()

// free frees an index that nobody uses any more.
func (x *Index) free() {
	for i := range x.partitions {
		p := &x.partitions[i]
		for _, b := range p.blocks {
			b.free(p.heap)
		}
		for j := range p.shards {
			p.shards[j].free(p.heap)
		}
		p.heap.Flush()
	}
	for _, d := range x.dictionaries {
		if d != nil {
			d.charge(-d.charged)
		}
	}
	x.space.Pool.Charge(-indexBytes)
}

// keyChanging starts loading a key's slot while the command does its own work.
func (x *Index) keyChanging(k *engine.Key) {
	if x.covers(k.Name()) {
		f := fingerprintOf(k.Hash())
		x.partitionOf(k.Hash()).shards[f.shard()].prefetch(f)
	}
}

func (x *Index) partitionOf(keyHash uint64) *partition {
	return &x.partitions[keyspace.ShardOf(keyHash)%partitions]
}

// keyChanged follows a change to a key that is or was a hash.
func (x *Index) keyChanged(k *engine.Key) {
	if !x.covers(k.Name()) || !x.ready && !x.cursors[keyspace.ShardOf(k.Hash())].Passed(k.Hash()) {
		return
	}
	changed := k.SubkeyBits
	if changed == 0 {
		changed = anyField
	}
	x.update(&k.Cell, k.Hash(), k.WasType() == value.Hash, changed, k.Call.Settings.MaxMemory > 0)
}

// update adds, changes or removes the document of a key whose shard is owned. With settle, the memory counts at once.
func (x *Index) update(cell *value.Cell, keyHash uint64, indexed bool, changed uint64, settle bool) {
	p, f := x.partitionOf(keyHash), fingerprintOf(keyHash)
	keys := &p.shards[f.shard()]
	p.Lock()
	var id docID
	if indexed {
		id = keys.find(p, f, cell.Name())
	} else {
		id = p.add(f, len(x.Fields))
		keys.add(p, f, cell.Name(), id)
	}
	if b := p.blockOf(id); cell.Type() != value.Hash {
		x.hide(p, id)
		b.setDeadline(p.heap, id.low(), deadline{})
		keys.remove(p, f, id)
		p.remove(id)
	} else {
		if b.deadlineOf(id.low()).hides {
			changed = anyField
		}
		x.read(p, id, cell, 0, changed)
		b.setDeadline(p.heap, id.low(), deadlineIn(cell))
	}
	if settle {
		p.heap.Settle()
	}
	p.Unlock()
	x.askForUpkeep()
}

func (x *Index) askForUpkeep() {
	if !x.needsUpkeep.Load() {
		x.needsUpkeep.Store(true)
	}
}

// read gives a document the fields of its hash that are not due before now. It may
// skip those without a bit in changed. It hides the document if it cannot be indexed.
func (x *Index) read(p *partition, id docID, cell *value.Cell, now int64, changed uint64) {
	b, low := p.blockOf(id), id.low()
	if !b.isLive(low) {
		b.live.Add(p.heap, low)
		b.hidden--
		changed = anyField
	}
	for i, bit := range x.subkeyBits {
		if changed&bit != 0 {
			b.fields[i].prefetch(low)
		}
	}
	for i, bit := range x.subkeyBits {
		if changed&bit == 0 {
			continue
		}
		if name := x.Fields[i].Identifier; !x.setField(p, id, i, hash.At(cell, now).Get(mem.StringBytes(name))) {
			x.failures.Add(1)
			x.lastFailure.Store(&Failure{engine.Quotable(cell.Name()), name})
			x.hide(p, id)
			return
		}
	}
}

// setField reports false if the content, which is nil for none, does not suit the field.
func (x *Index) setField(p *partition, id docID, field int, content hash.Content) bool {
	b := p.blockOf(id)
	switch c, d := &b.fields[field], x.dictionaries[field]; {
	case d != nil:
		var code uint32
		if content != nil {
			var digits value.Digits
			code = d.codeOf(content.Value().Bytes(&digits))
		}
		if b.written = true; c.setPhrase(p.heap, id.low(), code) {
			p.replaced++
		}
	case content == nil:
		c.Put(id.low(), 0)
	default:
		f, ok := numberIn(content.Value())
		if !ok {
			return false
		}
		c.setNumber(p.heap, id.low(), f)
	}
	return true
}

func numberIn(e value.Element) (float64, bool) {
	if e.IsInt {
		return float64(e.Int), true
	}
	f, ok := number.ParseFloat(e.Text)
	if f == 0 {
		return 0, ok // It may be the negative one.
	}
	return f, ok
}

// hide keeps a document from queries.
func (x *Index) hide(p *partition, id docID) {
	if b := p.blockOf(id); b.live.Remove(p.heap, id.low()) {
		b.hidden++
		for field := range b.fields {
			x.setField(p, id, field, nil)
		}
	}
}

// A locatedBlock is a block that has documents, and where it is.
type locatedBlock struct {
	*block
	home  *partition
	first Doc
}

func (x *Index) places(yield func(locatedBlock) bool) {
	for i := range x.partitions {
		p := &x.partitions[i]
		for n, b := range p.blocks {
			if b.docs > 0 && !yield(locatedBlock{b, p, docOf(i, docID(n*blockDocs))}) {
				return
			}
		}
	}
}

// Stats describe an index.
type Stats struct {
	// Docs leaves out those that failed or have expired. MaxDocs is how many numbers are given out.
	Docs, MaxDocs int
	// KeyBytes link keys and documents, and are part of Bytes.
	Bytes, KeyBytes int
	// Built is the share of the keys that have been looked at. It is 1 only when the index is ready.
	Built       float64
	Failures    int64
	LastFailure *Failure
}

// Stats describes the index at a time.
func (x *Index) Stats(now int64) Stats {
	if x.ready {
		x.hideExpired(now)
	}
	s := Stats{Built: x.progress(), Failures: x.failures.Load(), LastFailure: x.lastFailure.Load()}
	for b := range x.places {
		s.Docs, s.MaxDocs = s.Docs+b.live.Len(), s.MaxDocs+b.issued
	}
	s.Bytes, s.KeyBytes = x.size()
	return s
}

func (x *Index) size() (bytes, keyBytes int) {
	for id := range keyspace.Shards {
		keyBytes += x.partitions[id%partitions].shards[id/partitions].size()
	}
	bytes = indexBytes + keyBytes
	for b := range x.places {
		bytes, keyBytes = bytes+b.size(), keyBytes+b.fingerprints.size()
	}
	for _, d := range x.dictionaries {
		if d != nil {
			bytes += d.charged
		}
	}
	return bytes, keyBytes
}
