package rdb

import "github.com/redstartdb/redstart/internal/mem"

// A Batch holds keys with their values still encoded, so that one goroutine can split
// a file while others decode it. The zero Batch is empty and ready for use.
type Batch struct {
	data    []byte // each key, then its value
	entries []batchEntry
	version Version

	next   int // index of the entry that Next returns
	src    source
	record Record
}

type batchEntry struct {
	meta       Meta
	offset     int64 // of the value in the file
	key, value int   // positions in data
	enc        Encoding
}

// Defer moves the key that Next just returned into b, finding the end of its value without
// decoding it. It returns false if the value takes more than limit bytes, is damaged, or has been
// touched already. The caller then reads it from the Record as usual, in constant memory.
func (r *Reader) Defer(b *Batch, limit int) bool {
	s, v := &r.src, &r.record.Value
	if v.stage != unopened {
		return false
	}
	start, offset := s.pos, s.offset()
	if !v.skip(start + min(limit, maxCount)) {
		if s.err == nil {
			s.pos = start
		}
		return false
	}
	v.stage = finished
	key := len(b.data)
	b.data = append(append(b.data, r.key...), s.buf[start:s.pos]...)
	b.entries = append(b.entries, batchEntry{r.record.Meta, offset, key, key + len(r.key), v.enc})
	b.version = r.version
	// The caller may fill more batches in turn than the processor can follow.
	prefetchSpare(b.data, mem.LineBytes)
	prefetchSpare(b.entries, 1)
	return true
}

func prefetchSpare[T any](s []T, ahead int) {
	if at := len(s) + ahead; at < cap(s) {
		mem.PrefetchForWrite(&s[:cap(s)][at])
	}
}

// Len returns the number of keys.
func (b *Batch) Len() int { return len(b.entries) }

// Size returns the bytes taken by keys and values.
func (b *Batch) Size() int { return len(b.data) }

// Next returns the next key in the order added, or nil after the last.
// Damage inside a value shows only when it is read, in its Err.
func (b *Batch) Next() *Record {
	if b.next == len(b.entries) {
		return nil
	}
	e, s, rec := &b.entries[b.next], &b.src, &b.record
	s.buf, s.pos, s.base, s.err, s.scratch = b.data[e.value:], 0, e.offset, nil, s.scratch[:0]
	rec.Kind, rec.Meta, rec.Key = KindKey, e.meta, b.data[e.key:e.value:e.value]
	rec.Value.reset(s, rec.Key, e.enc, b.version)
	b.next++
	return rec
}

// Reset empties the batch, keeping its memory.
func (b *Batch) Reset() { b.data, b.entries, b.next = b.data[:0], b.entries[:0], 0 }
