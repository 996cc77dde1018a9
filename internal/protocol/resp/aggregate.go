package resp

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
)

// Array starts an array of n values.
func (w *Writer) Array(n int) { w.aggregate('*', n) }

// Map starts a map of n pairs, which in RESP2 is a flat array.
func (w *Writer) Map(n int) { w.aggregate('%', n) }

// Set starts a set of n values, which in RESP2 is an array.
func (w *Writer) Set(n int) { w.aggregate('~', n) }

// Push starts an out-of-band message of n values, which in RESP2 is an array.
func (w *Writer) Push(n int) { w.aggregate('>', n) }

// Attribute starts n pairs that describe the next value. It exists in RESP3 only.
func (w *Writer) Attribute(n int) { w.aggregate('|', n) }

// Field writes the key of a map's entry, and returns w for the value.
func (w *Writer) Field(name string) *Writer {
	w.String(name)
	return w
}

// Strings writes an array of binary strings.
func (w *Writer) Strings(texts ...string) {
	w.Array(len(texts))
	for _, text := range texts {
		w.String(text)
	}
}

func (w *Writer) aggregate(kind byte, n int) {
	if !w.RESP3 {
		if kind == '%' {
			n *= 2
		}
		kind = '*'
	}
	if w.Capture {
		w.capture(Token{Kind: kind, Int: int64(n)})
	} else if w.fitsShort() {
		w.Buf = AppendHeader(w.Buf, kind, n)
	}
}

// ArrayAt makes an array of the n values written since m, for callers that count as they go.
func (w *Writer) ArrayAt(m Mark, n int) { w.aggregateAt(m, '*', n) }

// MapAt makes a map of the n pairs written since m.
func (w *Writer) MapAt(m Mark, n int) { w.aggregateAt(m, '%', n) }

// An OpenMap is a map whose size is known only at its end.
type OpenMap struct {
	w     *Writer
	text  func(*Writer, string)
	start Mark
	pairs int
}

// BeginMap starts one, whose names and texts are written by a function such as Writer.String.
func (w *Writer) BeginMap(text func(*Writer, string)) *OpenMap {
	return &OpenMap{w: w, text: text, start: w.Mark()}
}

// Add writes the name of an entry, and returns the Writer for its value.
func (m *OpenMap) Add(name string) *Writer {
	m.pairs++
	m.text(m.w, name)
	return m.w
}

// AddText adds nothing for an empty text.
func (m *OpenMap) AddText(name, text string) {
	if text != "" {
		m.text(m.Add(name), text)
	}
}

// End completes the map.
func (m *OpenMap) End() { m.w.MapAt(m.start, m.pairs) }

// EndAsArray makes a flat array of the entries, and of some more items that have followed them.
func (m *OpenMap) EndAsArray(more int) { m.w.ArrayAt(m.start, 2*m.pairs+more) }

// SetAt makes a set of the n values written since m.
func (w *Writer) SetAt(m Mark, n int) { w.aggregateAt(m, '~', n) }

func (w *Writer) aggregateAt(m Mark, kind byte, n int) {
	end := w.Mark()
	w.aggregate(kind, n)
	w.MoveBack(end, m)
}

// Recount corrects the length of the array at m, which was started as one of guess values, to n.
// Unlike ArrayAt, it moves the values only if the two differ in their number of digits.
func (w *Writer) Recount(m Mark, guess, n int) {
	switch {
	case n == guess || w.Overflowed:
	case w.Capture:
		w.Tokens[m.tokens].Int = int64(n)
	case w.fitsShort():
		var digits [number.MaxIntLen]byte
		text, oldLen := number.AppendInt(digits[:0], int64(n)), number.IntLen(int64(guess))
		w.Buf = slices.Replace(w.Buf, m.bytes+1, m.bytes+1+oldLen, text...)
		w.pinned.shiftAfter(m.bytes, len(text)-oldLen)
	}
}

// MoveBack moves the few values written since from, which are not pinned, to the earlier place to.
func (w *Writer) MoveBack(from, to Mark) {
	if w.Capture {
		rotate(w.Tokens[to.tokens:], from.tokens-to.tokens, nil)
		return
	}
	var spare [48]byte
	rotate(w.Buf[to.bytes:], from.bytes-to.bytes, spare[:0])
	w.pinned.shiftAfter(to.bytes, len(w.Buf)-from.bytes)
}

// rotate moves s[at:] to the front of s.
func rotate[T any](s []T, at int, spare []T) {
	spare = append(spare, s[at:]...)
	copy(s[len(spare):], s[:at])
	copy(s, spare)
}
