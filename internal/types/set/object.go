package set

import (
	"math/rand/v2"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

const (
	// minIDsPerBlock is the average below which ids are too sparse for the bitmap to get more blocks.
	minIDsPerBlock = 4
	// firstReview is how many members it takes to judge that.
	firstReview = 128
	// maxReviewed keeps a review short. Ids that fill all blocks densely enough are fewer.
	maxReviewed = 2 * minIDsPerBlock * maxBlocks

	// inBitmap marks a cursor that is past the table.
	inBitmap = idLimit
)

// An object is a large set. Each member is in exactly one of its two parts.
//
// An id goes to the bitmap if its block is there or can be afforded, and
// otherwise strays into the table. Ids that come in random order look sparse at
// first, so as the set grows it reviews whether the strays now belong in the
// bitmap. Nothing ever moves the other way: one odd member does not make a
// dense set large, and a scan that does the table first misses nothing.
type object struct {
	table    dict.Dict
	strays   int
	ids      bitmap
	reviewIn int // additions until the next review
}

func newObject(heap *mem.Heap) *object {
	o := &object{reviewIn: firstReview}
	o.table.Init(heap, 0)
	heap.Charge(mem.SizeOf[object]())
	return o
}

func parseID(member []byte) (int64, bool) {
	const maxIDLen = 14
	if len(member) > maxIDLen {
		return 0, false
	}
	n, ok := number.ParseInt(member)
	return n, ok && isID(n)
}

func (o *object) Len() int         { return o.table.Len() + o.ids.len }
func (o *object) Encoding() string { return "hashtable" }

func (o *object) Size() int {
	return mem.SizeOf[object]() + o.table.Size() + o.ids.blockBytes + o.ids.indexBytes
}

func (o *object) has(member []byte) bool {
	if id, ok := parseID(member); ok {
		if found := o.ids.has(id); found || o.strays == 0 {
			return found
		}
	}
	return o.table.Find(dict.Hash(member), member) != 0
}

func (o *object) addElement(heap *mem.Heap, e value.Element) bool {
	var digits value.Digits
	return o.add(heap, e.Bytes(&digits))
}

func (o *object) add(heap *mem.Heap, member []byte) (added bool) {
	id, ok := parseID(member)
	switch {
	case !ok:
		return o.addToTable(heap, member)
	case !o.admits(keyOf(id)):
		if added = o.addToTable(heap, member); added {
			o.strays++
		}
	case o.strays == 0 || o.table.Find(dict.Hash(member), member) == 0:
		added = o.ids.add(heap, id)
	}
	if added && o.strays > 0 {
		if o.reviewIn--; o.reviewIn < 0 {
			o.review(heap)
		}
	}
	return added
}

func (o *object) addToTable(heap *mem.Heap, member []byte) bool {
	hash := dict.Hash(member)
	if o.table.Find(hash, member) != 0 {
		return false
	}
	o.table.Add(heap, hash, member, 0)
	return true
}

// affordableBlocks is how many blocks a bitmap of n ids may have.
func affordableBlocks(n int) int { return min(n/minIDsPerBlock, maxBlocks) }

// admits reports whether the bitmap has the block with a key, or may get it.
func (o *object) admits(key uint32) bool {
	if len(o.ids.blocks) < affordableBlocks(o.ids.len) {
		return true
	}
	_, found := o.ids.search(key)
	return found
}

// review moves the strays to the bitmap if it can afford them all.
func (o *object) review(heap *mem.Heap) {
	o.reviewIn = o.Len() / 2
	if o.table.Len() > maxReviewed {
		return
	}
	spare := affordableBlocks(o.ids.len+o.strays) - len(o.ids.blocks)
	newKeys := map[uint32]struct{}{}
	var strays []int64
	for r := range o.table.All {
		id, ok := parseID(dict.MemberIn(new(dict.Room), r))
		if !ok {
			continue
		}
		if _, found := o.ids.search(keyOf(id)); !found {
			if newKeys[keyOf(id)] = struct{}{}; len(newKeys) > spare {
				return
			}
		}
		strays = append(strays, id)
	}
	slices.Sort(strays)
	var digits value.Digits
	for _, id := range strays {
		o.removeFromTable(heap, value.IntElement(id).Bytes(&digits))
		o.ids.add(heap, id)
	}
	o.strays = 0
}

func (o *object) remove(heap *mem.Heap, member []byte) bool {
	id, ok := parseID(member)
	if ok && o.ids.remove(heap, id) {
		return true
	}
	removed := o.removeFromTable(heap, member)
	if removed && ok {
		o.strays--
	}
	return removed
}

func (o *object) removeFromTable(heap *mem.Heap, member []byte) bool {
	hash := dict.Hash(member)
	r := o.table.Find(hash, member)
	if r != 0 {
		o.table.Remove(heap, hash, r)
	}
	return r != 0
}

// elementOf may be given a nil Speller, for a single member.
func elementOf(members *dict.Speller, r dict.Record) value.Element {
	return value.Element{Text: members.Member(r)}
}

func (o *object) all(brief bool, yield func(value.Element) bool) {
	if o.ids.each(0, func(id int64) bool { return yield(value.IntElement(id)) }) {
		members := dict.Speller{Brief: brief}
		o.table.All(func(r dict.Record) bool { return yield(elementOf(&members, r)) })
	}
}

func (o *object) scan(cursor uint64, count int, visit func(value.Element)) (next uint64) {
	var room [32]dict.Record
	members := dict.Speller{Brief: true}
	for cursor < inBitmap {
		if count <= 0 {
			return cursor
		}
		var records []dict.Record
		if records, cursor = o.table.Scan(cursor, room[:0]); cursor == 0 {
			cursor = inBitmap
		}
		for _, r := range records {
			visit(elementOf(&members, r))
		}
		count -= len(records)
	}
	o.ids.each(int64(cursor%idLimit), func(id int64) bool {
		if count--; count < 0 {
			next = inBitmap + uint64(id)
			return false
		}
		visit(value.IntElement(id))
		return true
	})
	return next
}

func (o *object) random() value.Element {
	if rank := rand.IntN(o.Len()); rank < o.ids.len {
		return value.IntElement(o.ids.at(rank))
	}
	return elementOf(nil, o.table.Random())
}

func (o *object) prefetch(hint *value.Hint, members [][]byte) {
	if o.table.Len() > 0 {
		o.table.PrefetchMembers(hint, members, 1)
	}
	if o.ids.len == 0 {
		return
	}
	const most = 16
	for _, member := range members[:min(len(members), most)] {
		if id, ok := parseID(member); ok {
			if i, found := o.ids.search(keyOf(id)); found {
				o.ids.blocks[i].Prefetch(uint16(id))
			}
		}
	}
}

func (o *object) Clone(heap *mem.Heap) value.Object {
	clone := newObject(heap)
	clone.table.CloneFrom(heap, &o.table)
	clone.strays, clone.reviewIn = o.strays, o.reviewIn
	for v := range o.ids.views {
		clone.ids.put(heap, v)
	}
	return clone
}

func (o *object) Compact(heap *mem.Heap, cursor uint64) (next uint64) {
	if cursor < inBitmap {
		if next = o.table.Compact(heap, cursor, heap.Relocate); next != 0 {
			return next
		}
		cursor = inBitmap
	}
	if i := o.ids.compact(heap, int(cursor-inBitmap)); i != 0 {
		return inBitmap + uint64(i)
	}
	return 0
}

func (o *object) Free(heap *mem.Heap) {
	o.table.Free(heap)
	o.ids.free(heap)
	heap.Charge(-mem.SizeOf[object]())
}
