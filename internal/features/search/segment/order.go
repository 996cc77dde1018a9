package segment

import (
	"sort"

	"github.com/redstartdb/redstart/internal/base/radix"
)

// A searchable column of Numbers may also list its documents in the order of their first codes, so
// that a narrow range needs no scan. That is not worth two bytes a document where the scan is quick.

const (
	minOrderedDocs = 1024
	maxScannedCode = 255
)

// fillNumbers overwrites the cells.
func (b *Builder) fillNumbers(s *Segment, column int, from *cells) {
	n := &s.Numbers[column]
	n.fill(s, from)
	b.pause()
	if !b.format.Numbers[column].Searchable || s.Docs < minOrderedDocs || n.MaxCode <= maxScannedCode {
		return
	}
	items := b.sorter.items[:0]
	for doc, code := range from.first {
		if code != 0 {
			items = append(items, radix.Item{Key: code, Value: uint64(doc)})
		}
	}
	b.sorter.items, b.sorter.spare = items, radix.Sort(items, b.sorter.spare, b.pause)
	n.order = allocate[uint16](s, len(items))
	for i, item := range items {
		n.order[i] = uint16(item.Value)
	}
}

// Listed returns the documents whose first code is from first to last, in the order of that and then of their numbers.
// It reports false if the column has no such list.
func (n *Numbers) Listed(first, last uint64) ([]uint16, bool) {
	if n.order == nil || first > last {
		return nil, n.order != nil
	}
	rest := n.order[sort.Search(len(n.order), func(i int) bool { return n.First(n.order[i]) >= first }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return n.First(rest[i]) > last })], true
}
