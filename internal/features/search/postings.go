package search

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
)

// postings are the documents of a block that have each tag of a field. They lag
// behind the column by the notes, or if stale, by anything.
type postings struct {
	byTag map[*tag]roaring.Block // none is empty
	notes []note
	stale bool
}

// A note says that a document's code has changed, and from what.
type note struct {
	low uint16
	old uint32
}

func (p *postings) lagging() bool { return p.stale || len(p.notes) > 0 }

func (c *fieldColumn) setPhrase(heap *mem.Heap, low uint16, code uint32) (replaced bool) {
	old := uint32(c.At(low))
	if old == code {
		return false
	}
	c.set(heap, low, uint64(code))
	// Applying a note costs about as much as rebuilding for this many documents, or for one tag.
	const noteCost = 64
	if p := &c.postings; len(p.notes) > c.len/noteCost+len(p.byTag) {
		p.dropNotes(heap)
		p.stale = true
	} else if !p.stale {
		p.notes = append(p.notes, note{low, old})
		heap.Charge(mem.SizeOf[note]())
	}
	return old != 0
}

func (p *postings) dropNotes(heap *mem.Heap) {
	heap.Charge(-len(p.notes) * mem.SizeOf[note]())
	p.notes = nil
}

// settle brings the postings up to date. It needs the gate exclusively.
func (c *fieldColumn) settle(heap *mem.Heap, d *dictionary) {
	p := &c.postings
	if p.stale {
		c.rebuild(heap, d)
	}
	// A document may have several notes, so all leave their old tags before any joins its new ones.
	for _, n := range p.notes {
		p.edit(heap, d.byCode[n.old], n.low, false)
	}
	for _, n := range p.notes {
		p.edit(heap, d.byCode[c.At(n.low)], n.low, true)
	}
	p.dropNotes(heap)
}

func (p *postings) edit(heap *mem.Heap, text *phrase, low uint16, add bool) {
	for _, t := range text.tags {
		docs := p.byTag[t]
		if add {
			docs.Add(heap, low)
		} else {
			docs.Remove(heap, low)
		}
		p.store(heap, t, docs)
	}
}

func (p *postings) store(heap *mem.Heap, t *tag, docs roaring.Block) {
	before := len(p.byTag)
	switch {
	case docs.Len() == 0:
		delete(p.byTag, t)
	case p.byTag == nil:
		p.byTag = map[*tag]roaring.Block{t: docs}
	default:
		p.byTag[t] = docs
	}
	heap.Charge((len(p.byTag) - before) * mapEntryBytes)
}

// rebuild is a counting sort of the documents by tag.
func (c *fieldColumn) rebuild(heap *mem.Heap, d *dictionary) {
	var tags []*tag
	for i := range c.len {
		for _, t := range d.byCode[c.At(uint16(i))].tags {
			if t.count++; t.count == 1 {
				tags = append(tags, t)
			}
		}
	}
	var start uint32
	for _, t := range tags {
		t.count, start = start, start+t.count
	}
	lows := make([]uint16, start)
	for i := range c.len {
		for _, t := range d.byCode[c.At(uint16(i))].tags {
			lows[t.count] = uint16(i)
			t.count++
		}
	}
	c.postings.free(heap)
	start = 0
	for _, t := range tags {
		var docs roaring.Block
		docs.Fill(heap, roaring.View{Len: int(t.count - start), Lows: lows[start:t.count]})
		c.postings.store(heap, t, docs)
		start, t.count = t.count, 0
	}
}

func (p *postings) size() int {
	bytes := len(p.byTag)*mapEntryBytes + len(p.notes)*mem.SizeOf[note]()
	for _, docs := range p.byTag {
		bytes += docs.Size()
	}
	return bytes
}

func (p *postings) free(heap *mem.Heap) {
	for _, docs := range p.byTag {
		docs.Free(heap)
	}
	heap.Charge(-len(p.byTag) * mapEntryBytes)
	p.dropNotes(heap)
	*p = postings{}
}
