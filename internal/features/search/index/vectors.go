package index

import (
	"slices"
	"sort"

	"github.com/redstartdb/redstart/internal/features/search/nearest"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// Vectors returns the index of a VECTOR field, for use within Read. It knows documents by serial numbers, which rise and
// are never used again. It holds those of all open views at once, so a search checks what it finds with View.BySerial.
func (x *Index) Vectors(field int) *nearest.Field { return x.fields[field].vectors }

// Serials yields runs of the serial numbers of the documents, in an index that has vectors.
func (s *Set) Serials(yield func([]uint64) bool) {
	const runLen = 256
	v, room := s.view, s.view.push()
	defer v.pop()
	for part, docs := range s.parts {
		column := &v.parts[part].Numbers[serialColumn]
		for lows := range slices.Chunk(room.list(docs), runLen) {
			room.positions = segment.Gather(room.positions, &column.Column, lows)
			for i, code := range room.positions {
				room.positions[i] = uint64(column.Decode(code))
			}
			if !yield(room.positions) {
				return
			}
		}
	}
}

// BySerial returns the document with a serial number, if the view has it.
func (v *View) BySerial(serial uint64) (Doc, bool) {
	wanted := float64(serial)
	i := sort.Search(len(v.parts), func(i int) bool { return v.parts[i].Numbers[serialColumn].Most >= wanted })
	if i == len(v.parts) || v.parts[i].Numbers[serialColumn].Least > wanted {
		return 0, false
	}
	// Serials rise by at least one, so the gaps bound where one can be.
	column, last := &v.parts[i].Numbers[serialColumn], v.parts[i].Docs-1
	from, to := max(last-int(column.Most-wanted), 0), min(int(wanted-column.Least), last)
	if column.Most-column.Least == float64(last) {
		return docOf(i, uint16(from)), v.isVisible(i, uint16(from))
	}
	low := uint16(from + sort.Search(to-from, func(j int) bool { return column.At(uint16(from+j), 0) >= wanted }))
	return docOf(i, low), column.At(low, 0) == wanted && v.isVisible(i, low)
}

func (v *View) isVisible(part int, low uint16) bool {
	visible := v.visible(part)
	return visible.Len == v.parts[part].Docs || visible.Has(low)
}
