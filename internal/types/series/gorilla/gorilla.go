// Package gorilla reads and writes the compressed chunks of Redis's time series, a variant of the coding in
// Pelkonen et al., "Gorilla: A Fast, Scalable, In-Memory Time Series Database".
//
// The first sample lies outside the stream. Each later one is two fields, packed from the lowest bit of each byte up:
//
//	time   k one-bits, a zero unless k is 6, and in changeBits[k] signed bits how the interval has changed
//	value  0 for the same as before; or 1, and its XOR with that: either 0 and the bits in the last window,
//	       or 1, the leading zeros in 5 bits, the window's size less one in 6, and the bits in it
package gorilla

import (
	"encoding/binary"
	"math/bits"
)

var changeBits = [...]uint{0, 5, 8, 11, 15, 32, 64}

const (
	longestPrefix = len(changeBits) - 1
	leadingBits   = 5
	sizeBits      = 6
	// noWindow, as both Leading and Trailing, is the window before the first.
	noWindow = 32
)

// A State is what coding the next sample depends on. Values are the bits of a float64.
type State struct {
	Time, Interval, Value uint64
	Leading, Trailing     uint
}

// After returns the State after a chunk's first sample.
func After(time, value uint64) State {
	return State{Time: time, Value: value, Leading: noWindow, Trailing: noWindow}
}

func (s *State) window() uint { return 64 - s.Leading - s.Trailing }

// A Writer codes samples.
type Writer struct {
	State
	// Bits is the length of the stream.
	Bits  uint
	words []byte
	word  uint64
}

// Reset starts a chunk.
func (w *Writer) Reset(s State) { *w = Writer{State: s, words: w.words[:0]} }

func (w *Writer) put(field uint64, n uint) {
	field &= 1<<n - 1
	filled := w.Bits % 64
	w.word |= field << filled
	if w.Bits += n; filled+n >= 64 {
		w.words, w.word = binary.LittleEndian.AppendUint64(w.words, w.word), field>>(64-filled)
	}
}

func extendSign(field uint64, n uint) uint64 { return uint64(int64(field<<(64-n)) >> (64 - n)) }

// Add codes a sample.
func (w *Writer) Add(time, value uint64) {
	// A steady interval takes one zero bit, which is put with the value's first ones.
	steady := uint(1)
	if change, k := time-w.Time-w.Interval, 1; change != 0 {
		for extendSign(change, changeBits[k]) != change {
			k++
		}
		w.put(1<<k-1, uint(min(k+1, longestPrefix)))
		w.put(change, changeBits[k])
		steady = 0
	}
	xor := value ^ w.Value
	w.Time, w.Interval, w.Value = time, time-w.Time, value
	leading, trailing := min(uint(bits.LeadingZeros64(xor)), 1<<leadingBits-1), uint(bits.TrailingZeros64(xor))
	switch size := 64 - leading - trailing; {
	case xor == 0:
		w.put(0, 1+steady)
		return
	case leading >= w.Leading && trailing >= w.Trailing && w.window() < leadingBits+sizeBits+size:
		w.put(0b01<<steady, 2+steady)
	default:
		w.put(uint64(0b11|leading<<2|(size-1)<<(2+leadingBits))<<steady, 2+leadingBits+sizeBits+steady)
		w.Leading, w.Trailing = leading, trailing
	}
	w.put(xor>>w.Trailing, w.window())
}

// Bytes ends the stream, and returns it in whole words, of which the last has a bit to spare.
func (w *Writer) Bytes() []byte {
	w.words = binary.LittleEndian.AppendUint64(w.words, w.word)
	return w.words
}

// A Reader decodes a stream, which may be hostile.
type Reader struct {
	State
	Stream []byte
	at     uint
}

// peek returns the next 57 bits or more, which are zero beyond the stream.
func (r *Reader) peek() uint64 {
	rest := r.Stream[min(r.at/8, uint(len(r.Stream))):]
	if len(rest) < 8 {
		var padded [8]byte
		copy(padded[:], rest)
		rest = padded[:]
	}
	return binary.LittleEndian.Uint64(rest) >> (r.at % 8)
}

func (r *Reader) take(n uint) uint64 {
	if n > 56 {
		low := r.take(32)
		return low | r.take(n-32)<<32
	}
	field := r.peek() & (1<<n - 1)
	r.at += n
	return field
}

// Next decodes a sample into the State. It reports false if the stream has none.
func (r *Reader) Next() bool {
	head := r.peek()
	if head&1 == 0 { // The interval is steady.
		r.at, head = r.at+1, head>>1
	} else {
		k := min(bits.TrailingZeros64(^head), longestPrefix)
		r.at += uint(min(k+1, longestPrefix))
		r.Interval += extendSign(r.take(changeBits[k]), changeBits[k])
		head = r.peek()
	}
	r.Time += r.Interval
	if r.at++; head&1 != 0 {
		if r.at++; head&2 != 0 {
			r.Leading = uint(head>>2) % (1 << leadingBits)
			size := uint(head>>(2+leadingBits))%(1<<sizeBits) + 1
			if r.Leading+size > 64 {
				return false
			}
			r.at, r.Trailing = r.at+leadingBits+sizeBits, 64-r.Leading-size
		}
		r.Value ^= r.take(r.window()) << (r.Trailing % 64)
	}
	return r.at <= 8*uint(len(r.Stream))
}
