package resp

import (
	"math"
	"slices"
)

// A Request is one of a Batch.
type Request struct {
	Args       [][]byte
	Start, End int  // in the input
	Strict     bool // as Parser.Strict
}

// Unlisted reports whether Parser.MayList has refused the request, or it has been dropped.
func (r *Request) Unlisted() bool { return r.Args[0] == nil }

// A Batch parses several requests of one input. Their arguments are valid until the next Begin.
type Batch struct {
	// Size is the bytes parsed so far. Err is why they cannot be followed by more, if anything is wrong.
	Size int
	Err  error

	parser *Parser
	in     []byte
	args   [][]byte

	requestsLeft, mostArgs int

	marks      [1 << 10]mark
	next, made uint // marks[next:made] are of requests that have been scanned, from base on
	base       int
}

// Begin starts a batch that ends after mostRequests, or once it has mostArgs arguments.
func (b *Batch) Begin(p *Parser, in []byte, mostRequests, mostArgs int) {
	b.Size, b.Err, b.parser, b.in, b.args = 0, nil, p, slices.Clip(in), b.args[:0]
	b.requestsLeft, b.mostArgs, b.next, b.made = mostRequests, mostArgs, 0, 0
}

// Input returns what Begin was given.
func (b *Batch) Input() []byte { return b.in }

// End lets go of the input, and returns how many arguments the Batch has grown to hold.
func (b *Batch) End() (capacity int) {
	b.in = nil
	return cap(b.args)
}

// Next parses the next request that is not empty, and reports false if the batch has no more.
func (b *Batch) Next(r *Request) bool {
	if b.next == b.made {
		return b.refill(r)
	}
	head, first := b.marks[b.next%uint(len(b.marks))], len(b.args)
	bounds := b.marks[b.next+1:][:head.start]
	b.next += 1 + uint(head.start)
	b.requestsLeft--
	r.Start, r.End, r.Strict = b.Size, b.base+int(head.end), true
	b.Size = r.End
	b.args = b.args[:first+len(bounds)]
	args, in := b.args[first:][:len(bounds):len(bounds)], b.in
	r.Args = args
	for i, m := range bounds {
		args[i] = in[b.base+int(m.start) : b.base+int(m.end) : b.base+int(m.end)]
	}
	return true
}

// refill scans ahead for short requests, or else gives the next to the Parser.
func (b *Batch) refill(r *Request) bool {
	for p := b.parser; b.Size < len(b.in) && b.requestsLeft > 0 && len(b.args) < b.mostArgs; {
		rest, first := b.in[b.Size:], len(b.args)
		if p.checkedBytes == 0 && !p.dropping && !p.Unauthenticated {
			if made := scanShort(rest[:min(len(rest), math.MaxInt32)], b.marks[:], b.requestsLeft, b.mostArgs-first); made > 0 {
				b.args, b.base, b.next, b.made = slices.Grow(b.args, made), b.Size, 0, uint(made)
				return b.Next(r)
			}
		}
		var size int
		if b.args, size, b.Err = p.Parse(rest, b.args); size == 0 {
			break
		}
		if b.Size += size; len(b.args) > first {
			b.requestsLeft--
			*r = Request{slices.Clip(b.args[first:]), b.Size - size, b.Size, p.Strict}
			return true
		}
	}
	return false
}
