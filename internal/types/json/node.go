package json

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// A node holds a string or a container that is too large for a run. A container's items lie in leaves, each
// one run, under a directory of two levels that counts them. It always has an item.
//
// An object also has a table from names to positions. Those are stable, as the last member takes the
// place of one that is removed, which is also the order that Redis shows.
type node struct {
	count int // items, or the bytes of a string
	slot  int // in the document's list
	text  mem.Ref
	pages []page
	names *nameIndex
}

type nameIndex struct {
	table.Table     // of positions plus one
	bytes       int // as last measured
}

type page struct {
	end    int // the items in this page and those before it
	leaves []leaf
}

type leaf struct {
	ref   mem.PackedRef
	tag   tag
	count uint16
	bytes uint32
	end   uint32 // the items in this leaf and those before it in its page
}

const (
	maxPageLeaves = 128
	maxLeafItems  = 32 // unless it is uniform

	// What a node and a leaf take on the Go heap, with the spare room of their slices.
	nodeBytes    = 112
	perLeafBytes = 20
	// perNameBytes is about what a member takes in the table.
	perNameBytes = 9
)

func (l *leaf) run() Value { return Value{l.ref.Get().Bytes(int(l.bytes)), l.tag} }

// A place is a leaf in a node, with the position of its first item.
type place struct{ page, leaf, first int }

func (n *node) textBytes() []byte { return n.text.Bytes(n.count) }

func (n *node) at(p place) *leaf { return &n.pages[p.page].leaves[p.leaf] }

// find returns the leaf that has an item, or the last for the position after all.
func (n *node) find(position int) (p place) {
	for last := len(n.pages) - 1; p.page < last; {
		if middle := (p.page + last) / 2; n.pages[middle].end > position {
			last = middle
		} else {
			p.page, p.first = middle+1, n.pages[middle].end
		}
	}
	leaves, before := n.pages[p.page].leaves, p.first
	for last := len(leaves) - 1; p.leaf < last; {
		middle := (p.leaf + last) / 2
		if end := before + int(leaves[middle].end); end > position {
			last = middle
		} else {
			p.leaf, p.first = middle+1, end
		}
	}
	return p
}

// advance moves to the next leaf, if there is one.
func (n *node) advance(p *place) bool {
	switch first := p.first + int(n.at(*p).count); {
	case first == n.count:
		return false
	case p.leaf+1 < len(n.pages[p.page].leaves):
		*p = place{p.page, p.leaf + 1, first}
	default:
		*p = place{p.page + 1, 0, first}
	}
	return true
}

func (n *node) leaves(yield func(*leaf) bool) {
	for _, page := range n.pages {
		for i := range page.leaves {
			if !yield(&page.leaves[i]) {
				return
			}
		}
	}
}

// replace puts leaves in the place of some of one page.
func (n *node) replace(at place, remove int, fresh []leaf) {
	if len(n.pages) == 0 {
		n.pages = make([]page, 1)
	}
	if old := n.pages[at.page].leaves[at.leaf:]; remove == 1 && len(fresh) == 1 && old[0].count == fresh[0].count {
		fresh[0].end = old[0].end
		old[0] = fresh[0]
		return
	}
	leaves := slices.Replace(n.pages[at.page].leaves, at.leaf, at.leaf+remove, fresh...)
	n.pages[at.page].leaves = leaves
	pages := (len(leaves) + maxPageLeaves - 1) / maxPageLeaves
	if pages != 1 {
		split := make([]page, pages)
		for i := range split {
			split[i].leaves = slices.Clone(leaves[i*len(leaves)/pages : (i+1)*len(leaves)/pages])
		}
		n.pages, at.leaf = slices.Replace(n.pages, at.page, at.page+1, split...), 0
	}
	n.recount(at, pages)
}

// recount brings the ends up to date from a leaf on, after a change to that many pages.
func (n *node) recount(from place, changedPages int) {
	n.count = 0
	if from.page > 0 {
		n.count = n.pages[from.page-1].end
	}
	rest := n.pages[from.page:]
	for i := range changedPages {
		leaves, end := rest[i].leaves, uint32(0)
		if from.leaf > 0 {
			end = leaves[from.leaf-1].end
		}
		for j := from.leaf; j < len(leaves); j++ {
			end += uint32(leaves[j].count)
			leaves[j].end = end
		}
		n.count += int(end)
		rest[i].end = n.count
	}
	if rest = rest[changedPages:]; len(rest) > 0 {
		shift := n.count + int(rest[0].leaves[len(rest[0].leaves)-1].end) - rest[0].end
		for i := range rest {
			rest[i].end += shift
		}
		n.count = rest[len(rest)-1].end
	}
}

// isNarrow reports whether an array has a Precision. Then all of its leaves have.
func (n *node) isNarrow() bool { return n.at(place{}).run().isNarrow() }

func (n *node) memberAt(record mem.Ref) (name []byte, member Value) {
	position := int(record - 1)
	p := n.find(position)
	return n.at(p).run().Item(position - p.first)
}

func (n *node) member(name []byte) (member Value, position int) {
	record := n.names.Find(table.Hash(name), func(record mem.Ref) bool {
		var other []byte
		other, member = n.memberAt(record)
		return string(other) == string(name)
	})
	if record == 0 {
		member = Value{}
	}
	return member, int(record) - 1
}

func recordOf(position int) mem.Ref { return mem.Ref(position + 1) }

// indexNames gives an object its table.
func (n *node) indexNames(heap *mem.Heap) {
	n.names = new(nameIndex)
	n.names.Init(func(record mem.Ref) uint64 {
		name, _ := n.memberAt(record)
		return table.Hash(name)
	})
	n.names.Reserve(heap, n.count)
	position := 0
	for l := range n.leaves {
		for it := l.run().Items(0); it.Next(); position++ {
			n.names.Insert(heap, table.Hash(it.Name), recordOf(position))
		}
	}
}

// size leaves out the nodes inside it.
func (n *node) size() int {
	size := nodeBytes
	if n.text != 0 {
		size += n.text.Size()
	}
	if n.names != nil {
		size += n.names.bytes
	}
	for l := range n.leaves {
		size += mem.RoundUp(int(l.bytes)) + perLeafBytes
	}
	return size
}

// clonePages returns a copy of the directory, which shares the leaves.
func (n *node) clonePages() []page {
	pages := slices.Clone(n.pages)
	for i := range pages {
		pages[i].leaves = slices.Clone(pages[i].leaves)
	}
	return pages
}
