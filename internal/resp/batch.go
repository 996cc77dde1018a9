package resp

import (
	"math"
	"slices"
)

// A Batch holds requests that were parsed together.
type Batch struct {
	Args     [][]byte // of all the requests, end to end
	Requests []Extent

	marks [1 << 10]mark
}

// An Extent says where a request ends, in Batch.Args and in the input.
type Extent struct {
	Args, Bytes int
	// Strict is Parser.Strict, and means too that the request starts where the last one ends.
	Strict bool
}

// ParseBatch is Parse for up to mostRequests requests, or until it has mostArgs
// arguments. It replaces what b holds, and leaves out empty requests.
func (p *Parser) ParseBatch(in []byte, b *Batch, mostRequests, mostArgs int) (size int, err error) {
	b.Args, b.Requests = b.Args[:0], b.Requests[:0]
	for adjacent := true; ; {
		if adjacent && p.checkedBytes == 0 && !p.Unauthenticated {
			size = b.addShort(in, size, mostRequests, mostArgs)
		}
		if size == len(in) || len(b.Requests) >= mostRequests || len(b.Args) >= mostArgs {
			return size, nil
		}
		first, n := len(b.Args), 0
		if b.Args, n, err = p.Parse(in[size:], b.Args); n == 0 {
			return size, err
		}
		if size += n; len(b.Args) > first {
			b.Requests = append(b.Requests, Extent{len(b.Args), size, adjacent && p.Strict})
		}
		adjacent = len(b.Args) > first
	}
}

// addShort adds the short requests from an offset on, and returns where they end.
func (b *Batch) addShort(in []byte, at, mostRequests, mostArgs int) int {
	in = slices.Clip(in[at:][:min(len(in)-at, math.MaxInt32)])
	marks := b.marks[:scanShort(in, b.marks[:], mostRequests-len(b.Requests), mostArgs-len(b.Args))]
	b.Args = slices.Grow(b.Args, len(marks))
	end := 0
	for len(marks) > 0 {
		first, bounds := len(b.Args), marks[1:][:marks[0].start]
		b.Args, marks, end = b.Args[:first+len(bounds)], marks[1+len(bounds):], int(marks[0].end)
		cutArgs(b.Args[first:], in, bounds)
		b.Requests = append(b.Requests, Extent{len(b.Args), at + end, true})
	}
	return at + end
}

func cutArgs(args [][]byte, in []byte, bounds []mark) {
	for i, m := range bounds[:len(args)] {
		args[i] = in[m.start:m.end:m.end]
	}
}
