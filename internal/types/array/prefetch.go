package array

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// The links of a lookup. Those that an array does not have are skipped.
const (
	nodeStage = iota
	columnsStage
	payloadStage
	longStage
)

const (
	// maxPrefetchBytes keeps a window of ranges from pushing each other out of the cache.
	maxPrefetchBytes = 2 << 10
	// Loading a leaf of up to smallLeafBytes, or searching a directory of up to fewLeaves, costs less than another stage.
	smallLeafBytes = 1 << 10
	fewLeaves      = 128
)

// WholeLeaf, as the number of elements to prefetch, asks for all that a deletion would move.
const WholeLeaf = 0

// Prefetch asks for the next link towards the n elements from an index on, and reports whether
// there is another. It keeps its stage in the Hint's Word.
func (a Array) Prefetch(index, n uint64, hint *value.Hint) (again bool) {
	var p packed
	t, stage := a.open(&p), hint.Word
	if t != nil {
		if t.count == 0 {
			return false
		}
		if stage == nodeStage && t.leaves > fewLeaves {
			page := &t.pages[t.findPage(index)]
			hint.Want(mem.BytesOf(&page.nodes()[page.guess(index)]))
			hint.Word = columnsStage
			return true
		}
		p.leaf = t.at(t.find(index)).leaf()
	}
	columns := p.shapesAt() + p.len()*p.shapeBytes()
	if n == WholeLeaf || columns > 0 && len(p.data) <= smallLeafBytes && !p.hasLong {
		mem.PrefetchBytes(p.data[:min(len(p.data), maxPrefetchBytes)])
		return false
	}
	if stage <= columnsStage && columns > 0 {
		mem.PrefetchBytes(p.data[:columns])
		hint.Word = payloadStage
		return true
	}
	i, found := p.search(index)
	switch {
	case n > 1:
		payloads := p.data[p.offset(i):p.offset(i+int(min(n, uint64(p.len()-i))))]
		mem.PrefetchBytes(payloads[:min(len(payloads), maxPrefetchBytes)])
	case !found:
		hint.Want(p.data[max(p.offset(i)-1, 0):])
	case stage == longStage:
		if e := p.elementAt(i); e.isLong() {
			e.longRef().PrefetchRange(min(e.longLen(), 4*mem.LineBytes))
		}
	default:
		e := p.elementAt(i)
		hint.Want(e.payload)
		hint.Word = longStage
		return e.isLong()
	}
	return false
}
