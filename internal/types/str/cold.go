package str

import (
	"sync/atomic"
	"weak"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A large string is compressed a piece at a time, and keeps its text until it has them all. Then it
// is cold. A read expands the pieces that it needs; a write drops them, and expands a cold string for good.
type coldText struct {
	cold.Parts
	pieces []mem.Ref // each a sized cold.Block
	bytes  int       // of their allocations
	// copied is the last copy of the whole text, until the collector takes it. It spares expanding that again.
	copied atomic.Pointer[weak.Pointer[[]byte]]
}

const (
	pieceBytes = 8 * blockBytes
	pieceKind  = uint8(value.String) | cold.PartOf
	// maxColdBytes bounds the time, about a millisecond for each megabyte, that the first write to a cold string takes.
	maxColdBytes = 8 << 20
)

func (l *large) isCold() bool    { return l.ref == 0 }
func (l *large) hasPieces() bool { return l.cold != nil && len(l.cold.pieces) > 0 }

func (t *coldText) size() int { return mem.SizeOf[coldText]() + t.bytes }

func (t *coldText) piece(i int) cold.Block { return cold.Sized(t.pieces[i].Bytes(t.pieces[i].Size())) }

// addPiece stores a Block that has been counted.
func (t *coldText) addPiece(heap *mem.Heap, block cold.Block) {
	ref := heap.Alloc(cold.SizeBytes + len(block))
	block.PutSized(ref.Bytes(ref.Size()))
	t.pieces, t.bytes = append(t.pieces, ref), t.bytes+ref.Size()
	t.Add(block)
}

func (t *coldText) dropPieces(heap *mem.Heap) {
	for i, ref := range t.pieces {
		t.Remove(t.piece(i))
		t.piece(i).Release()
		heap.Free(ref)
	}
	t.pieces, t.bytes = nil, 0
	t.copied.Store(nil)
}

// read returns a copy of the bytes in [from, to), which other readers may share.
func (t *coldText) read(from, to int) []byte {
	if from == to {
		return []byte{}
	}
	t.NoteRead(0)
	if copied := t.copied.Load(); copied != nil {
		if text := copied.Value(); text != nil {
			return (*text)[from:to:to]
		}
	}
	first, last := from/pieceBytes, (to-1)/pieceBytes
	text := make([]byte, (last-first)*pieceBytes+t.piece(last).Len())
	t.expand(text, first)
	if first == 0 && last == len(t.pieces)-1 {
		t.copied.Store(new(weak.Make(new(text))))
	}
	return text[from-first*pieceBytes:][:to-from]
}

// expand fills text with whole pieces, from the first on.
func (t *coldText) expand(text []byte, first int) {
	for at := 0; at < len(text); at += pieceBytes {
		t.piece(first + at/pieceBytes).ExpandInto(text[at:])
	}
}

// IsCold reports whether the string is large and compressed, so that ExpandInto is the quickest way to read it all.
func (s String) IsCold() bool { return s.isLarge() && s.large().isCold() }

// ExpandInto fills dst, which has the length of a string that IsCold.
func (s String) ExpandInto(dst []byte) {
	t := s.large().cold
	t.NoteRead(0)
	t.expand(dst, 0)
}

// warm leaves a string that has pieces with its text alone.
func (l *large) warm(heap *mem.Heap) {
	if l.isCold() {
		text := mem.Borrow(l.length)[:l.length]
		l.cold.expand(text, 0)
		l.allocateCopy(heap, text, l.length)
		mem.Return(text)
		l.zeroFrom = l.length
	}
	l.cold.dropPieces(heap)
}

func (l *large) cloneCold(heap *mem.Heap) *large {
	heap.Charge(mem.SizeOf[large]() + mem.SizeOf[coldText]())
	clone := &large{length: l.length, cold: new(coldText)}
	for i := range l.cold.pieces {
		l.cold.piece(i).Retain()
		clone.cold.addPiece(heap, l.cold.piece(i))
	}
	return clone
}

func (l *large) Parts(heap *mem.Heap) *cold.Parts {
	if l.cold == nil {
		heap.Charge(mem.SizeOf[coldText]())
		l.cold = new(coldText)
	}
	return &l.cold.Parts
}

func (l *large) Compress(heap *mem.Heap, with *cold.Compressor) (more bool) {
	t := l.cold
	if l.isCold() {
		return l.renew(heap, with)
	}
	for text := l.bytes(); len(t.pieces)*pieceBytes < len(text); {
		if with.Spent() {
			return true
		}
		piece := text[len(t.pieces)*pieceBytes:]
		piece = piece[:min(len(piece), pieceBytes)]
		var block cold.Block
		if with.Unused && l.length <= maxColdBytes {
			block = l.compressPiece(piece, with)
		}
		if block == nil {
			t.dropPieces(heap)
			return false
		}
		t.addPiece(heap, block)
	}
	if t.bytes > l.length-l.length/8 && with.Urgency != cold.Total {
		t.dropPieces(heap)
		return false
	}
	l.freeText(heap)
	l.maybePinned.Store(false)
	return false
}

// compressPiece lets the first piece decide whether the string is worth it. Later ones are kept whatever they gain.
func (l *large) compressPiece(piece []byte, with *cold.Compressor) cold.Block {
	if len(l.cold.pieces) == 0 {
		return with.Compress(pieceKind, piece)
	}
	return with.CompressLike(l.cold.piece(0), piece)
}

// renew makes stale pieces anew.
func (l *large) renew(heap *mem.Heap, with *cold.Compressor) (more bool) {
	t := l.cold
	for ; t.Cursor < uint64(len(t.pieces)); t.Cursor++ {
		if with.Spent() {
			return true
		}
		old, ref := t.piece(int(t.Cursor)), &t.pieces[t.Cursor]
		if with.Pass(); !with.IsStale(pieceKind, old) {
			continue
		}
		if block := with.Compress(pieceKind, old.Expand()); block != nil {
			t.Remove(old)
			old.Release()
			t.bytes -= ref.Size()
			*ref = heap.Realloc(*ref, 0, cold.SizeBytes+len(block))
			block.PutSized(ref.Bytes(ref.Size()))
			t.bytes += ref.Size()
			t.Add(block)
		}
	}
	return false
}

func (l *large) Warm(heap *mem.Heap, room int) {
	if _, read := l.cold.TakeRead(); read && l.isCold() && l.length <= room {
		l.warm(heap)
	}
}
