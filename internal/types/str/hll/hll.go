// Package hll estimates the number of distinct elements with HyperLogLog sketches that
// are, byte for byte, the strings that Redis keeps.
//
//	"HYLL" | encoding: 0 dense, 1 sparse | 3 unused bytes | cached count: 8 bytes | registers
//
// The cached count is little-endian, and stale when its top bit is set. There are 16384
// registers. An element's hash picks one, which keeps the highest rank seen there: one more
// than the number of trailing zeros in the rest of the hash. See dense.go and sparse.go for
// the two encodings of the registers.
//
// Sketches are strings that users can overwrite, so every function copes with any bytes
// for which Valid is true.
package hll

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/bitvec"

	"github.com/redstartdb/redstart/internal/base/murmur"
)

const (
	indexBits     = 14
	registerCount = 1 << indexBits
	rankBits      = 64 - indexBits

	encodingAt = 4
	cacheAt    = 8
	staleAt    = 15
	staleBit   = 0x80

	// HeaderBytes is the length of the part of a sketch that Count may change.
	HeaderBytes = 16
	denseBytes  = HeaderBytes + registerCount*6/8
)

// Empty is the sketch of no elements.
const Empty = "HYLL\x01\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x80" + "\x7f\xff"

// ErrCorrupt means that the runs of a sparse sketch do not add up to the number of registers.
var ErrCorrupt = errors.New("corrupt HyperLogLog")

// Valid reports whether b has the header of a sketch, and a length that fits it.
func Valid(b []byte) bool {
	return len(b) >= HeaderBytes && string(b[:encodingAt]) == Empty[:encodingAt] &&
		(b[encodingAt] == 1 || IsDense(b) && len(b) == denseBytes)
}

// IsDense reports whether a sketch has the dense encoding, which Add changes in place.
func IsDense(sketch []byte) bool { return sketch[encodingAt] == 0 }

// Add records an element and reports whether that changed the sketch. A sparse sketch
// grows as by append, and becomes dense rather than grow past maxSparseBytes.
func Add(sketch, element []byte, maxSparseBytes int) (updated []byte, changed bool, err error) {
	e := editor{sketch: sketch, maxSparseBytes: maxSparseBytes}
	if changed, err = e.raise(place(element)); changed {
		e.sketch[staleAt] |= staleBit
	}
	return e.sketch, changed, err
}

// place returns an element's register and rank. The format prescribes the hash.
func place(element []byte) (register int, rank uint8) {
	hash := murmur.Sum64(element, 0xadc83b19)
	return int(hash % registerCount), uint8(bits.TrailingZeros64(hash>>indexBits|1<<rankBits) + 1)
}

// Cached returns the count in a sketch's header, and whether it is up to date.
func Cached(sketch []byte) (count uint64, fresh bool) {
	return binary.LittleEndian.Uint64(sketch[cacheAt:]), sketch[staleAt]&staleBit == 0
}

// SetCached stores an up-to-date count in a sketch's header.
func SetCached(header []byte, count uint64) { binary.LittleEndian.PutUint64(header[cacheAt:], count) }

// Count estimates the number of distinct elements from the registers.
func Count(sketch []byte) (uint64, error) {
	var h histogram
	if IsDense(sketch) {
		var u Union
		u.addDense(sketch)
		return u.Count(), nil
	}
	err := eachRun(sketch, func(_ int, r run) { h[r.rank] += r.length })
	return h.estimate(), err
}

// A Union gathers several sketches. The zero value is empty.
type Union struct {
	ranks ranks
	dense bool // whether any sketch was
	// gains is what the sparse sketches have added to the histogram of an empty Union.
	gains histogram
}

// Add includes a sketch.
func (u *Union) Add(sketch []byte) error {
	if IsDense(sketch) {
		u.addDense(sketch)
		return nil
	}
	return eachRun(sketch, func(first int, r run) {
		if r.rank > 0 {
			for i := first; i < first+r.length; i++ {
				u.raise(i, r.rank)
			}
		}
	})
}

// AddElement includes an element.
func (u *Union) AddElement(element []byte) { u.raise(place(element)) }

func (u *Union) raise(register int, rank uint8) {
	u.gains[u.ranks[register]]--
	u.ranks[register] = max(u.ranks[register], rank)
	u.gains[u.ranks[register]]++
}

// Count estimates the number of distinct elements in all the sketches.
func (u *Union) Count() uint64 {
	if !u.dense {
		h := u.gains
		h[0] += registerCount
		return h.estimate()
	}
	// Only the lowest twenty or so ranks occur, and a vector pass for each beats one pass that counts them all.
	var h histogram
	for rank, left := 0, registerCount; left > 0; rank++ {
		h[rank] = bytes.Count(u.ranks[:], []byte{byte(rank)})
		left -= h[rank]
	}
	return h.estimate()
}

// Store writes the union over a sketch that it includes, which grows as in Add.
func (u *Union) Store(sketch []byte, maxSparseBytes int) ([]byte, error) {
	sketch[staleAt] |= staleBit
	e := editor{sketch: sketch, maxSparseBytes: maxSparseBytes}
	for i := u.nextInUse(0); i >= 0 && !u.dense && !IsDense(e.sketch); i = u.nextInUse(i + 1) {
		if _, err := e.raise(i, u.ranks[i]); err != nil {
			return nil, err
		}
	}
	if u.dense || IsDense(e.sketch) {
		return u.packDense(e.sketch), nil
	}
	return e.sketch, nil
}

// nextInUse returns the first register from i on that is not zero, or -1.
func (u *Union) nextInUse(i int) int {
	return bitvec.Index(u.ranks[:], 8*i, 8*registerCount, true) >> 3
}
