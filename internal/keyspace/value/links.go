package value

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

// A Linked Object names other keys of its database, which commands on it use although they do not declare them.
// A link counts only while both ends have it, so deleting or replacing either key need not visit the other.
type Linked interface {
	// Links yields the names, which stay valid when the Object changes. It is nil if there are none.
	Links() iter.Seq[[]byte]
	// Relink gives the links to one name another, or with nil drops them. It reports whether there were any.
	Relink(heap *mem.Heap, from, to []byte) bool
}

// Links is Linked.Links for any key.
func (c *Cell) Links() iter.Seq[[]byte] {
	if linked, ok := c.Object().(Linked); ok {
		return linked.Links()
	}
	return nil
}

// NoteLinks must be called when a key's value gets its first link, or arrives with one.
func (c *Cell) NoteLinks() {
	if common := c.store.Common; common != nil {
		common.HasLinks.Store(true)
	}
}

// An Indexed Object is told of every way in which a key gains or loses it, but for the end of its whole database.
type Indexed interface {
	Enter(*Cell)
	Leave(*mem.Heap)
}

// Common is what the Stores of one database share. It goes with them when that is swapped or flushed.
type Common struct {
	// HasLinks is the whole keyspace's, and is never cleared.
	HasLinks *atomic.Bool
	// Indexes holds, by Type, whatever a type keeps about all of its values in the database.
	Indexes sync.Map

	patterns pattern.Table // of the keys' names
	hasher   func(Entry) uint64
}

// NewCommon returns that of a new database. The fund may be nil.
func NewCommon(hasLinks *atomic.Bool, fund *pattern.Fund) *Common {
	common := &Common{HasLinks: hasLinks}
	common.hasher, common.patterns.Fund = common.hashOf, fund
	return common
}

// Close follows the last write to the database.
func (common *Common) Close() { common.patterns.Refund() }

// Common is nil for a key that is in no database.
func (c *Cell) Common() *Common { return c.store.Common }
