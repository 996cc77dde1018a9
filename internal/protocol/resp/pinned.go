package resp

import "github.com/redstartdb/redstart/internal/base/mem"

// A PinnedText is part of the replies that is sent from where it is stored. It belongs before the byte At of Writer.Buf.
type PinnedText struct {
	At int
	mem.Pin
}

// pinnedTexts are those of a Writer, in order.
type pinnedTexts struct {
	list  []PinnedText
	bytes int
}

// Len is the length of the replies, with their pinned texts.
func (w *Writer) Len() int { return len(w.Buf) + w.pinned.bytes }

// PinnedBulk is Bulk for pinned bytes, which it takes over. It copies them only if the Writer has no MayPin.
func (w *Writer) PinnedBulk(text mem.Pin) {
	if w.MayPin == nil || w.Capture {
		w.Bulk(text.Bytes)
		text.Release()
		return
	}
	w.Overflowed = !w.Grow(BulkFraming) || !w.MayPin(w.Len()+len(text.Bytes))
	if w.Overflowed {
		text.Release()
		return
	}
	w.Buf = AppendHeader(w.Buf, '$', len(text.Bytes))
	w.pinned.list = append(w.pinned.list, PinnedText{len(w.Buf), text})
	w.pinned.bytes += len(text.Bytes)
	w.Buf = append(w.Buf, '\r', '\n')
}

// StoredBulk is Bulk for an element of a collection, and pins it if it is large. The element's type must then not write over it.
func (w *Writer) StoredBulk(text []byte) {
	if len(text) > mem.PinnableBytes {
		w.pinAround(text)
	} else {
		w.Bulk(text)
	}
}

func (w *Writer) pinAround(text []byte) {
	if w.Pool == nil {
		w.Bulk(text)
	} else if pin, ok := w.Pool.PinAround(text); ok {
		w.PinnedBulk(pin)
	} else {
		w.Bulk(text)
	}
}

// TakePinned hands the pinned texts to whoever takes Buf, who must release them.
func (w *Writer) TakePinned() []PinnedText {
	list := w.pinned.list
	if list != nil {
		w.pinned = pinnedTexts{}
	}
	return list
}

// dropAfter releases the texts that lie beyond an offset.
func (p *pinnedTexts) dropAfter(offset int) {
	for n := len(p.list); n > 0 && p.list[n-1].At > offset; n-- {
		p.bytes -= len(p.list[n-1].Bytes)
		p.list[n-1].Release()
		p.list = p.list[:n-1]
	}
}

// shiftAfter follows the insertion of n bytes at an offset.
func (p *pinnedTexts) shiftAfter(offset, n int) {
	for i := len(p.list) - 1; i >= 0 && p.list[i].At > offset; i-- {
		p.list[i].At += n
	}
}

// LenSince is the length of what was written since m, with its pinned texts.
func (w *Writer) LenSince(m Mark) int {
	bytes := len(w.Buf) - m.bytes
	for i := len(w.pinned.list) - 1; i >= 0 && w.pinned.list[i].At > m.bytes; i-- {
		bytes += len(w.pinned.list[i].Bytes)
	}
	return bytes
}
