package list

// A span is a range of bytes in a buffer.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// A ring says where the items are in a circular buffer. No item is split at the
// buffer's end, so they lie in up to two runs: first high, then low.
//
//	| . | low ... last item | free | first item ... high | . |
//
// A single run is low, and high is then zero.
type ring struct {
	count     int
	low, high span
}

func (r *ring) bytes() int { return r.low.len() + r.high.len() }

// reserve makes an item of n bytes the one at an end, if there is room, and returns its offset.
func (r *ring) reserve(end End, n, capacity int) (at int, ok bool) {
	wrapped := r.high.len() > 0
	after := capacity - r.low.end
	if wrapped {
		after = r.high.start - r.low.end
	}
	before := !wrapped && r.low.start >= n
	switch {
	case after < n && !before:
		return 0, false
	case end == Right && after >= n || r.count == 0:
		at = r.low.end
		r.low.end += n
	case end == Right:
		r.high, r.low = r.low, span{0, n}
	case before:
		r.low.start -= n
		at = r.low.start
	default:
		if !wrapped {
			r.high = span{capacity, capacity}
		}
		r.high.start -= n
		at = r.high.start
	}
	r.count++
	return at, true
}

// A part is a packed list, or one chunk of a long one.
type part struct {
	ring
	buf []byte
}

// runs returns the two runs, starting with the one at an end. Either may be empty.
func (p *part) runs(from End) (near, far []byte) {
	high, low := p.buf[p.high.start:p.high.end], p.buf[p.low.start:p.low.end]
	if from == Left {
		return high, low
	}
	return low, high
}

// measure returns the bytes of the n items at an end. It walks them or the others, whichever are fewer.
func (p *part) measure(end End, n int) (bytes int) {
	if 2*n > p.count {
		return p.bytes() - p.measure(end.opposite(), p.count-n)
	}
	run, next := p.runs(end)
	for range n {
		if len(run) == 0 {
			run = next
		}
		var encoded []byte
		encoded, run = take(run, end)
		bytes += len(encoded)
	}
	return bytes
}

// drop forgets the n items at an end.
func (p *part) drop(end End, n int) {
	if n == 0 {
		return
	}
	bytes := p.measure(end, n)
	if end == Left {
		inHigh := min(bytes, p.high.len())
		p.high.start += inHigh
		p.low.start += bytes - inHigh
	} else {
		inLow := min(bytes, p.low.len())
		p.low.end -= inLow
		p.high.end -= bytes - inLow
	}
	p.count -= n
	switch {
	case p.count == 0:
		p.ring = ring{}
	case p.low.len() == 0:
		p.low, p.high = p.high, span{}
	case p.high.len() == 0:
		p.high = span{}
	}
}

// encoded yields the items, starting at an end.
func (p *part) encoded(from End, yield func([]byte) bool) bool {
	for run, next := p.runs(from); len(run)+len(next) > 0; {
		if len(run) == 0 {
			run, next = next, nil
		}
		var encoded []byte
		if encoded, run = take(run, from); !yield(encoded) {
			return false
		}
	}
	return true
}

// appendTo appends the items as one run.
func (p *part) appendTo(dst []byte) []byte {
	first, second := p.runs(Left)
	return append(append(dst, first...), second...)
}

// ringOf is the ring of count items that fill the first bytes of a buffer.
func ringOf(count, bytes int) ring { return ring{count: count, low: span{0, bytes}} }
