package rdb

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Batch holds keys with their values still encoded, so that one goroutine can split
// a file while others decode it. The zero Batch is empty and ready for use.
//
// The splitter may fill hundreds in turn, so adding a key touches little: these fields, and the end of data.
type Batch struct {
	data []byte // for each key: a batchHead, its Meta unless that is the last key's, the key, the value
	len  int
	meta Meta // of the last key
}

// NewBatch returns an empty Batch with room for so many bytes.
func NewBatch(bytes int) Batch { return Batch{data: make([]byte, 0, bytes)} }

type batchHead struct {
	tag                    uint64
	offset                 int64 // of the value in the file
	keyBytes, valueBytes   uint32
	version, moduleVersion uint16
	typ                    value.Type
	enc                    Encoding
	hasMeta, direct        bool
}

// Defer moves the key that Next just returned into b, with a tag of the caller's, finding the end of its value without
// decoding it. It returns false if the key or the value takes more than limit bytes, or the value is damaged or has been
// loaded already. The caller then loads it from the Record as usual, in constant memory.
func (r *Reader) Defer(b *Batch, tag uint64, limit int32) bool {
	s, v := &r.src, &r.record.Value
	if !v.unread || len(r.key) > int(limit) {
		return false
	}
	start, offset := s.pos, s.offset()
	s.held, s.pauseAt = true, start+int(limit)+1
	v.skip(v)
	fits := v.More()
	s.held, s.pauseAt = false, 0
	if !fits {
		if s.err == nil {
			s.pos = start
		}
		return false
	}
	v.unread = false
	hasMeta := b.meta != r.record.Meta
	head := extend[batchHead](b)
	head.tag, head.offset, head.keyBytes, head.valueBytes = tag, offset, uint32(len(r.key)), uint32(s.pos-start)
	head.version, head.moduleVersion = uint16(r.version), uint16(v.ModuleVersion)
	head.typ, head.enc, head.hasMeta, head.direct = v.Type, v.Encoding, hasMeta, v.Direct
	if hasMeta {
		b.meta, *extend[Meta](b) = r.record.Meta, r.record.Meta
	}
	b.data = append(append(b.data, r.key...), s.buf[start:s.pos]...)
	b.len++
	if spare := b.data[len(b.data):cap(b.data)]; len(spare) > 2*mem.LineBytes {
		mem.PrefetchForWrite(&spare[mem.LineBytes])
		mem.PrefetchForWrite(&spare[2*mem.LineBytes])
	}
	return true
}

func extend[T any](b *Batch) *T {
	start := len(b.data)
	b.data = slices.Grow(b.data, mem.SizeOf[T]())[:start+mem.SizeOf[T]()]
	return &mem.Cast[T](b.data[start:])[0]
}

// Len returns the number of keys.
func (b *Batch) Len() int { return b.len }

// Size returns the bytes that the batch holds.
func (b *Batch) Size() int { return len(b.data) }

// Reset empties the batch, keeping its memory.
func (b *Batch) Reset() { *b = Batch{data: b.data[:0]} }

// A BatchReader decodes batches. Its zero value is ready.
type BatchReader struct {
	rest   []byte
	src    source
	record Record
}

// Begin starts on a batch, and appends its tags to dst.
func (r *BatchReader) Begin(b *Batch, dst []uint64) []uint64 {
	const prefetchBytes = 16 << 10 // Each head tells where the next is, and another core wrote them long ago.
	mem.PrefetchBytes(b.data[:min(len(b.data), prefetchBytes)])
	for rest := b.data; len(rest) > 0; {
		head := &mem.Cast[batchHead](rest)[0]
		dst, rest = append(dst, head.tag), rest[head.keyStart()+int(head.keyBytes)+int(head.valueBytes):]
	}
	r.rest, r.record.Meta = b.data, Meta{}
	return dst
}

func (h *batchHead) keyStart() int {
	if h.hasMeta {
		return mem.SizeOf[batchHead]() + mem.SizeOf[Meta]()
	}
	return mem.SizeOf[batchHead]()
}

// Next returns the next key in the order added, or nil after the last.
// Damage inside a value shows only when it is loaded.
func (r *BatchReader) Next() *Record {
	if len(r.rest) == 0 {
		return nil
	}
	head, s, rec := &mem.Cast[batchHead](r.rest)[0], &r.src, &r.record
	if head.hasMeta {
		rec.Meta = mem.Cast[Meta](r.rest[mem.SizeOf[batchHead]():])[0]
	}
	key := r.rest[head.keyStart():]
	rec.Kind, rec.Key = KindKey, key[:head.keyBytes:head.keyBytes]
	s.buf, s.pos, s.base, s.err, s.scratch = key[head.keyBytes:], 0, head.offset, nil, s.scratch[:0]
	s.pauseAt = pauseBytes
	r.rest = s.buf[head.valueBytes:]
	v := &rec.Value
	v.src, v.key, v.Type, v.Encoding = s, rec.Key, head.typ, head.enc
	v.Version, v.ModuleVersion, v.Direct = Version(head.version), int(head.moduleVersion), head.direct
	return rec
}
