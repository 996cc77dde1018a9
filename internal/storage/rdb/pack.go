package rdb

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// A Packing is one of the ways in which small collections are packed into one string:
//
//	zipmap    count:1, (length field, length spare:1 value padding)..., 0xff
//	ziplist   size:4 tail:4 count:2, (previous-size header payload)..., 0xff
//	intset    width:4 count:4, ascending integers
//	listpack  size:4 count:2, (header payload own-size)..., 0xff
//
// A count of 0xffff means too many to say. The sizes beside items serve
// walking backwards, which is never done here, so they are not checked.
type Packing uint8

// The packings.
const (
	Listpack Packing = iota
	Ziplist
	Intset
	Zipmap
)

const (
	listpackHeader = 6
	ziplistHeader  = 10
	intsetHeader   = 8
	packEnd        = 0xff
	uncounted      = 0xffff
)

// An item is a packed string, or an integer when text is nil.
type item struct {
	text []byte
	n    int64
}

// A Pack walks the items of a packed string. Damage makes it Bad and empties it.
type Pack struct {
	rest    []byte // without the end mark
	packing Packing
	taken   int
	width   int   // of an intset's integers
	last    int64 // an intset's previous integer
	bad     bool
	digits  []byte // of the integers that Text has returned
}

// Open starts on b and returns the number of items that it claims to hold, which is at most len(b).
func (p *Pack) Open(how Packing, b []byte) int {
	*p = Pack{packing: how, digits: p.digits[:0]}
	n := p.header(b)
	if n == uncounted && how != Intset {
		walk := *p
		for n = 0; len(walk.rest) > 0; n++ {
			walk.next()
		}
	}
	if p.bad = n < 0 || n > len(p.rest); p.bad {
		return 0
	}
	return n
}

// header returns the stored count, or -1 if b is malformed.
func (p *Pack) header(b []byte) int {
	le := binary.LittleEndian
	if p.packing == Intset {
		if len(b) < intsetHeader {
			return -1
		}
		p.width, p.rest = int(le.Uint32(b)), b[intsetHeader:]
		if p.width != 2 && p.width != 4 && p.width != 8 {
			return -1
		}
		return int(le.Uint32(b[4:]))
	}
	size := [...]int{Listpack: listpackHeader, Ziplist: ziplistHeader, Zipmap: 1}[p.packing]
	if len(b) <= size || b[len(b)-1] != packEnd {
		return -1
	}
	p.rest = b[size : len(b)-1]
	if p.packing == Zipmap {
		return uncounted
	}
	if int(le.Uint32(b)) != len(b) {
		return -1
	}
	return int(le.Uint16(b[size-2:]))
}

// Done reports whether all items were taken and all were sound.
func (p *Pack) Done() bool { return !p.bad && len(p.rest) == 0 }

// Bad reports whether damage has been found.
func (p *Pack) Bad() bool { return p.bad }

// Taken returns how many items have been read.
func (p *Pack) Taken() int { return p.taken }

// Text returns the next item as text, which is valid until Release.
func (p *Pack) Text() []byte {
	it := p.next()
	if it.text != nil {
		return it.text
	}
	return decimal(&p.digits, it.n)
}

// Release ends the life of what Text has returned.
func (p *Pack) Release() { p.digits = p.digits[:0] }

// Float returns the next item, or NaN if that is not a number.
func (p *Pack) Float() float64 {
	it := p.next()
	if it.text != nil {
		return ParseFloat(it.text)
	}
	return float64(it.n)
}

// Count returns the next item, which must count things that take at least a byte of the pack each.
func (p *Pack) Count() int {
	n := p.Int()
	if n < 0 || n > int64(len(p.rest)) {
		p.fail()
		return 0
	}
	return int(n)
}

// Fail makes the Pack Bad.
func (p *Pack) Fail() { p.fail() }

func (p *Pack) fail() item {
	p.bad, p.rest = true, nil
	return item{}
}

// take returns the next n bytes. If there are too few it fails, and returns at least one zero.
func (p *Pack) take(n int) []byte {
	if n > len(p.rest) {
		p.fail()
		return zeros[:]
	}
	b := p.rest[:n:n]
	p.rest = p.rest[n:]
	return b
}

func (p *Pack) next() item {
	p.taken++
	switch p.packing {
	case Listpack:
		return p.listpackItem()
	case Ziplist:
		return p.ziplistItem()
	case Intset:
		return p.intsetItem()
	}
	return p.zipmapItem()
}

// Int returns the next item, which must be a number.
func (p *Pack) Int() int64 {
	it := p.next()
	if it.text == nil {
		return it.n
	}
	n, err := strconv.ParseInt(string(it.text), 10, 64)
	if err != nil {
		p.fail()
	}
	return n
}

// listpackItem reads an item by its first byte: 0xxxxxxx and 110xxxxx are integers of 7 and
// 13 bits, 0xf1-0xf4 wider ones; 10xxxxxx, 1110xxxx and 0xf0 open lengths of 6, 12 and 32 bits.
func (p *Pack) listpackItem() (it item) {
	before := len(p.rest)
	switch first := p.take(1)[0]; {
	case first < 0x80:
		it.n = int64(first)
	case first < 0xc0:
		it.text = p.take(int(first & 0x3f))
	case first < 0xe0:
		it.n = (int64(first)<<8 | int64(p.take(1)[0])) << 51 >> 51
	case first < 0xf0:
		it.text = p.take(int(first&0x0f)<<8 | int(p.take(1)[0]))
	case first == 0xf0:
		it.text = p.take(int(binary.LittleEndian.Uint32(p.take(4))))
	case first < 0xf4:
		it.n = signed(p.take(int(first-0xf1) + 2))
	case first == 0xf4:
		it.n = signed(p.take(8))
	default:
		return p.fail()
	}
	// The size follows, at 7 bits a byte. Older releases pad some sizes with a leading zero.
	if back := p.take(backWidth(before - len(p.rest))); !p.bad && back[0] == 0 {
		p.take(1)
	}
	return it
}

// backWidth returns how many bytes a listpack needs to repeat an item's size.
func backWidth(size int) int { return (bits.Len(uint(size)) + 6) / 7 }

func (p *Pack) ziplistItem() item {
	if p.take(1)[0] == 0xfe {
		p.take(4)
	}
	switch first := p.take(1)[0]; {
	case first < 0x40:
		return item{text: p.take(int(first))}
	case first < 0x80:
		return item{text: p.take(int(first&0x3f)<<8 | int(p.take(1)[0]))}
	case first < 0xc0:
		return item{text: p.take(int(binary.BigEndian.Uint32(p.take(4))))}
	case first == 0xc0, first == 0xd0, first == 0xe0:
		return item{n: signed(p.take(2 << (first >> 4 & 3)))}
	case first == 0xf0:
		return item{n: signed(p.take(3))}
	case first == 0xfe:
		return item{n: signed(p.take(1))}
	case first > 0xf0 && first < 0xfe:
		return item{n: int64(first - 0xf1)}
	}
	return p.fail()
}

func (p *Pack) intsetItem() item {
	n := signed(p.take(p.width))
	if p.taken > 1 && n <= p.last {
		return p.fail()
	}
	p.last = n
	return item{n: n}
}

func (p *Pack) zipmapItem() item {
	n, spare := int(p.take(1)[0]), 0
	switch n {
	case 0xfe:
		n = int(binary.LittleEndian.Uint32(p.take(4)))
	case packEnd:
		return p.fail()
	}
	if p.taken%2 == 0 {
		spare = int(p.take(1)[0])
	}
	it := item{text: p.take(n)}
	p.take(spare)
	return it
}
