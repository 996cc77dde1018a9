package arraycmd

import (
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/array"
)

// framingBytes is the most that a reply needs for one element, apart from a text: an array, an index and a number.
const framingBytes = 64

func writeIndex(w *resp.Writer, n uint64) {
	if n <= math.MaxInt64 {
		w.Int64(int64(n))
	} else {
		w.BigNumber(strconv.FormatUint(n, 10))
	}
}

func writeElement(w *resp.Writer, e array.Element) {
	if text, ok := e.ShortText(); ok {
		w.Bulk(text)
	} else if n, ok := e.Int(); ok {
		w.BulkInt(n)
	} else {
		var digits array.Digits
		w.Bulk(e.Text(&digits))
	}
}

func writeAt(w *resp.Writer, a array.Array, index uint64) {
	if e, found := a.Get(index); found {
		writeElement(w, e)
	} else {
		w.Null()
	}
}

// writeSpan writes an element or a null for each index.
func writeSpan(w *resp.Writer, a array.Array, span array.Span) {
	written := uint64(0)
	a.WalkTexts(span, func(index uint64, texts [][]byte) bool {
		before := max(index, span.Start) - min(index, span.Start)
		writeNulls(w, before-written)
		w.Bulks(texts)
		written = before + uint64(len(texts))
		return !w.Overflowed
	})
	writeNulls(w, span.Len()-written)
}

func writeNulls(w *resp.Writer, n uint64) {
	for ; n > 0 && w.Grow(framingBytes); n-- {
		w.Null()
	}
}

// writeFound writes an index, alone or in a pair with its element, and reports whether the reply may grow further.
func writeFound(w *resp.Writer, index uint64, e array.Element, withElement bool) bool {
	if withElement {
		w.Array(2)
		writeIndex(w, index)
		writeElement(w, e)
	} else {
		writeIndex(w, index)
	}
	return w.Grow(framingBytes)
}
