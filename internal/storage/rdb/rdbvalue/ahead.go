package rdbvalue

import (
	"iter"

	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// An element is a member of a set or a field of a hash.
type element struct {
	member, data []byte
	expireAt     int64
}

const (
	// cachedElements is about the largest collection whose table stays in the cache.
	cachedElements = 1 << 15
	burstLen       = 16
	// maxBurstBytes ends a burst early, as copying long elements costs more than a cache miss.
	maxBurstBytes = 4 << 10
)

// readAhead yields the elements of v. Once there are many, it shows them to prefetch first, a burst at a time.
func readAhead(v *rdb.Value, prefetch func(members [][]byte)) iter.Seq[element] {
	return func(yield func(element) bool) {
		for range cachedElements {
			if !v.Next() || !yield(element{v.Member, v.Data, v.ExpireAt}) {
				return
			}
		}
		for b := new(burst); b.fill(v); {
			prefetch(b.members)
			for _, e := range b.elements {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// A burst holds copies of a few elements.
type burst struct {
	elements []element
	members  [][]byte
	text     []byte
}

func (b *burst) fill(v *rdb.Value) bool {
	b.elements, b.members, b.text = b.elements[:0], b.members[:0], b.text[:0]
	for len(b.elements) < burstLen && len(b.text) < maxBurstBytes && v.Next() {
		e := element{member: b.keep(v.Member), expireAt: v.ExpireAt}
		if v.Type == rdb.Hash {
			e.data = b.keep(v.Data)
		}
		b.elements, b.members = append(b.elements, e), append(b.members, e.member)
	}
	return len(b.elements) > 0
}

func (b *burst) keep(text []byte) []byte {
	b.text = append(b.text, text...)
	return b.text[len(b.text)-len(text):]
}
