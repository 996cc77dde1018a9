package index

import (
	"sort"

	"github.com/redstartdb/redstart/internal/features/search/nearest"
)

// Vectors returns the index of a VECTOR field, for use within Read. It knows documents by serial numbers, which rise and
// are never used again. It holds those of all open views at once, so a search checks what it finds with View.BySerial.
func (x *Index) Vectors(field int) *nearest.Field { return x.fields[field].vectors }

// Serial returns the serial number of a document in an index that has vectors.
func (v *View) Serial(doc Doc) uint64 {
	return uint64(v.parts[doc.part()].Numbers[serialColumn].At(doc.low(), 0))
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
	low := uint16(from + sort.Search(to-from, func(j int) bool { return column.At(uint16(from+j), 0) >= wanted }))
	return docOf(i, low), column.At(low, 0) == wanted && v.visible(i).Has(low)
}
