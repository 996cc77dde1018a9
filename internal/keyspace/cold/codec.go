package cold

import (
	"bytes"
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/cold/lz"
)

// An encoder makes the Blocks of one dictionary, one at a time.
type encoder struct {
	dictionary   *dictionary
	lz           *lz.Encoder
	block, check []byte
}

// encode returns a Block that is valid until the next call. It may be longer than MaxBytes.
func (e *encoder) encode(src []byte) Block {
	if e.lz == nil {
		e.lz = lz.NewEncoder(e.dictionary.model)
	}
	head := appendHead(e.block[:0], e.dictionary, encoded, len(src))
	if e.block = e.lz.Encode(head, src); len(e.block)-len(head) >= len(src) {
		e.block = append(appendHead(e.block[:0], e.dictionary, verbatim, len(src)), src...)
	}
	return e.block
}

// restores reports whether a Block expands to src. That is about to be freed, and a fault in the encoder must not cost data.
func (e *encoder) restores(b Block, src []byte) bool {
	d, m, length, payload := b.parse()
	e.check = slices.Grow(e.check[:0], lz.RoomFor(length, payload))
	return d.decode(e.check[:cap(e.check)], m, length, payload) && bytes.Equal(e.check[:length], src)
}

// decode writes to the start of room, which has lz.RoomFor.
func (d *dictionary) decode(room []byte, m method, length int, payload []byte) (ok bool) {
	if m == verbatim {
		return copy(room, payload) == length
	}
	return d.model.Decode(room, length, payload)
}

// mustDecode is for a Block that has been checked, so only damaged memory makes it fail.
func (d *dictionary) mustDecode(room []byte, m method, length int, payload []byte) {
	if !d.decode(room, m, length, payload) {
		panic("cold: a compressed value is damaged")
	}
}
