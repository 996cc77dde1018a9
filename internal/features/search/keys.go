package search

import (
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A copy of each key's name would be larger than the rest of an index. A document has
// only a fingerprint, which is enough to look the key up in the keyspace's own table.
//
// Of the keys with one fingerprint, at most one goes by it. One that arrives while
// that is there is a twin, and goes by its name until it leaves: a few in a million.

// A fingerprint is the top 28 bits of a key's hash, and which of its partition's shards it is in.
// A table needs no more bits until a database has about two billion keys.
type fingerprint uint32

const shardBits = 4

func fingerprintOf(hash uint64) fingerprint {
	return fingerprint(hash>>32)&^(1<<shardBits-1) | fingerprint(keyspace.ShardOf(hash)/partitions)
}

func (f fingerprint) shard() int { return int(f & (1<<shardBits - 1)) }

// A keyTable finds the documents of a shard's keys. It is probed linearly, and has
// a slot of four bytes for each, where a table.Table would take nine.
type keyTable struct {
	// A slot is empty, erased, or has firstID plus a docID in the bits of
	// idMask, and in the others some bits of the fingerprint.
	slots     []uint32
	ref       mem.Ref
	idMask    uint32
	len, used int // used counts erased slots too

	twins     map[string]docID
	twinNames map[docID]string
}

const (
	emptySlot = iota
	erasedSlot
	firstID
)

func (t *keyTable) home(f fingerprint) int { return int(uint64(f) * uint64(len(t.slots)) >> 32) }

func (t *keyTable) check(f fingerprint) uint32 {
	return bits.Reverse32(uint32(f)>>shardBits) &^ t.idMask
}

func (t *keyTable) idIn(slot uint32) docID { return docID(slot&t.idMask - firstID) }

func (t *keyTable) after(i int) int {
	if i+1 == len(t.slots) {
		return 0
	}
	return i + 1
}

func (t *keyTable) prefetch(f fingerprint) { (t.ref + mem.Ref(4*t.home(f))).Prefetch() }

// nextMatch returns the first slot from i on that a fingerprint may have, or -1.
func (t *keyTable) nextMatch(f fingerprint, i int) int {
	for check := t.check(f); t.len > 0 && t.slots[i] != emptySlot; i = t.after(i) {
		if slot := t.slots[i]; slot&^t.idMask == check && slot != erasedSlot {
			return i
		}
	}
	return -1
}

// slotOf returns the slot of the document that goes by a fingerprint, or nil. If
// there is sure to be one, a sole match needs no look at the document, which saves a cache miss.
func (t *keyTable) slotOf(p *partition, f fingerprint, sure bool) *uint32 {
	for i := t.nextMatch(f, t.home(f)); i >= 0; {
		next := t.nextMatch(f, t.after(i))
		if sure && next < 0 || p.fingerprintOf(t.idIn(t.slots[i])) == f {
			return &t.slots[i]
		}
		i = next
	}
	return nil
}

// find returns the document of a key that has one.
func (t *keyTable) find(p *partition, f fingerprint, name []byte) docID {
	if id, isTwin := t.twins[string(name)]; isTwin {
		return id
	}
	return t.idIn(*t.slotOf(p, f, true))
}

func twinBytes(name string) int { return len(name) + 2*mapEntryBytes }

func (t *keyTable) add(p *partition, f fingerprint, name []byte, id docID) {
	if t.slotOf(p, f, false) != nil {
		if t.twins == nil {
			t.twins, t.twinNames = map[string]docID{}, map[docID]string{}
		}
		kept := string(name)
		t.twins[kept], t.twinNames[id] = id, kept
		p.heap.Charge(twinBytes(kept))
		return
	}
	if t.used >= len(t.slots)/8*7 || uint32(id)+firstID > t.idMask {
		t.resize(p)
	}
	t.insert(f, id)
}

func (t *keyTable) insert(f fingerprint, id docID) {
	i := t.home(f)
	for t.slots[i] >= firstID {
		i = t.after(i)
	}
	if t.len++; t.slots[i] == emptySlot {
		t.used++
	}
	t.slots[i] = t.check(f) | (uint32(id) + firstID)
}

func (t *keyTable) remove(p *partition, f fingerprint, id docID) {
	if name, isTwin := t.twinNames[id]; isTwin {
		delete(t.twins, name)
		delete(t.twinNames, id)
		p.heap.Charge(-twinBytes(name))
		return
	}
	*t.slotOf(p, f, true) = erasedSlot
	if t.len--; t.len < len(t.slots)/4-minSlots {
		t.resize(p)
	}
}

const minSlots = 8

// resize leaves the table five eighths full, with room for the numbers of a partition twice as large.
func (t *keyTable) resize(p *partition) {
	old, n := *t, (t.len*8/5+minSlots)&^7
	t.ref = p.heap.AllocZeroed(4 * n)
	t.slots, t.len, t.used = mem.Slice[uint32](t.ref, n), 0, 0
	t.idMask = 1<<bits.Len(uint(2*len(p.blocks)*blockDocs)) - 1
	for slots := range slices.Chunk(old.slots, 128) {
		for _, slot := range slots {
			if id := old.idIn(slot); slot >= firstID {
				p.blockOf(id).fingerprints.prefetch(id.low())
			}
		}
		for _, slot := range slots {
			if id := old.idIn(slot); slot >= firstID {
				t.insert(p.fingerprintOf(id), id)
			}
		}
	}
	if old.slots != nil {
		p.heap.Free(old.ref)
	}
}

func (t *keyTable) size() (bytes int) {
	for name := range t.twins {
		bytes += twinBytes(name)
	}
	if t.slots != nil {
		bytes += t.ref.Size()
	}
	return bytes
}

func (t *keyTable) free(heap *mem.Heap) {
	for name := range t.twins {
		heap.Charge(-twinBytes(name))
	}
	if t.slots != nil {
		heap.Free(t.ref)
	}
}

// A Doc is a document of an index. It is valid until a key changes.
type Doc uint64

func docOf(partition int, id docID) Doc { return Doc(partition)<<32 | Doc(id) }

func (d Doc) partition() int { return int(d >> 32) }
func (d Doc) id() docID      { return docID(d) }

// Peek points a cell at a document's key, for reading. It needs the gate exclusively.
func (x *Index) Peek(cell *value.Cell, doc Doc) {
	p := &x.partitions[doc.partition()]
	f := p.fingerprintOf(doc.id())
	keys, store := &p.shards[f.shard()], &x.space.Database(DB)[f.shard()*partitions+doc.partition()]
	if name, isTwin := keys.twinNames[doc.id()]; isTwin {
		store.Open(cell, mem.StringBytes(name), table.Hash(mem.StringBytes(name)))
		return
	}
	if store.Find(uint64(f)<<32, func(entry value.Entry) bool {
		store.Peek(cell, entry)
		_, isTwin := keys.twins[string(cell.Name())]
		return !isTwin && cell.Type() == value.Hash && x.covers(cell.Name()) && fingerprintOf(table.Hash(cell.Name())) == f
	}) == 0 {
		panic("search: a document has no key")
	}
}
