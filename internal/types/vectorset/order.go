package vectorset

import (
	"bytes"
	"slices"
	"sort"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/vector"
)

// An order lists the IDs by the names of their elements, in pages that are never empty.
type order struct {
	index *vector.Index
	pages []mem.Ref
}

const pageLen = 127

type page struct {
	count uint32
	room  [pageLen]vector.ID
}

func (p *page) ids() []vector.ID { return p.room[:p.count] }

func (o *order) page(i int) *page { return mem.As[page](o.pages[i]) }

func (o *order) name(id vector.ID) []byte { return Element(o.index.Tag(id)).Name() }

// find returns the place of a name, or of the first above it, which may be the end of a page. There must be a page.
func (o *order) find(name []byte) (page, at int) {
	page = sort.Search(len(o.pages)-1, func(i int) bool { return bytes.Compare(o.name(o.page(i + 1).room[0]), name) > 0 })
	at, _ = slices.BinarySearchFunc(o.page(page).ids(), name, func(id vector.ID, name []byte) int { return bytes.Compare(o.name(id), name) })
	return page, at
}

func (o *order) addPage(heap *mem.Heap, i int, ids []vector.ID) {
	o.pages = slices.Insert(o.pages, i, heap.Alloc(mem.SizeOf[page]()))
	o.page(i).count = uint32(copy(o.page(i).room[:], ids))
}

func (o *order) dropPage(heap *mem.Heap, i int) {
	heap.Free(o.pages[i])
	o.pages = slices.Delete(o.pages, i, i+1)
}

func (o *order) insert(heap *mem.Heap, name []byte, id vector.ID) {
	if len(o.pages) == 0 {
		o.addPage(heap, 0, []vector.ID{id})
		return
	}
	i, at := o.find(name)
	p := o.page(i)
	if p.count == pageLen {
		const half = pageLen / 2
		o.addPage(heap, i+1, p.room[half:])
		if p.count = half; at > half {
			p, at = o.page(i+1), at-half
		}
	}
	copy(p.room[at+1:], p.ids()[at:])
	p.room[at] = id
	p.count++
}

func (o *order) remove(heap *mem.Heap, name []byte) {
	i, at := o.find(name)
	p := o.page(i)
	copy(p.room[at:], p.ids()[at+1:])
	if p.count--; p.count == 0 {
		o.dropPage(heap, i)
		return
	}
	for i := min(i, len(o.pages)-2); i >= 0 && o.page(i).count+o.page(i+1).count < pageLen*3/4; i-- {
		p = o.page(i)
		p.count += uint32(copy(p.room[p.count:], o.page(i+1).ids()))
		o.dropPage(heap, i+1)
	}
}

func (o *order) renumber(name []byte, id vector.ID) {
	i, at := o.find(name)
	o.page(i).room[at] = id
}

func (o *order) size() int { return len(o.pages) * mem.SizeOf[page]() }

func (o *order) cloneFrom(heap *mem.Heap, source *order) {
	for _, r := range source.pages {
		o.pages = append(o.pages, heap.Clone(r))
	}
}

// compact relocates the same part of the pages as first to end is of the whole.
func (o *order) compact(heap *mem.Heap, first, end, whole int) {
	for i := first * len(o.pages) / whole; i < end*len(o.pages)/whole; i++ {
		o.pages[i] = heap.Relocate(o.pages[i])
	}
}

func (o *order) free(heap *mem.Heap) {
	for _, r := range o.pages {
		heap.Free(r)
	}
}

// NamesFrom yields the names that are not below one, in order.
func (s *Set) NamesFrom(first []byte, yield func(name []byte) bool) {
	o := &s.order
	for i, at := o.find(first); i < len(o.pages); i, at = i+1, 0 {
		for _, id := range o.page(i).ids()[at:] {
			if !yield(o.name(id)) {
				return
			}
		}
	}
}
