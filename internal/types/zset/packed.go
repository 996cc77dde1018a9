package zset

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A packed set holds its elements in order:
//
//	count:1 | size of each element:1 ... | score, member ...
//
// With the sizes together, a scan steps from element to element in either
// direction without waiting for the one before. The empty set has no bytes.
type packed []byte

// The limits are those of Redis's listpacks, so OBJECT ENCODING and ZSCAN agree with it.
const (
	maxPackedLen         = 128
	maxPackedMemberBytes = 64
	packedForm           = value.Form(0)
)

func (p packed) sizes() []byte {
	if len(p) == 0 {
		return nil
	}
	return p[1 : 1+int(p[0])]
}

// offsetOf is where the element of a rank starts.
func (p packed) offsetOf(rank int) int {
	sizes := p.sizes()
	return 1 + len(sizes) + sumOf(sizes[:rank])
}

func sumOf(sizes []byte) (sum int) {
	for _, size := range sizes {
		sum += int(size)
	}
	return sum
}

func packedMember(element []byte) []byte { return element[storedScoreBytes(element[0]):] }

// find returns a member's rank and score, or a rank of -1.
func (p packed) find(member []byte) (rank int, score float64) {
	sizes := p.sizes()
	end, last := 1+len(sizes), len(member)-1
	for rank, size := range sizes {
		end += int(size)
		if last >= 0 && p[end-1] != member[last] {
			continue
		}
		if element := p[end-int(size) : end]; string(packedMember(element)) == string(member) {
			return rank, readScore(element)
		}
	}
	return -1, 0
}

// countWhile counts the elements from the start that satisfy a condition, which must hold for a prefix.
func (p packed) countWhile(holds func(element []byte) bool) int {
	sizes := p.sizes()
	low, high, start := 0, len(sizes), 1+len(sizes)
	for low < high {
		middle := (low + high) / 2
		at := start + sumOf(sizes[low:middle])
		if end := at + int(sizes[middle]); holds(p[at:end]) {
			low, start = middle+1, end
		} else {
			high = middle
		}
	}
	return low
}

// rankFor counts the elements that go before this one.
func (p packed) rankFor(member []byte, score float64) int {
	return p.countWhile(func(element []byte) bool {
		other := readScore(element)
		return other < score || other == score && bytes.Compare(packedMember(element), member) < 0
	})
}

func (p packed) walk(span Span, reverse bool, visit Visitor) {
	sizes := p.sizes()[span.From:span.To]
	if reverse {
		for i, end := len(sizes)-1, p.offsetOf(span.To); i >= 0; i-- {
			element := p[end-int(sizes[i]) : end]
			end -= len(element)
			if !visit(packedMember(element), readScore(element)) {
				return
			}
		}
		return
	}
	at := p.offsetOf(span.From)
	for _, size := range sizes {
		element := p[at : at+int(size)]
		at += len(element)
		if !visit(packedMember(element), readScore(element)) {
			return
		}
	}
}

// packedBytes is the size of an element. Like a listpack, a packed set has no negative zero.
func packedBytes(member []byte, score float64) int {
	return scoreBytes(withoutNegativeZero(score)) + len(member)
}

// put writes the element of a rank, which starts at an offset, and returns where it ends.
func (p packed) put(rank, at int, member []byte, score float64) (end int) {
	end = at + packedBytes(member, score)
	p[1+rank] = byte(end - at)
	putScore(p[at:end-len(member)], withoutNegativeZero(score))
	copy(p[end-len(member):], member)
	return end
}

func insertPacked(cell *value.Cell, member []byte, score float64) {
	if !cell.Exists() || len(cell.Packed()) == 0 {
		p := packed(cell.Put(value.ZSet, packedForm, 2+packedBytes(member, score)))
		p[0] = 1
		p.put(0, 2, member, score)
		return
	}
	p := packed(cell.Packed())
	rank := p.rankFor(member, score)
	at := p.offsetOf(rank)
	p = cell.Splice(at, 0, 1+packedBytes(member, score))
	copy(p[2+rank:], p[1+rank:at])
	p[0]++
	p.put(rank, at+1, member, score)
}

// rescorePacked moves the member at a rank to the place of its new score.
func rescorePacked(cell *value.Cell, rank int, member []byte, score float64) {
	p := packed(cell.Packed())
	sizes, size := p.sizes(), packedBytes(member, score)
	to, at := p.rankFor(member, score), p.offsetOf(rank)
	if int(sizes[rank]) != size {
		p = cell.Splice(at, int(sizes[rank]), size)
		sizes = p.sizes()
	}
	if to > rank {
		to--
		passed := sumOf(sizes[rank+1 : to+1])
		copy(p[at:], p[at+size:at+size+passed])
		copy(sizes[rank:], sizes[rank+1:to+1])
		at += passed
	} else {
		passed := sumOf(sizes[to:rank])
		at -= passed
		copy(p[at+size:], p[at:at+passed])
		copy(sizes[to+1:], sizes[to:rank])
	}
	p.put(to, at, member, score)
}

func removePacked(cell *value.Cell, span Span) {
	p := packed(cell.Packed())
	if span.Len() == len(p.sizes()) {
		cell.Splice(0, len(p), 0)
		return
	}
	at, removed := p.offsetOf(span.From), sumOf(p.sizes()[span.From:span.To])
	copy(p[1+span.From:], p[1+span.To:at])
	p[0] -= byte(span.Len())
	cell.Splice(at-span.Len(), span.Len()+removed, 0)
}
