package hash

import (
	"sync"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A Builder fills a missing key with many fields. While they can be packed it
// collects them on the side, where adding one neither searches nor moves the others.
type Builder struct {
	cell   *value.Cell
	packed packed
	count  int
	// Expected, if it is more than can be packed, sizes the table.
	Expected int
	expiring bool
	// seen has a bit for the hash of each collected name, which spares most a search.
	seen [128]uint64
}

var builders = sync.Pool{New: func() any { return new(Builder) }}

// NewBuilder returns a Builder for a missing key. Call Finish before using the key.
func NewBuilder(cell *value.Cell) *Builder {
	b := builders.Get().(*Builder)
	*b = Builder{cell: cell, packed: append(b.packed[:0], 0)}
	return b
}

// Add adds a field, with an expiry that is zero for none. It reports false if the name was added before.
func (b *Builder) Add(name, text []byte, expireAt int64) bool {
	if b.cell.Exists() {
		return Of(b.cell).Set(name, text, expireAt)
	}
	d := draft{text: text, expireAt: expireAt}
	d.measure()
	if b.count == maxPackedFields || !b.packed.takes(name, &d, 1+len(name)+d.size) {
		b.store()
		if b.Expected > maxPackedFields {
			enlarge(b.cell, b.Expected)
		}
		return Of(b.cell).Set(name, text, expireAt)
	}
	if b.repeats(name) {
		return false
	}
	b.packed = append(appendName(b.packed, name), make([]byte, d.size)...)
	d.write(Content(b.packed[len(b.packed)-d.size:]))
	b.count++
	b.expiring = b.expiring || expireAt != 0
	return true
}

func (b *Builder) repeats(name []byte) bool {
	hash := dict.Hash(name)
	word, bit := &b.seen[hash/64%uint64(len(b.seen))], uint64(1)<<(hash%64)
	if *word&bit == 0 {
		*word |= bit
		return false
	}
	at, _, end := b.packed.find(name)
	return at < end
}

func (b *Builder) store() {
	if b.count > 0 && !b.cell.Exists() {
		b.packed[0] = byte(min(b.count, manyFields))
		copy(b.cell.Put(value.Hash, packedForm, len(b.packed)), b.packed)
		b.cell.SetFieldsExpire(b.expiring)
	}
}

// Finish gives the key its fields, if there are any, and ends the use of b.
func (b *Builder) Finish() {
	b.store()
	b.cell = nil
	builders.Put(b)
}
