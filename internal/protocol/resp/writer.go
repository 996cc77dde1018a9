package resp

import (
	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Writer builds replies. Callers say what a value is (a map, a float, a null)
// and the Writer picks its form in the connection's protocol.
type Writer struct {
	Buf   []byte
	RESP3 bool

	// With Capture set, replies become Tokens instead of protocol text, for
	// scripts. Buf then holds only the bytes of their strings.
	Capture bool
	Tokens  []Token

	// MayGrow, if set, is asked before the replies grow large. Once it has said
	// no, Overflowed is set and values are left out: the replies must be dropped.
	MayGrow    func(bytes int) bool
	Overflowed bool

	// MayPin is MayGrow for pinned texts. Whoever sets it calls TakePinned when taking Buf.
	MayPin func(bytes int) bool
	// Pool is where the texts of StoredBulk lie. Without it they are copied.
	Pool   *mem.Pool
	pinned pinnedTexts
}

// A Token is one captured value. The elements of an aggregate follow it.
type Token struct {
	Kind       byte  // the protocol's marker: one of + - : $ * % ~ > | , # ( = and _ for any null
	Int        int64 // an integer, a boolean, or an aggregate's length (pairs, for maps)
	Float      float64
	start, end int
}

// Text returns the bytes of a captured string, valid until the Writer is reset.
func (w *Writer) Text(t Token) []byte { return w.Buf[t.start:t.end] }

// Reset drops all replies and keeps the memory.
func (w *Writer) Reset() { w.Truncate(Mark{}) }

// A Mark is a place in the replies.
type Mark struct{ bytes, tokens int }

// Mark returns the current place.
func (w *Writer) Mark() Mark { return Mark{len(w.Buf), len(w.Tokens)} }

// Truncate drops what was written since m.
func (w *Writer) Truncate(m Mark) {
	w.Buf, w.Tokens = w.Buf[:m.bytes], w.Tokens[:m.tokens]
	w.pinned.dropAfter(m.bytes)
}

// Grow makes room for n more bytes at once, and reports false if MayGrow forbids that.
func (w *Writer) Grow(n int) bool { return cap(w.Buf)-len(w.Buf) >= n && !w.Overflowed || w.grow(n) }

func (w *Writer) grow(n int) bool {
	if !w.MayTake(n) {
		return false
	}
	w.Buf = doubled(w.Buf, n+shortValueBytes) // A last short value need not double it again.
	return true
}

// doubled keeps the copying of a long reply linear and small.
func doubled(buf []byte, n int) []byte {
	return bulk.Append(mem.Borrow(len(buf)+max(n, len(buf))), buf)
}

// LargeReplyBytes is the size beyond which MayGrow is asked.
const LargeReplyBytes = 64 << 10

// MayTake reports whether the replies may be n bytes longer than they are.
func (w *Writer) MayTake(n int) bool {
	if size := len(w.Buf) + n; size > LargeReplyBytes && w.MayGrow != nil && !w.Overflowed {
		w.Overflowed = !w.MayGrow(size)
	}
	return !w.Overflowed
}

// shortValueBytes is enough for any number, null or header.
const shortValueBytes = 48

// fitsShort makes room for such a value, and reports false if it must be left out.
func (w *Writer) fitsShort() bool {
	return cap(w.Buf)-len(w.Buf) >= shortValueBytes || w.grow(shortValueBytes)
}

func (w *Writer) capture(t Token) {
	if len(w.Tokens) < cap(w.Tokens) || w.growTokens() {
		w.Tokens = append(w.Tokens, t)
	}
}

func (w *Writer) growTokens() bool {
	n := len(w.Tokens)
	if !w.MayTake(n * mem.SizeOf[Token]()) {
		return false
	}
	w.Tokens = append(make([]Token, 0, 2*n+8), w.Tokens...)
	return true
}

func (w *Writer) captureText(kind byte, text string) {
	w.capture(Token{Kind: kind, start: len(w.Buf), end: len(w.Buf) + len(text)})
	w.Buf = append(w.Buf, text...)
}
