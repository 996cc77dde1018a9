package value

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
)

// A packed value may be stored as a cold.Block, which no type ever sees. Its Cell expands it into a copy on
// Go's heap when it is first asked for, and that copy is then the value for as long as the Cell stays on the key.
// So reading changes nothing: it needs no more than a shared lock, and leaves other Cells and earlier bytes valid.
// Splice stores the copy, and WriteBack does so after changes in place.

// A Compressible Object keeps some of its parts as Blocks. It expands one into a copy to read it, and for good to change it.
// None of these methods is called while it is on Loan.
type Compressible interface {
	Object
	// Parts is nil if there is nothing to compress.
	Parts(*mem.Heap) *cold.Parts
	// Compress goes on from the cursor of its Parts until the Compressor is spent, and reports whether there is more.
	Compress(*mem.Heap, *cold.Compressor) (more bool)
	// Warm follows a command. It expands for good some of what that has read, with at most room bytes more.
	Warm(heap *mem.Heap, room int)
}

// IsCompressed reports whether the value, or some part of it, may be compressed.
func (c *Cell) IsCompressed() bool { return c.kind&compressed != 0 }

func (c *Cell) holdsBlock() bool { return c.IsCompressed() && c.Form() != ObjectForm }

func (c *Cell) stored() []byte { return c.value.Bytes(c.valueLen) }

//go:noinline
func (c *Cell) expanded() []byte {
	if c.Form() == ObjectForm {
		return c.stored()
	}
	if c.copy == nil {
		c.copy = cold.Block(c.stored()).Expand()
	}
	return c.copy
}

// ReadIn has a compressed packed value, if it fits, read in room rather than in new memory. It returns the copy, or nil.
func (c *Cell) ReadIn(room []byte) []byte {
	if !c.holdsBlock() || c.copy != nil {
		return nil
	}
	c.copy = cold.Block(c.stored()).ExpandIn(room)
	return c.copy
}

// Recall gives the Cell what ReadIn has returned for the same value, or nil.
func (c *Cell) Recall(copied []byte) { c.copy = copied }

// ExpandedSize is about what Size would be if nothing were compressed. Use it to estimate what a value will make.
func (c *Cell) ExpandedSize() int {
	switch {
	case !c.IsCompressed():
		return c.Size()
	case c.Form() == ObjectForm:
		return c.Size() + c.Object().(Compressible).Parts(c.Heap()).SavedBytes()
	}
	return c.Size() + cold.Block(c.stored()).Len() - c.valueLen
}

// CopyBytes is the memory that reading the value whole takes, and keeps for as long as its bytes are held.
func (c *Cell) CopyBytes() int {
	if c.holdsBlock() || c.IsCompressed() && isFlat(c.Object()) {
		return c.ExpandedSize()
	}
	return 0
}

// WriteBack must follow changes in place to a compressed key. The write path calls it.
func (c *Cell) WriteBack() {
	if c.holdsBlock() && c.copy != nil {
		c.expand()
	}
}

// expand stores a packed value as it is, if it is compressed.
func (c *Cell) expand() {
	if c.holdsBlock() {
		c.recode(c.kind&^compressed, c.expanded())
	}
}

// recode stores the same value in other bytes, which lie outside the entry. That is no change, so it keeps the mark.
func (c *Cell) recode(k kind, stored []byte) {
	mark, peeked := c.meta&markBit, c.hash == 0
	if peeked {
		c.hash = c.NameHash()
	}
	c.reshape(k, c.Form(), c.ExpireAt(), 0, c.valueLen, len(stored))
	copy(c.stored(), stored)
	c.meta, c.copy = c.meta&^markBit|mark, nil
	mem.As[header](c.entry).meta = c.meta
	if peeked {
		c.peekName()
	}
}

// releaseBlock comes before a packed value that may be compressed is overwritten or freed.
func (c *Cell) releaseBlock() {
	if c.holdsBlock() {
		cold.Block(c.stored()).Release()
		c.copy = nil
	}
}

// noteParts says in the entry whether the key's Object has compressed parts.
func (c *Cell) noteParts(some bool) {
	if some != c.IsCompressed() {
		index := [objectIndexBytes]byte(c.stored())
		c.recode(c.kind^compressed, index[:])
	}
}

// compressible returns the key's Object and its Parts, or nil if those must be left as they are.
func (c *Cell) compressible() (Compressible, *cold.Parts) {
	o, ok := c.Object().(Compressible)
	if !ok || c.store.loanOf(o) != nil {
		return nil, nil
	}
	return o, o.Parts(c.Heap())
}

// WantsCompressing reports whether Compress has work on an existing key, which the Compressor describes.
func (c *Cell) WantsCompressing(with *cold.Compressor) bool {
	switch {
	case c.Form() == ObjectForm:
		o, parts := c.compressible()
		return parts != nil && parts.Wants(with, o.Size()+parts.SavedBytes())
	case !with.Unused || c.FieldsExpire(): // Each look at their deadlines would expand it.
		return false
	case traits[c.Type()].Addressed:
		return false
	case c.IsCompressed():
		return with.IsStale(uint8(c.Type()), c.stored())
	}
	return with.Takes(c.valueLen)
}

// Compress does a step of that work, and reports whether there is more. Like Warm, it needs the shard
// alone and makes other Cells of the key stale, but it is no change, and may be used on a peeked Cell.
func (c *Cell) Compress(with *cold.Compressor) (more bool) {
	if o, parts := c.compressible(); parts != nil {
		more = parts.Step(with, func() bool { return o.Compress(c.Heap(), with) })
		c.noteParts(parts.Any())
		return more
	}
	if c.Form() != ObjectForm {
		c.expand()
		if block := with.Compress(uint8(c.Type()), c.stored()); block != nil {
			c.recode(c.kind|compressed, block)
		}
	}
	return false
}

// Warm follows a command on a compressed key. It expands for good what that has read, with at most room bytes more.
func (c *Cell) Warm(room int) {
	if o, parts := c.compressible(); parts != nil {
		o.Warm(c.Heap(), room)
		c.noteParts(parts.Any())
	} else if c.holdsBlock() && room > 0 && c.ExpandedSize() <= room {
		c.expand()
	}
}
