package lz

import "encoding/binary"

// RoomFor is the memory that Decode needs.
func RoomFor(length int, payload []byte) int { return 2*(length+2*stride) + len(payload) + wordBytes }

// Decode writes the text of a payload, which has that length, to the start of room. It uses the rest of
// RoomFor to work in. It reports false if it finds the payload damaged, but has no checksum to find all damage.
func (m *Model) Decode(room []byte, length int, payload []byte) bool {
	return m.decode(room, length, payload, (*Model).run)
}

// A job says where in its room the decoder finds what. The text starts at zero.
//
//	text | spare | literals | spare | streams | spare
type job struct {
	length, literals  int
	start, end        int // of the streams, which are copied so that words can be read across their ends
	rounds            int
	written, from, to int // the result: the end of the last match, and the literals that follow it
}

// A runner does a job but for its last literals.
type runner func(m *Model, room []byte, j job) (_ job, ok bool)

func (m *Model) decode(room []byte, length int, payload []byte, run runner) bool {
	rounds, n := binary.Uvarint(payload)
	if n <= 0 || rounds > uint64(length) {
		return false
	}
	room = room[:RoomFor(length, payload)]
	j := job{length: length, literals: length + 2*stride, start: 2 * (length + 2*stride), rounds: int(rounds)}
	j.end = j.start + copy(room[j.start:], payload[n:])
	j, ok := run(m, room, j)
	if ok {
		copy(room[j.written:length], room[j.from:j.to])
	}
	return ok
}

func (m *Model) runPortable(room []byte, j job) (_ job, ok bool) {
	streams, allBits := room[j.start-wordBytes:j.end+wordBytes], uint(j.end-j.start)*8
	var front, back uint // bits that have been taken
	peek := func() (_, _ uint64) {
		return binary.BigEndian.Uint64(streams[wordBytes+front/8:]) << (front % 8),
			binary.LittleEndian.Uint64(streams[uint(j.end-j.start)-back/8:]) << (back % 8)
	}
	j.from, j.to = j.literals, j.literals
	for range j.rounds {
		if front+back > allBits || j.to-j.literals > j.length {
			return j, false
		}
		a, b := peek()
		a, b = a>>(64-maxCodeBits), b>>(64-maxCodeBits)
		t := &m.literalTable
		front, back = front+uint(t.widths[a]), back+uint(t.widths[b])
		binary.LittleEndian.PutUint16(room[j.to:], uint16(t.meanings[a]))
		j.to += int(t.meanings[a] >> 16)
		binary.LittleEndian.PutUint16(room[j.to:], uint16(t.meanings[b]))
		j.to += int(t.meanings[b] >> 16)
	}
	unmatched, next := j.length-(j.to-j.from), 0
	for unmatched > 0 && front+back <= allBits {
		a, b := peek()
		lengths, a, frontWidth := m.lengthTable.take(a)
		sources, b, backWidth := m.sourceTable.take(b)
		front, back = front+frontWidth, back+backWidth
		length := int(uint8(lengths>>8)) + lowBits(a, uint8(lengths>>24))
		literals := int(uint8(lengths)) + lowBits(a>>(lengths>>24&63), uint8(lengths>>16))
		source := int(int32(sources)>>8) + lowBits(b, uint8(sources))
		if source == goOn {
			source = advanced(next, literals)
		}
		next = advanced(source, length)
		at := j.written + literals
		if unmatched -= length; unmatched < 0 || j.from+literals > j.to || at+source < 0 || next > len(m.content) {
			return j, false
		}
		copyShort(room[j.written:], room[j.from:], literals)
		j.from, j.written = j.from+literals, at+length
		switch {
		case source >= 0:
			copyShort(room[at:], m.content[source:], length)
		case length <= -source:
			copyShort(room[at:], room[at+source:], length)
		default:
			for from := at + source; at < j.written; {
				at += copy(room[at:j.written], room[from:at])
			}
		}
	}
	return j, unmatched == 0 && front+back <= allBits
}

// take returns the meaning of the symbol that some bits start with, its code and extra bits, and their width.
func (t *table) take(bits uint64) (_ meaning, taken uint64, width uint) {
	entry := bits >> (64 - maxCodeBits)
	width = uint(t.widths[entry])
	return t.meanings[entry], bits >> (-width & 63), width
}

func lowBits(bits uint64, n uint8) int { return int(bits & (1<<(n&63) - 1)) }

// copyShort copies n bytes, or half a stride if that is more.
func copyShort(dst, src []byte, n int) {
	const half = stride / 2
	if n <= half {
		word := [half]byte(src[:half])
		*(*[half]byte)(dst) = word
	} else {
		copy(dst[:n], src[:n])
	}
}

// advanced returns the source that lines up with another, n bytes further on in the text.
func advanced(source, n int) int {
	if source < 0 {
		return source
	}
	return source + n
}
