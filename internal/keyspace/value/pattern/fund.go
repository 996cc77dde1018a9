package pattern

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Fund counts the Patterns of all Tables of a server as data. No eviction frees one, so it
// keeps them to a small share of that, and a name whose Pattern it refuses stays as it is.
type Fund struct {
	pool  *mem.Pool
	bytes atomic.Int64
}

const (
	// Any Table may have firstBytes, which is less than an empty database takes. So none can starve another.
	firstBytes = 16 << 10
	dataShare  = 64
)

// NewFund returns one that charges a Pool.
func NewFund(pool *mem.Pool) *Fund { return &Fund{pool: pool} }

// Bytes is what the Patterns take.
func (f *Fund) Bytes() int64 { return f.bytes.Load() }

func (f *Fund) charge(bytes int) {
	f.bytes.Add(int64(bytes))
	f.pool.Charge(bytes)
}

// pay reports whether the Table may keep a new Pattern, under a key of some bytes. It needs the learner's lock.
func (t *Table) pay(p *Pattern, keyBytes int) bool {
	const listingBytes = 64 // in the learner's map and the Table's lists
	f, bytes := t.Fund, p.size()+keyBytes+listingBytes
	if f == nil {
		return true
	}
	if t.learner.bytes+bytes > firstBytes && f.Bytes()+int64(bytes) > f.pool.Live()/dataShare {
		return false
	}
	t.learner.bytes += bytes
	f.charge(bytes)
	return true
}

// Refund is for a Table that will learn no more, and is about to go.
func (t *Table) Refund() {
	if t.Fund != nil {
		t.Fund.charge(-t.learner.bytes)
		t.learner.bytes = 0
	}
}
