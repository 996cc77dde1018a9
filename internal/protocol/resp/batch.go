package resp

import "slices"

// A Request is one of a Batch.
type Request struct {
	Args       [][]byte
	Start, End int  // in the input
	Strict     bool // as Parser.Strict
}

// Unlisted reports whether Parser.MayList has refused the request, or it has been dropped.
func (r *Request) Unlisted() bool { return r.Args[0] == nil }

// A Batch parses several requests of one input. They are valid until the next Parse.
type Batch struct {
	// Requests leaves out those that are empty.
	Requests []Request
	// Size is the bytes parsed. Err is why they cannot be followed by more, if anything is wrong.
	Size int
	Err  error

	in   []byte
	args [][]byte
}

// Parse goes on until it has mostRequests, or mostArgs arguments.
func (b *Batch) Parse(p *Parser, in []byte, mostRequests, mostArgs int) {
	b.Requests, b.Size, b.Err, b.in, b.args = b.Requests[:0], 0, nil, slices.Clip(in), b.args[:0]
	for more := true; more && b.Size < len(in) && len(b.Requests) < mostRequests && len(b.args) < mostArgs; {
		mayScan := p.checkedBytes == 0 && !p.dropping && !p.Unauthenticated
		more = mayScan && b.scan(mostRequests, mostArgs) || b.parseOne(p)
	}
}

// scan adds the short requests that come next, and reports whether there were any.
func (b *Batch) scan(mostRequests, mostArgs int) bool {
	const requestsAtOnce = 32
	b.Requests, b.args = slices.Grow(b.Requests, requestsAtOnce), slices.Grow(b.args, maxShortArgs)
	requests, args := b.Requests[len(b.Requests):min(cap(b.Requests), mostRequests)], b.args[len(b.args):cap(b.args)]
	n, argCount := scanShort(b.in, b.Size, requests, args, mostArgs-len(b.args))
	if n > 0 {
		b.Requests, b.args, b.Size = b.Requests[:len(b.Requests)+n], b.args[:len(b.args)+argCount], requests[n-1].End
	}
	return n > 0
}

// parseOne gives the next request to the Parser, and reports whether it was whole.
func (b *Batch) parseOne(p *Parser) bool {
	first, size := len(b.args), 0
	b.args, size, b.Err = p.Parse(b.in[b.Size:], b.args)
	if len(b.args) > first {
		b.Requests = append(b.Requests, Request{slices.Clip(b.args[first:]), b.Size, b.Size + size, p.Strict})
	}
	b.Size += size
	return size > 0
}

// Input returns what Parse was given.
func (b *Batch) Input() []byte { return b.in }

// End lets go of the input, and returns how many arguments the Batch has grown to hold.
func (b *Batch) End() (capacity int) {
	b.in = nil
	return cap(b.args)
}
