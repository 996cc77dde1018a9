package lz

import "math/bits"

// A meaning is what a symbol stands for, in the form that the decoder uses. Its layout depends on the alphabet.
type meaning uint32

// An item is something to be written: as the symbol for its exact meaning if there is one, or else as a fixed symbol with extra bits.
type item struct {
	exact meaning
	fixed int
	extra uint32
}

// Literals mean, from the lowest byte up: the first byte, the second, and how many there are.
const noLiteral = 256

func pairOf(first, second byte) meaning { return meaning(first) | meaning(second)<<8 | 2<<16 }

func literalSymbols() []symbol {
	symbols := make([]symbol, noLiteral+1)
	for b := range noLiteral {
		symbols[b].meaning = meaning(b) | 1<<16
	}
	return symbols
}

// Lengths mean, from the lowest byte up: the least number of literals, the least length of the match, and the extra bits of each.
const (
	minMatch = 4
	// A range has the lengths with one number of bits. The last has all.
	lengthRanges, firstMatchRange = 10, 3
	matchRanges                   = lengthRanges - firstMatchRange
)

func lengthRange(number int) (least, extraBits int) {
	switch number {
	case 0:
		return 0, 0
	case lengthRanges - 1:
		return 0, 16
	}
	return 1 << (number - 1), number - 1
}

func lengthSymbols() (symbols []symbol) {
	for l := range lengthRanges {
		for m := firstMatchRange; m < lengthRanges; m++ {
			literals, literalBits := lengthRange(l)
			match, matchBits := lengthRange(m)
			symbols = append(symbols, symbol{
				meaning:   meaning(literals | match<<8 | literalBits<<16 | matchBits<<24),
				extraBits: uint8(literalBits + matchBits),
			})
		}
	}
	return symbols
}

func lengthsItem(literals, match int) item {
	l, m := min(bits.Len(uint(literals)), lengthRanges-1), min(bits.Len(uint(match)), lengthRanges-1)
	leastLiterals, _ := lengthRange(l)
	leastMatch, matchBits := lengthRange(m)
	it := item{fixed: l*matchRanges + m - firstMatchRange, extra: uint32((literals-leastLiterals)<<matchBits | (match - leastMatch))}
	if literals|match <= 0xff {
		it.exact = meaning(literals | match<<8)
	}
	return it
}

// A source is a place in the content, or if it is negative a distance back in the text.
// Sources mean: the extra bits in the lowest byte, and above that the least source.
const (
	// goOn is the source at the same distance as the last, or as far on in the content as the text has got since.
	goOn = 1 << 20

	// There are two ranges of distances for each number of bits, but the first stands for goOn.
	distanceRanges = 32
	placeBits      = 9
)

func sourceMeaning(least, extraBits int) meaning { return meaning(least<<8 | extraBits) }

func sourceSymbols(contentBytes int) []symbol {
	symbols := []symbol{{meaning: sourceMeaning(goOn, 0)}}
	add := func(least, extraBits int) {
		symbols = append(symbols, symbol{meaning: sourceMeaning(least, extraBits), extraBits: uint8(extraBits)})
	}
	for number := 1; number < distanceRanges; number++ {
		extraBits := max(number/2-1, 0)
		add(1-(number-2*extraBits+1)<<extraBits, extraBits)
	}
	for place := 0; place < contentBytes; place += 1 << placeBits {
		add(place, placeBits)
	}
	return symbols
}

func sourceItem(source int) item {
	switch {
	case source == goOn:
		return item{}
	case source >= 0:
		// No exact meaning is zero, which stands for none. So the first place can have no symbol of its own.
		return item{sourceMeaning(source, 0), distanceRanges + source>>placeBits, uint32(source & (1<<placeBits - 1))}
	}
	distance := -source
	extraBits := max(bits.Len(uint(distance))-2, 0)
	return item{sourceMeaning(source, 0), 2*extraBits + distance>>extraBits, uint32(^distance & (1<<extraBits - 1))}
}
