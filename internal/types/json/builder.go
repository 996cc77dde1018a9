package json

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// ErrNoMemory says that an Allowance has refused.
var ErrNoMemory = errors.New("json: out of memory")

// A Builder makes values on the Go heap. They last until it is reset. The zero Builder is ready.
type Builder struct {
	// Allowance is asked before the Builder grows large. Once it has refused, what is built is useless.
	Allowance *sysmem.Allowance

	buf      []byte
	hashes   []uint64 // of the names in the objects that are open
	oversize int      // counts the values that are
	spare    []byte
	seen     []uint64
}

// Reset ends the life of the values.
func (b *Builder) Reset() { b.buf, b.hashes = b.buf[:0], b.hashes[:0] }

// Size is the memory that the Builder holds.
func (b *Builder) Size() int { return cap(b.buf) + cap(b.spare) + 8*(cap(b.hashes)+cap(b.seen)) }

// itemRoom is enough for what an item has beside its texts.
const itemRoom = 32

// room makes room for an item with a text of n bytes, and reports false if that is refused.
func (b *Builder) room(n int) bool { return sysmem.Grow(b.Allowance, &b.buf, n+itemRoom) }

// A Container is an array or object that a Builder has begun.
type Container struct {
	start, firstHash, oversize int
	tag                        tag
}

const shortHeaderBytes = 2

// Begin starts an Array or an Object.
func (b *Builder) Begin(kind Kind) Container {
	c := Container{len(b.buf), len(b.hashes), b.oversize, tagArray}
	if kind == Object {
		c.tag = tagObject
	}
	b.buf = append(b.buf, byte(c.tag), 0, 0)
	return c
}

// Name starts a member, and reports whether there was room.
func (b *Builder) Name(name []byte) bool { return b.name(name, isPlain(name)) }

func (b *Builder) name(name []byte, plain bool) bool {
	if !b.room(len(name)) || !sysmem.Grow(b.Allowance, &b.hashes, 1) {
		return false
	}
	hash := table.Hash(name)
	b.hashes = append(b.hashes, hash)
	b.buf = appendName(b.buf, name, hash, plain)
	return true
}

// Add adds a copy of a value, and reports whether there was room. A copy of a part of a stored
// document is only fit for reading, and for no longer than the document stays as it is.
func (b *Builder) Add(v Value) bool {
	if !b.room(len(v.b)) {
		return false
	}
	if v.isOversize() {
		b.oversize++
	}
	b.buf = appendValue(b.buf, v)
	return true
}

// End closes the innermost container, which has count items. Of members with one name, the first keeps
// its place and the last its value. The result lasts only until the container around it ends.
func (b *Builder) End(c Container, count int) Value { return b.end(c, count, 0) }

// end takes the Precision that an array's numbers have been rounded to, if they have.
func (b *Builder) end(c Container, count int, rounded Precision) Value {
	start := c.start + shortHeaderBytes
	b.buf[start] = byte(min(count, manyItems))
	if c.tag == tagObject {
		if count > 1 && b.mayRepeat(b.hashes[c.firstHash:]) {
			count = b.dropRepeated(start, count)
		}
		b.hashes = b.hashes[:c.firstHash]
	} else {
		run, elements := Value{b.buf[start:], tagArray}, tag(rounded)
		if !elements.isNarrow() {
			elements = uniformTag(run, count)
		}
		b.spare = b.spare[:0]
		if elements != tagNone && count > 0 && sysmem.Grow(b.Allowance, &b.spare, count*elements.width()+itemRoom) {
			b.spare, _ = appendPayloads(append(b.spare, byte(elements)), run, elements)
			b.buf, c.tag, count = append(b.buf[:start], b.spare...), tagUniform, 0
		}
	}
	length := len(b.buf) - start
	if length > maxRunBytes || count > maxRunItems || b.oversize != c.oversize {
		c.tag |= oversizeBit
		b.oversize++
	}
	if length < manyItems && c.tag&oversizeBit == 0 {
		b.buf[c.start], b.buf[c.start+1] = byte(c.tag), byte(length)
	} else {
		var header [maxHeaderBytes]byte
		b.buf = slices.Replace(b.buf, c.start, start, appendHeader(header[:0], c.tag, length)...)
	}
	return Value{b.buf[len(b.buf)-length:], tag(b.buf[c.start])}
}

// mayRepeat reports whether two of the hashes are equal.
func (b *Builder) mayRepeat(hashes []uint64) bool {
	const few = 16
	if len(hashes) <= few {
		for i, hash := range hashes {
			if slices.Contains(hashes[:i], hash) {
				return true
			}
		}
		return false
	}
	size := 1 << bits.Len(uint(len(hashes)+len(hashes)/2))
	if b.seen = b.seen[:0]; !sysmem.GrowTo(b.Allowance, &b.seen, size) {
		return false
	}
	seen := b.seen[:size]
	clear(seen)
	for _, hash := range hashes {
		i := int(hash>>24) & (size - 1)
		for ; seen[i] != 0; i = (i + 1) & (size - 1) {
			if seen[i] == hash|1 {
				return true
			}
		}
		seen[i] = hash | 1
	}
	return false
}

// dropRepeated rewrites the run of an object that ends the buffer, and returns its new count.
func (b *Builder) dropRepeated(start, count int) int {
	const bytesPerName = 128
	if !b.Allowance.Take(len(b.buf) - start + count*bytesPerName) {
		return count
	}
	old := Value{slices.Clone(b.buf[start:]), tagObject}
	last := make(map[string]Value, count)
	for it := old.Items(0); it.Next(); {
		last[mem.String(it.Name)] = it.Value
	}
	count = len(last)
	b.buf = append(b.buf[:start], byte(min(count, manyItems)))
	for it := old.Items(0); it.Next(); {
		if v, first := last[mem.String(it.Name)]; first {
			b.buf = appendValue(appendName(b.buf, it.Name, table.Hash(it.Name), isPlain(it.Name)), v)
			delete(last, mem.String(it.Name))
		}
	}
	return count
}

// since returns the value that starts at an offset.
func (b *Builder) since(start int) Value {
	v, _ := valueAt(b.buf, start)
	return v
}
