package resp

import (
	"iter"
	"math"
)

// Nearly all requests are short: whole, strict, and with counts and lengths under
// 1,000, which is within every limit. Scanning them has no errors to tell apart and
// no state to keep. Whatever the scan stops at is left to the Parser.

// A mark is where an argument starts and ends. The mark before a request's
// arguments has their number as its start, and the request's end.
type mark struct{ start, end uint32 }

// scanShortPortable marks the short requests at the start of in, and returns how many marks it has made.
// It goes on while requests and args, which count down, are both positive.
func scanShortPortable(in []byte, marks []mark, requests, args int) (made int) {
	for at, count := 0, 0; requests > 0 && args > 0; requests, args = requests-1, args-count {
		if count, at = shortLine(in, at, '*'); count <= 0 || count >= len(marks)-made {
			break
		}
		for i := range count {
			length, start := shortLine(in, at, '$')
			if at = start + length + 2; length < 0 || at > len(in) || in[at-2] != '\r' || in[at-1] != '\n' {
				return made
			}
			marks[made+1+i] = mark{uint32(start), uint32(at - 2)}
		}
		marks[made] = mark{uint32(count), uint32(at)}
		made += 1 + count
	}
	return made
}

// shortLine reads a marker, up to three digits and a line break. It returns the number, or -1, and the offset of the next line.
func shortLine(in []byte, at int, marker byte) (n, next int) {
	const longest = len("$999\r\n") // No request has less than this left at one of its lines.
	if len(in)-at < longest || in[at] != marker {
		return -1, 0
	}
	line := [longest]byte(in[at:])
	for i := 1; i <= 3 && line[i]-'0' <= 9 && (i == 1 || n > 0); i++ {
		if n = n*10 + int(line[i]-'0'); line[i+1] == '\r' && line[i+2] == '\n' {
			return n, at + i + 3
		}
	}
	return -1, 0
}

// A Peeker looks at requests without parsing them.
type Peeker struct{ marks [64]mark }

// SecondArguments yields that argument, which is usually a key, of the first few short requests of in.
func (p *Peeker) SecondArguments(in []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		made := scanShort(in[:min(len(in), math.MaxInt32)], p.marks[:], len(p.marks), len(p.marks))
		for marks := p.marks[:made]; len(marks) > 0; marks = marks[1+marks[0].start:] {
			if marks[0].start > 1 && !yield(in[marks[2].start:marks[2].end]) {
				return
			}
		}
	}
}
