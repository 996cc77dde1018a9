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
	"math"
	"math/bits"
	"slices"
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

// A Sample is any type with these fields.
type Sample interface{ ~sample }

type sample = struct {
	Time  int64
	Value float64
}

const (
	// blockSamples share a window. One for each value would save a few bits, and cost a branch that cannot be foreseen.
	blockSamples   = 16
	headBits       = 3 // for a steady interval, and a value within the window
	windowBits     = 2 + leadingBits + sizeBits
	maxSampleBytes = (longestPrefix + 64 + windowBits + 64 + 7) / 8
	// maxFieldBits fit into a word at any offset within a byte.
	maxFieldBits = 56
)

// A Writer codes samples.
type Writer struct {
	State
	// Bits is the length of the stream.
	Bits   uint
	stream []byte
	last   uint64 // the bits of the byte that is not full
}

// Reset starts a chunk.
func (w *Writer) Reset(s State) { *w = Writer{State: s, stream: w.stream[:0]} }

// put stores a field of n bits, at most maxFieldBits, and returns the new Bits and last.
func put(stream []byte, at uint, last, field uint64, n uint) (uint, uint64) {
	last |= field << (at % 8)
	binary.LittleEndian.PutUint64(stream[at/8:], last)
	return at + n, last >> ((at%8 + n) & maxFieldBits)
}

func (w *Writer) putWide(field uint64, n uint) {
	field &= 1<<n - 1
	w.Bits, w.last = put(w.stream, w.Bits, w.last, field%(1<<32), min(n, 32))
	w.Bits, w.last = put(w.stream, w.Bits, w.last, field>>32, n-min(n, 32))
}

func extendSign(field uint64, n uint) uint64 { return uint64(int64(field<<(64-n)) >> (64 - n)) }

// Write codes some samples.
func Write[S Sample](w *Writer, samples []S) {
	room := len(samples)*maxSampleBytes + 16
	w.stream = slices.Grow(w.stream[:w.Bits/8], room)[:int(w.Bits/8)+room]
	binary.LittleEndian.PutUint64(w.stream[w.Bits/8:], w.last)
	var changes, xors [blockSamples]uint64
	for ; len(samples) > 0; samples = samples[min(len(samples), blockSamples):] {
		block := samples[:min(len(samples), blockSamples)]
		time, interval, value, used := w.Time, w.Interval, w.Value, uint64(0)
		for i, s := range block {
			t, v := uint64(sample(s).Time), math.Float64bits(sample(s).Value)
			changes[i], xors[i], used = t-time-interval, v^value, used|(v^value)
			time, interval, value = t, t-time, v
		}
		w.Time, w.Interval, w.Value = time, interval, value
		w.writeBlock(changes[:len(block)], xors[:len(block)], w.fitWindow(used))
	}
}

// fitWindow makes the window cover some bits, with few to spare, and reports whether that has changed it.
func (w *Writer) fitWindow(used uint64) (changed bool) {
	leading, trailing := min(uint(bits.LeadingZeros64(used)), 1<<leadingBits-1), uint(bits.TrailingZeros64(used))
	if used == 0 || leading >= w.Leading && trailing >= w.Trailing && w.window() <= 64-leading-trailing+1 {
		return false
	}
	w.Leading, w.Trailing = leading, trailing
	return true
}

// writeBlock gives a new window with the first value that differs.
func (w *Writer) writeBlock(changes, xors []uint64, newWindow bool) {
	stream, at, last := w.stream, w.Bits, w.last
	size, trailing := w.window(), w.Trailing%64
	for i, xor := range xors {
		if changes[i] != 0 || newWindow {
			w.Bits, w.last = at, last
			w.writeSample(changes[i], xor, newWindow)
			at, last, newWindow = w.Bits, w.last, newWindow && xor == 0
			continue
		}
		differs := (xor | -xor) >> 63
		field, n := xor>>trailing, headBits-1+(1+size)&-uint(differs)
		if size <= maxFieldBits-headBits {
			at, last = put(stream, at, last, differs<<1|field<<headBits, n)
		} else {
			at, last = put(stream, at, last, differs<<1|field%(1<<32)<<headBits, min(n, 32+headBits))
			at, last = put(stream, at, last, field>>32, n-min(n, 32+headBits))
		}
	}
	w.Bits, w.last = at, last
}

