package zset

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

const (
	// recordPrefetchBytes covers the record of a typical member.
	recordPrefetchBytes = 24
	// minBlockRecords keeps small sets from holding on to memory that they no longer use.
	minBlockRecords = 256
)

// records is the memory of a large set's records, which are laid out as in
// package dict, with a stored score as the tail.
//
// A record is an allocation of its own, unless the set was built in bulk: then
// they lie end to end in one block, which takes no time to allocate and free.
// Once half of those are gone, the set moves the rest out, a few at a time.
type records struct {
	ownBytes int

	block, blockEnd mem.Ref
	drained         mem.Ref // no record before this is in use
	blockLen, inUse int
}

// elementOf may be given a nil Speller, for a single element.
func elementOf(members *dict.Speller, r dict.Record) ([]byte, float64) {
	if dict.IsShort(r) {
		return dict.Short(r), readScore(dict.LikelyTail(r).Bytes(floatBytes))
	}
	return members.Member(r), scoreOf(r)
}

func scoreOf(r dict.Record) float64 { return readScore(dict.Tail(r).Bytes(floatBytes)) }

func recordBytes(member []byte, score float64) int {
	if dict.StaysShort(member) {
		return 1 + len(member) + scoreBytes(score)
	}
	return dict.HeadBytes(member) + scoreBytes(score)
}

// putRecord writes a record, whose recordBytes reach from r to end.
func putRecord(r dict.Record, end mem.Ref, member []byte, score float64) {
	var tail mem.Ref
	if dict.StaysShort(member) {
		tail = dict.PutShort(r, member)
	} else {
		tail = dict.PutMember(r, member)
	}
	putScore(tail.Bytes(int(end-tail)), score)
}

func (rs *records) size() int {
	if rs.block == 0 {
		return rs.ownBytes
	}
	return rs.ownBytes + rs.block.Size()
}

func (rs *records) inBlock(r dict.Record) bool { return r >= rs.block && r < rs.blockEnd }

func (rs *records) add(heap *mem.Heap, member []byte, score float64) dict.Record {
	size := recordBytes(member, score)
	r := heap.Alloc(size)
	rs.ownBytes += mem.RoundUp(size)
	putRecord(r, r+mem.Ref(size), member, score)
	return r
}

// load makes a record of each element of b, and lists them in b.records.
func (rs *records) load(heap *mem.Heap, b *Builder) {
	if b.Len() < minBlockRecords {
		for i, score := range b.scores {
			b.records[i] = rs.add(heap, b.member(i), score)
		}
		return
	}
	records, ends, size := b.records, b.ends, 0
	for i, score := range b.scores {
		size += recordBytes(b.member(i), score)
		records[i] = mem.Ref(size) // where it will end
	}
	// A short member is copied with one move, whose excess the next records overwrite.
	const short = 16
	block, text := heap.Alloc(size), b.text
	at := block
	for i, score := range b.scores {
		end, member := block+records[i], text[ends[i]:ends[i+1]]
		if n := len(member); n <= short && cap(member) >= short && int(at-block)+short < size && dict.StaysShort(member) {
			content := [short]byte(member[:short])
			*mem.As[uint8](at), *mem.As[[short]byte](at + 1) = uint8(n), content
			putScore((at + 1 + mem.Ref(n)).Bytes(int(end-at)-1-n), score)
		} else {
			putRecord(at, end, member, score)
		}
		records[i], at = at, end
	}
	rs.block, rs.drained, rs.blockEnd, rs.blockLen, rs.inUse = block, block, at, b.Len(), b.Len()
}

func (rs *records) free(heap *mem.Heap, r dict.Record) {
	if !rs.inBlock(r) {
		rs.ownBytes -= r.Size()
		heap.Free(r)
	} else if rs.inUse--; rs.inUse == 0 {
		heap.Free(rs.block)
		*rs = records{ownBytes: rs.ownBytes}
	}
}

func (rs *records) freeAll(heap *mem.Heap, index *table.Table) {
	if rs.ownBytes > 0 {
		for r := range index.All {
			if !rs.inBlock(r) {
				heap.Free(r)
			}
		}
	}
	if rs.block != 0 {
		heap.Free(rs.block)
	}
}

func (rs *records) blockIsSparse() bool { return 2*rs.inUse < rs.blockLen }

// nextInBlock steps through the records of the block, in use or not. The caller moves those that are.
func (rs *records) nextInBlock() dict.Record {
	r := rs.drained
	rs.drained = dict.Tail(r) + mem.Ref(scoreBytes(scoreOf(r)))
	return r
}

// draining is Ref.Draining for a record.
func (rs *records) draining(r dict.Record) bool {
	if rs.inBlock(r) {
		return rs.block.Draining()
	}
	return r.Draining()
}

// relocate moves a record out of the block, or out of a draining slab.
func (rs *records) relocate(heap *mem.Heap, r dict.Record) dict.Record {
	if !rs.inBlock(r) {
		return heap.Relocate(r)
	}
	fresh := rs.add(heap, dict.MemberIn(new(dict.Room), r), scoreOf(r))
	rs.free(heap, r)
	return fresh
}
