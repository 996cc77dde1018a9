package resp

// Nearly all requests are short: whole, strict, and with counts and lengths under
// 1,000, which is within every limit. Scanning them has no errors to tell apart and
// no state to keep. Whatever the scan stops at is left to the Parser.

const maxShortArgs = 999

// scanShortPortable fills requests with the short ones from offset at on, and args with their arguments.
// It stops early once it has mostArgs of those, and returns how many there are of each.
func scanShortPortable(in []byte, at int, requests []Request, args [][]byte, mostArgs int) (n, argCount int) {
	for ; n < len(requests) && argCount < mostArgs; n++ {
		count, end := shortLine(in, at, '*')
		if count <= 0 || count > len(args)-argCount {
			break
		}
		own := args[argCount:][:count:count]
		for i := range own {
			length, start := shortLine(in, end, '$')
			end = start + length + 2
			if length < 0 || end > len(in) || in[end-2] != '\r' || in[end-1] != '\n' {
				return n, argCount
			}
			own[i] = in[start : end-2 : end-2]
		}
		requests[n] = Request{own, at, end, true}
		at, argCount = end, argCount+count
	}
	return n, argCount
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

// A Peeker looks at requests without a Parser.
type Peeker struct {
	in       []byte
	requests [16]Request
	args     [48][]byte
}

// Peek returns the first few short requests of in. They are valid until the next call.
func (p *Peeker) Peek(in []byte) []Request {
	p.in = in
	n, _ := scanShort(p.in, 0, p.requests[:], p.args[:], len(p.args))
	return p.requests[:n]
}

// End lets go of the inputs.
func (p *Peeker) End() {
	if p.in != nil {
		p.in = nil
		clear(p.args[:])
	}
}