func (w *Writer) writeSample(change, xor uint64, newWindow bool) {
	k := 0
	for change != 0 && (k == 0 || extendSign(change, changeBits[k]) != change) {
		k++
	}
	w.Bits, w.last = put(w.stream, w.Bits, w.last, 1<<k-1, uint(min(k+1, longestPrefix)))
	w.putWide(change, changeBits[k])
	head, n, size := uint(0b01), uint(2), w.window()
	if xor == 0 {
		head, n, size = 0, 1, 0
	} else if newWindow {
		head, n = 0b11|w.Leading<<2|(size-1)<<(2+leadingBits), windowBits
	}
	w.Bits, w.last = put(w.stream, w.Bits, w.last, uint64(head), n)
	w.putWide(xor>>w.Trailing, size)
}

// Bytes ends the stream, and returns it in whole words, of which the last has a bit to spare.
func (w *Writer) Bytes() []byte {
	w.stream = binary.LittleEndian.AppendUint64(w.stream[:w.Bits/8], w.last)
	return w.stream[:w.Bits/64*8+8]
}

// A Reader decodes a stream, which may be hostile.
type Reader struct {
	State
	Stream  []byte
	at      uint
	differs bool // The bits of a value are next.
}

// peek returns more than maxFieldBits of a stream of a word or more. Beyond its end they are zero.
func peek(stream []byte, at uint) uint64 {
	start := min(at/8, uint(len(stream))-8)
	return binary.LittleEndian.Uint64(stream[start:]) >> (at - 8*start)
}

func peekWide(stream []byte, at uint) uint64 {
	return peek(stream, at)%(1<<32) | peek(stream, at+32)<<32
}

// Read fills dst with the next samples. It reports false if the stream has too few.
func Read[S Sample](r *Reader, dst []S) bool {
	stream := r.Stream
	if len(stream) < 8 {
		stream = append(make([]byte, 0, 8), stream...)[:8]
	}
	for len(dst) > 0 {
		if !r.readChanges(stream) {
			return false
		}
		dst = readRun(r, stream, dst)
	}
	return r.at <= 8*uint(len(r.Stream))
}

// readChanges reads a sample up to the bits of its value: how the interval and the window change, and whether the value does.
func (r *Reader) readChanges(stream []byte) (ok bool) {
	k := min(bits.TrailingZeros64(^peek(stream, r.at)), longestPrefix)
	if r.at += uint(min(k+1, longestPrefix)); k > 0 {
		r.Interval += extendSign(peekWide(stream, r.at), changeBits[k])
		r.at += changeBits[k]
	}
	head := peek(stream, r.at)
	r.at, r.differs = r.at+1+uint(head&1), head&1 != 0
	if head&0b11 != 0b11 {
		return true
	}
	size := uint(head>>(2+leadingBits))%(1<<sizeBits) + 1
	r.at, r.Leading = r.at+leadingBits+sizeBits, uint(head>>2)%(1<<leadingBits)
	r.Trailing = 64 - r.Leading - size
	return r.Leading+size <= 64
}

// readRun finishes that sample, and reads on while interval and window stay. It returns the rest of dst.
func readRun[S Sample](r *Reader, stream []byte, dst []S) []S {
	at, time, value, size := r.at, r.Time+r.Interval, r.Value, r.window()
	mask, trailing, interval := uint64(1)<<size-1, r.Trailing%64, r.Interval
	if r.differs {
		at, value = at+size, value^peekWide(stream, at)&mask<<trailing
	}
	dst[0] = S(sample{int64(time), math.Float64frombits(value)})
	i := 1
	for ; i < len(dst) && at/8+16 <= uint(len(stream)); i++ {
		words := stream[at/8:][:16]
		head := binary.LittleEndian.Uint64(words) >> (at % 8)
		if head&0b111 == 0b010 {
			field := head>>headBits | binary.LittleEndian.Uint64(words[8:])<<(64-headBits-at%8)
			at, value = at+headBits+size, value^field&mask<<trailing
		} else if head&0b11 == 0 {
			at += 2
		} else {
			break
		}
		time += interval
		dst[i] = S(sample{int64(time), math.Float64frombits(value)})
	}
	r.at, r.Time, r.Value = at, time, value
	return dst[i:]
}
