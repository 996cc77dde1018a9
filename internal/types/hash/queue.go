package hash

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A queue is a binary heap of the records that have an expiry, the earliest
// first. Each record ends with its place in it. An empty queue takes no memory.
type queue struct {
	array mem.Ref // of PackedRef
	len   int
}

const placeBytes = 4

func placeField(r dict.Record) []byte {
	return (dict.Tail(r) + mem.Ref(len(contentOf(r)))).Bytes(placeBytes)
}

func placeInQueue(r dict.Record) int { return int(binary.LittleEndian.Uint32(placeField(r))) }

func expiryOf(r dict.Record) int64 { return Content(dict.Tail(r).Bytes(expiryBytes)).ExpireAt() }

func (q *queue) slot(i int) *mem.PackedRef {
	return mem.As[mem.PackedRef](q.array + mem.Ref(i*mem.RefBytes))
}

func (q *queue) at(i int) dict.Record { return q.slot(i).Get() }

func (q *queue) put(i int, r dict.Record) {
	q.slot(i).Set(r)
	binary.LittleEndian.PutUint32(placeField(r), uint32(i))
}

func (q *queue) size() int {
	if q.array == 0 {
		return 0
	}
	return q.array.Size()
}

func (q *queue) resize(heap *mem.Heap, capacity int) {
	if capacity > 0 {
		q.array = heap.Realloc(q.array, q.len*mem.RefBytes, capacity*mem.RefBytes)
	} else if q.array != 0 {
		heap.Free(q.array)
		*q = queue{}
	}
}

func (q *queue) push(heap *mem.Heap, r dict.Record) {
	if (q.len+1)*mem.RefBytes > q.size() {
		q.resize(heap, q.len+q.len/2+1)
	}
	q.len++
	q.settle(q.len-1, r)
}

func (q *queue) remove(heap *mem.Heap, r dict.Record) {
	if q.len--; placeInQueue(r) < q.len {
		q.settle(placeInQueue(r), q.at(q.len))
	}
	if q.len*mem.RefBytes < q.size()/4 {
		q.resize(heap, 2*q.len)
	}
}

// settle puts a record where its expiry belongs, starting from the vacant place i.
func (q *queue) settle(i int, r dict.Record) {
	at := expiryOf(r)
	for ; i > 0 && expiryOf(q.at((i-1)/2)) > at; i = (i - 1) / 2 {
		q.put(i, q.at((i-1)/2))
	}
	for child := 2*i + 1; child < q.len; i, child = child, 2*child+1 {
		if child+1 < q.len && expiryOf(q.at(child+1)) < expiryOf(q.at(child)) {
			child++
		}
		if expiryOf(q.at(child)) >= at {
			break
		}
		q.put(i, q.at(child))
	}
	q.put(i, r)
}
