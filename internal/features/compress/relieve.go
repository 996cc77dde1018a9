package compress

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	// A look takes in about this many keys, in at most this many shards.
	keysPerLook, shardsPerLook = 64, 16
	// Of the keys that have been used within recentSeconds, as many as one in sparedShare of all keys are left as they are.
	recentSeconds, sparedShare = 2, 16
	// maxSkips is how many calls at most return at once, after looks that were in vain.
	maxSkips = 255
	// maxWholeBytes bounds a value that gains nothing until all of it is compressed, as a client is waiting.
	maxWholeBytes = 256 << 10
)

// Relieve compresses a few values in place of an eviction, and reports whether that has freed memory. It is for a Guard.
func (p *Policy) Relieve(c *engine.Call) bool {
	if p.skips.Load() > 0 {
		p.skips.Add(-1)
		return false
	}
	if c.Settings.ValueCompression == off || !p.canRelieve() {
		p.skips.Store(maxSkips)
		return false
	}
	l := look{call: c, with: p.compressor(c, cold.Pressed)}
	defer p.compressors.Put(l.with)
	first := keyspace.ShardID(rand.Uint32())
	for i := keyspace.ShardID(0); i < shardsPerLook && l.seen < keysPerLook && !l.with.Spent(); i++ {
		c.TryVisit(first+i, func() { l.inShard(first + i) })
	}
	if l.freedBytes > 0 {
		p.nextSkips.Store(0)
		return true
	}
	skips := p.nextSkips.Load()
	p.skips.Store(skips)
	p.nextSkips.Store(min(2*skips+1, maxSkips))
	return false
}

// canRelieve reports whether writes have room beside compression, which takes new pages before the old ones
// are empty, and samples and encoders besides. Only under a large limit do the budget's own margins cover those.
func (p *Policy) canRelieve() bool {
	const workingBytes = 24 << 20
	budget := p.engine.Memory
	return budget.Room(sysmem.Data) >= max(workingBytes-budget.Last().Limit/16, 0)
}

// A look compresses what it finds at a random place among the keys.
type look struct {
	call                     *engine.Call
	with                     *cold.Compressor
	seen, spared, freedBytes int
}

func (l *look) inShard(id keyspace.ShardID) {
	space := l.call.Engine.Keyspace
	for _, db := range space.Used() {
		part := l.call.Part(db, id)
		if part == nil {
			continue
		}
		n, cursor := min(part.Len(), keysPerLook), keyspace.Cursor(rand.Uint64N(uint64(keyspace.EndCursor)))
		l.seen += n
		for left := n; left > 0 && !l.with.Spent(); cursor %= keyspace.EndCursor {
			left -= part.Walk(&cursor, left, l.compress)
		}
	}
	space.Shard(id).Heap.Settle()
}

func (l *look) compress(cell *value.Cell) {
	with := l.with
	with.Idle = l.call.Access().LeastIdleOf(cell.Access())
	if with.Spent() || !cell.WantsCompressing(with) {
		return
	}
	if with.Idle < recentSeconds && (l.spared+1)*sparedShare <= l.seen {
		l.spared++
		return
	}
	before := cell.Size()
	_, whole := cell.Object().(value.Flat)
	if whole && before > maxWholeBytes {
		return
	}
	work := with.WorkBytes
	for cell.Compress(with) && whole {
		work, with.WorkBytes = work+with.WorkBytes, 0
	}
	with.WorkBytes = max(with.WorkBytes, work)
	l.freedBytes += before - cell.Size()
}
