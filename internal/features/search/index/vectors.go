package index

import (
	"sort"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/schema"
)

// A VectorField indexes the vectors of one field. It knows documents by serial numbers, which rise and
// are never used again. It holds those of all open views at once, so a search checks what it finds with View.BySerial.
type VectorField interface {
	// Parse checks a hash's blob, or if that is nil the numbers of a JSON array, and appends what Add will get.
	Parse(dst, blob []byte, numbers []float64) ([]byte, error)
	// Add is called on many goroutines at once and beside searches, once for each of a document's vectors.
	// No two keys have the same key at one time, and a document that replaces another has that one's.
	Add(serial, key uint64, vector []byte)
	// Remove comes once no view can see a document, which may have had no vector.
	Remove(serial uint64)
	Size() int
	Free()
}

// NewVectorField makes the index of a VECTOR field. While it is nil, those are ignored.
var NewVectorField func(f *schema.Field, pool *mem.Pool) VectorField

// Vectors returns the index of a VECTOR field. Use it only within Read.
func (x *Index) Vectors(field int) VectorField { return x.fields[field].vectors }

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
