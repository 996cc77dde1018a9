package stream

import (
	"cmp"
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
)

// An ID identifies an entry and gives its place in the stream.
type ID struct{ Ms, Seq uint64 }

// MaxID is the greatest ID. The least is the zero ID, which no entry has.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// MaxIDLen is the room that ID.Append needs in order not to allocate.
const MaxIDLen = 2*number.MaxIntLen + 1

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool { return id.Ms < other.Ms || id.Ms == other.Ms && id.Seq < other.Seq }

// Compare orders IDs as cmp.Compare orders numbers.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// IsZero reports whether id is 0-0.
func (id ID) IsZero() bool { return id == ID{} }

// Next returns the following ID, and false if there is none.
func (id ID) Next() (ID, bool) {
	if id.Seq++; id.Seq == 0 {
		id.Ms++
	}
	return id, !id.IsZero()
}

// Prev returns the preceding ID, and false if there is none.
func (id ID) Prev() (ID, bool) {
	if id.Seq--; id.Seq == math.MaxUint64 {
		id.Ms--
	}
	return id, id != MaxID
}

// Append appends the ID as text.
func (id ID) Append(dst []byte) []byte {
	return number.AppendUint(append(number.AppendUint(dst, id.Ms), '-'), id.Seq)
}

func (id ID) String() string { return string(id.Append(nil)) }
