package list

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// An item has a tag at each end, so that it can be read from either:
//
//	0-125      the length of a short text   tag | text | tag
//	126        a medium text                tag | length:2 | text | length:2 | tag
//	127        a long text                  tag | length:8 | text | length:8 | tag
//	1wwwvvvv   an integer                   tag | w bytes | tag
//
// An integer is zigzag-coded. Its lowest four bits are in the first tag, the next
// four in the last, and the rest between them. Numbers are little-endian.
const (
	mediumTag = 126
	longTag   = 127
	intTag    = 0x80

	mediumFraming = 1 + 2
	longFraming   = 1 + 8
)

// An item is a string that is ready to be encoded or compared.
type item struct {
	text   []byte
	zigzag uint64
	isInt  bool
	size   int
	// waits means that it goes behind others, and so will not be read soon.
	waits bool
}

func itemOf(text []byte) item {
	if n, ok := number.ParseInt(text); ok {
		zigzag := uint64(n<<1 ^ n>>63)
		return item{zigzag: zigzag, isInt: true, size: 2 + (bits.Len64(zigzag>>8)+7)/8}
	}
	return item{text: text, size: len(text) + 2*framingOf(len(text))}
}

// framingOf is the bytes at each end of a text of n bytes.
func framingOf(n int) int {
	switch {
	case n < mediumTag:
		return 1
	case n <= math.MaxUint16:
		return mediumFraming
	}
	return longFraming
}

// encode fills dst, which has the item's size.
func (it *item) encode(dst []byte) {
	last, n := len(dst)-1, len(it.text)
	if it.isInt {
		tag := intTag | byte(last-1)<<4
		dst[0], dst[last] = tag|byte(it.zigzag)&15, tag|byte(it.zigzag)>>4
		for i := 1; i < last; i++ {
			dst[i] = byte(it.zigzag >> (8 * i))
		}
		return
	}
	framing := framingOf(n)
	if n >= bulk.ColdBytes && it.waits {
		bulk.Store(dst[framing:], it.text)
	} else {
		copy(dst[framing:], it.text)
	}
	switch framing {
	case mediumFraming:
		dst[0] = mediumTag
		binary.LittleEndian.PutUint16(dst[1:], uint16(n))
		binary.LittleEndian.PutUint16(dst[last-2:], uint16(n))
	case longFraming:
		dst[0] = longTag
		binary.LittleEndian.PutUint64(dst[1:], uint64(n))
		binary.LittleEndian.PutUint64(dst[last-8:], uint64(n))
	default:
		dst[0] = byte(n)
	}
	dst[last] = dst[0]
}

// is reports whether encoded is this item.
func (it *item) is(encoded []byte) bool {
	if len(encoded) != it.size || encoded[0] >= intTag != it.isInt {
		return false
	}
	if it.isInt {
		return zigzagOf(encoded) == it.zigzag
	}
	return string(textOf(encoded)) == string(it.text)
}

// search counts the items of a run, and their bytes, that come from an end before the first that is this one.
func (it *item) search(run []byte, from End) (count, bytes int, found bool) {
	// Each size waits for the one before, so short texts are passed without a call. They often differ only in their last byte.
	first, step, lastAt, last := 0, from.step(), len(it.text), byte(0)
	if from == Right {
		first, lastAt = len(run)-1, -1
	}
	if len(it.text) > 0 {
		last = it.text[len(it.text)-1]
	}
	for at := first; uint(at) < uint(len(run)); count++ {
		if n := int(run[at]); n < mediumTag && (n != len(it.text) || n > 0 && run[at+lastAt] != last) {
			at += (n + 2) * step
			continue
		}
		bytes = (at - first) * step
		encoded, _ := take(shortened(run, from, bytes), from)
		if it.is(encoded) {
			return count, bytes, true
		}
		at += len(encoded) * step
	}
	return count, len(run), false
}

// shortened returns a run less some bytes at an end.
func shortened(run []byte, end End, bytes int) []byte {
	if end == Left {
		return run[bytes:]
	}
	return run[:len(run)-bytes]
}

func zigzagOf(encoded []byte) uint64 {
	last := len(encoded) - 1
	zigzag := uint64(encoded[0]&15 | encoded[last]<<4)
	for i := 1; i < last; i++ {
		zigzag |= uint64(encoded[i]) << (8 * i & 63)
	}
	return zigzag
}

func textOf(encoded []byte) []byte {
	framing := 1
	switch encoded[0] {
	case mediumTag:
		framing = mediumFraming
	case longTag:
		framing = longFraming
	}
	return encoded[framing : len(encoded)-framing]
}

func decode(encoded []byte) value.Element {
	if encoded[0] < intTag {
		return value.Element{Text: textOf(encoded)}
	}
	zigzag := zigzagOf(encoded)
	return value.IntElement(int64(zigzag>>1) ^ -int64(zigzag&1))
}

// firstSize is the size of the first item in run.
func firstSize(run []byte) int {
	switch tag := run[0]; {
	case tag < mediumTag:
		return 2 + int(tag)
	case tag >= intTag:
		return 2 + int(tag>>4&7)
	case tag == mediumTag:
		return 2*mediumFraming + int(binary.LittleEndian.Uint16(run[1:]))
	}
	return 2*longFraming + int(binary.LittleEndian.Uint64(run[1:]))
}

// lastSize is the size of the last item in run.
func lastSize(run []byte) int {
	switch run[len(run)-1] {
	case mediumTag:
		return 2*mediumFraming + int(binary.LittleEndian.Uint16(run[len(run)-mediumFraming:]))
	case longTag:
		return 2*longFraming + int(binary.LittleEndian.Uint64(run[len(run)-longFraming:]))
	}
	return firstSize(run[len(run)-1:])
}

// take splits the item at one end off a run.
func take(run []byte, end End) (encoded, rest []byte) {
	if end == Left {
		n := firstSize(run)
		return run[:n], run[n:]
	}
	n := len(run) - lastSize(run)
	return run[n:], run[:n]
}
