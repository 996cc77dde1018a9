package pattern

import "slices"

const laneCount = 16

// Lanes say where each of 16 characters of a text comes from, for vector instructions. They are made from the pieces.
type lanes struct {
	source [laneCount]byte // a byte of the code, counted from codeAt
	// These pick what the character takes from that: a digit from either half, or the whole byte.
	low, high, whole [laneCount]byte
	// fixed is XORed in last. A lane without a digit has been spelled as '0', which it takes out again.
	fixed          [laneCount]byte
	codeAt, textAt int
}

// An origin is one lane.
type origin struct{ source, low, high, whole, fixed byte }

// layLanes covers a Pattern's text. The last lanes may overlap others, as may the two halves of the first if the text is short.
func (p *Pattern) layLanes() {
	n, origins := int(p.textBytes), p.origins()
	p.secondHalfAt = min(wordBytes, n-wordBytes)
	p.firstLanes = lanesOf(append(origins[:wordBytes:wordBytes], origins[p.secondHalfAt:][:wordBytes]...), 0)
	for at := laneCount; at < n; at += laneCount {
		from := min(at, n-laneCount)
		p.laterLanes = append(p.laterLanes, lanesOf(origins[from:][:laneCount], from))
	}
	for value := range uint64(laneCount) {
		p.characters[value] = byte(spellHex(value, p.letterGap))
	}
}

func (p *Pattern) origins() (origins []origin) {
	for _, pc := range p.pieces {
		for i := byte(0); i < wordBytes && pc.mask>>(8*i) != 0; i++ {
			o := origin{fixed: byte(pc.fixed>>(8*i)) ^ '0'}
			if pc.digitMask>>(8*i) != 0 {
				o.source, o.low, o.high = pc.codeAt+pc.codeShift/8+i/2, 0x0F*(1-i%2), 0x0F*(i%2)
			}
			origins = append(origins, o)
		}
	}
	for at := p.codeBytes - p.restBytes; at < p.codeBytes; at++ {
		origins = append(origins, origin{source: at, whole: 0xFF, fixed: '0'})
	}
	return origins
}

func (o origin) isFixed() bool { return o.low|o.high|o.whole == 0 }

func lanesOf(origins []origin, textAt int) lanes {
	l := lanes{textAt: textAt}
	if i := slices.IndexFunc(origins, func(o origin) bool { return !o.isFixed() }); i >= 0 {
		l.codeAt = int(origins[i].source)
	}
	for i, o := range origins {
		l.source[i], l.low[i], l.high[i], l.whole[i], l.fixed[i] = o.source-byte(l.codeAt), o.low, o.high, o.whole, o.fixed
	}
	return l
}
