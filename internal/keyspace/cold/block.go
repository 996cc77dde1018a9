package cold

import (
	"encoding/binary"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold/lz"
)

// A Block is laid out as follows, with both numbers in uvarints:
//
//	dictionary << 1 | method, expanded length, payload
type Block []byte

// MaxBytes is the most that a Block takes, and expands to.
const MaxBytes = lz.MaxBytes

// A method says what the payload is.
type method uint8

const (
	verbatim method = iota
	encoded         // with the dictionary's model

	methodBits = 1
)

func appendHead(dst []byte, d *dictionary, m method, length int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, uint64(d.number)<<methodBits|uint64(m)), uint64(length))
}

func (b Block) parse() (d *dictionary, m method, length int, payload []byte) {
	first, n := binary.Uvarint(b)
	second, more := binary.Uvarint(b[n:])
	return registry.byNumber[first>>methodBits].Load(), method(first & (1<<methodBits - 1)), int(second), b[n+more:]
}

// Len is the length of what the Block expands to.
func (b Block) Len() int {
	_, _, length, _ := b.parse()
	return length
}

// Expand returns the bytes in a new slice.
func (b Block) Expand() []byte {
	dst := make([]byte, b.Len())
	b.ExpandInto(dst)
	return dst
}

// ExpandIn returns the bytes at the start of room, all of which it may overwrite, or nil if that is too short.
func (b Block) ExpandIn(room []byte) []byte {
	switch d, m, length, payload := b.parse(); {
	case len(room) >= lz.RoomFor(length, payload):
		d.mustDecode(room, m, length, payload)
		return room[:length:length]
	case len(room) >= length:
		b.ExpandInto(room)
		return room[:length:length]
	}
	return nil
}

// ExpandInto fills the first Len bytes of dst.
func (b Block) ExpandInto(dst []byte) {
	d, m, length, payload := b.parse()
	room := mem.Borrow(lz.RoomFor(length, payload))
	d.mustDecode(room[:cap(room)], m, length, payload)
	copy(dst[:length], room[:length])
	mem.Return(room)
}

// Retain counts another copy of the Block.
func (b Block) Retain() {
	d, _, length, _ := b.parse()
	d.references.Add(1)
	d.storedBytes.Add(int64(len(b)))
	d.expandedBytes.Add(int64(length))
}

// Release comes before a copy of the Block is freed or overwritten.
func (b Block) Release() {
	d, _, length, _ := b.parse()
	d.storedBytes.Add(-int64(len(b)))
	d.expandedBytes.Add(-int64(length))
	d.release()
}

// Like returns a new Block of other bytes with the same dictionary, whatever it gains. It is counted already, or nil.
func (b Block) Like(src []byte) Block { return new(Compressor).CompressLike(b, src) }

// SizeBytes is what PutSized takes beyond the Block.
const SizeBytes = 2

// PutSized stores the Block after its own size, for a place that does not tell it.
func (b Block) PutSized(dst []byte) {
	binary.LittleEndian.PutUint16(dst, uint16(len(b)))
	copy(dst[SizeBytes:], b)
}

// Sized returns the Block that PutSized stored at the start of src.
func Sized(src []byte) Block {
	return src[SizeBytes:][:binary.LittleEndian.Uint16(src)]
}
