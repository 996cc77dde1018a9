package str

import (
	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/mem"
)

// Once a large string has been counted, it has a tally for each block of its capacity: one more than the
// number of set bits, or zero if that is not known. Counting a block records its tally and SETBIT keeps it right;
// other writes only forget it. So strings that are not bitmaps pay nothing, and no block is counted twice unchanged.
type tally uint16

func (l *large) tallies() []tally {
	if l.counts == 0 {
		return nil
	}
	return mem.Slice[tally](l.counts, blocksFor(l.capacity))
}

func (l *large) forgetCounts(from, to int) {
	if l.counts != 0 {
		clear(l.tallies()[from/blockBytes : blocksFor(to)])
	}
}

func (l *large) bitFlipped(at int, set bool) {
	if l.counts == 0 {
		return
	}
	switch t := &l.tallies()[at/blockBytes]; {
	case *t == 0:
	case set:
		*t++
	default:
		*t--
	}
}

func (l *large) countBits(heap *mem.Heap, from, to int) int {
	if l.isCold() {
		return bitvec.CountRange(l.span(from/8, (to+7)/8), from%8, to-from+from%8)
	}
	text := l.bytes()
	if to-from < blockBits/2 {
		return bitvec.CountRange(text, from, to)
	}
	if l.counts == 0 {
		l.counts = heap.AllocZeroed(blocksFor(l.capacity) * tallyBytes)
	}
	// Each end goes to the nearest edge of a block, and the bits on the way are added or taken off.
	first, end := (from+blockBits/2)/blockBits, (to+blockBits/2)/blockBits
	if to == 8*len(text) {
		end = blocksFor(len(text))
	}
	between := func(a, b int) int {
		a, b = min(a, 8*len(text)), min(b, 8*len(text))
		return bitvec.CountRange(text, a, b) - bitvec.CountRange(text, b, a)
	}
	return between(from, first*blockBits) + l.countBlocks(first, end) + between(end*blockBits, to)
}

func (l *large) countBlocks(first, end int) int {
	tallies := l.tallies()[first:end]
	sum, known := sumTallies(tallies)
	if known {
		return sum - len(tallies)
	}
	text := l.bytes()
	for i, t := range tallies {
		if t == 0 {
			at := (first + i) * blockBytes
			tallies[i] = tally(bitvec.Count(text[at:min(at+blockBytes, len(text))]) + 1)
			sum += int(tallies[i])
		}
	}
	return sum - len(tallies)
}

// sumTallies adds four at a time, and reports whether none is zero.
func sumTallies(tallies []tally) (sum int, known bool) {
	const (
		ones, highs = 0x0001_0001_0001_0001, 0x8000_8000_8000_8000
		evenLanes   = 0x0000_ffff_0000_ffff
		mostWords   = 1 << 14 // that the halves of a word can sum
	)
	var zeros uint64
	for len(tallies) >= 4 {
		var halves uint64
		n := min(len(tallies)&^3, 4*mostWords)
		for i := 0; i < n; i += 4 {
			four := (*[4]tally)(tallies[i:])
			word := uint64(four[0]) | uint64(four[1])<<16 | uint64(four[2])<<32 | uint64(four[3])<<48
			halves += word&evenLanes + word>>16&evenLanes
			zeros |= (word - ones) &^ word
		}
		sum, tallies = sum+int(uint32(halves))+int(halves>>32), tallies[n:]
	}
	for _, t := range tallies {
		sum, zeros = sum+int(t), zeros|(uint64(t)-1)&^uint64(t)
	}
	return sum, zeros&highs == 0
}
