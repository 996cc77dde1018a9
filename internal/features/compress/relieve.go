package compress

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	// A look takes in a key for every bytesPerKey of the mean value, as large values repay a longer search, but within bounds.
	bytesPerKey, minKeysPerLook, maxKeysPerLook = 8, 64, 512
	// keysPerShard is the least that a visit to a shard counts as.
	keysPerShard = maxKeysPerLook / keyspace.Shards
	// Keys that have been used within recentSeconds are left as they are, up to one part in sparedShare of the memory.
	recentSeconds, sparedShare = 2, 16
	// maxSkips is how many calls at most return at once, after looks that were in vain.
	maxSkips = 255
	// A value that gains nothing until all of it is compressed takes more memory meanwhile.
	// So it may have this many bytes, or else one part in wholeShare of the data.
	wholeBytes, wholeShare = 256 << 10, 8
)

// Relieve compresses a few values in place of an eviction, and reports whether that has freed memory or is about to. It is for a Guard.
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
	if at := p.unfinished.Swap(nil); at != nil {
		c.TryVisit(keyspace.ShardOf(at.hash), func() { l.resume(at) })
	}
	id := keyspace.ShardID(rand.Uint32())
	for shards := 0; max(l.seen, shards*keysPerShard) < l.wantedKeys() && !l.isOver(); shards, id = shards+1, id+1 {
		c.TryVisit(id, func() { l.inShard(id) })
	}
	if l.unfinished != nil {
		p.unfinished.Store(l.unfinished) // If that displaces another, a later look finds it.
	}
	if l.freedBytes > 0 {
		p.nextSkips.Store(0)
	}
	if l.freedBytes > 0 || l.unfinished != nil {
		return true
	}
	skips := p.nextSkips.Load()
	p.skips.Store(skips)
	p.nextSkips.Store(min(2*skips+1, maxSkips))
	return false
}

// canRelieve reports whether writes have room beside compression, which takes new pages before the old ones
// are empty, and samples and encoders besides. Only under a large limit do the budget's own margins cover those.
// A full cache stays around the line for data, and may write up to the next.
func (p *Policy) canRelieve() bool {
	const workingBytes = 8 << 20
	budget := p.engine.Memory
	return budget.Room(sysmem.Lasting) >= max(workingBytes-budget.Last().Limit/16, 0)
}

// A place is where a key was, and how far its compression had got.
type place struct {
	db         int
	hash       uint64
	savedBytes int
}

// A look compresses what it finds at a random place among the keys.
type look struct {
	call *engine.Call
	with *cold.Compressor
	db   int

	seen                               int
	seenBytes, sparedBytes, freedBytes int
	// unfinished is a value that gains nothing until all of it is compressed. As a client is waiting, the next look goes on with it.
	unfinished *place
	undone     bool // by a write. If that went on and on, nothing would ever be evicted.
}

func (l *look) wantedKeys() int {
	if l.seen == 0 {
		return maxKeysPerLook // Keys are few, so as memory is full their values are large.
	}
	return min(max(l.seenBytes/l.seen/bytesPerKey, minKeysPerLook), maxKeysPerLook)
}

func (l *look) isOver() bool { return l.with.Spent() || l.unfinished != nil || l.undone }

func (l *look) inShard(id keyspace.ShardID) {
	space := l.call.Engine.Keyspace
	for _, l.db = range space.Used() {
		part := l.call.Part(l.db, id)
		if part == nil {
			continue
		}
		n, cursor := min(part.Len(), minKeysPerLook), keyspace.Cursor(rand.Uint64N(uint64(keyspace.EndCursor)))
		for left := n; left > 0 && !l.isOver(); cursor %= keyspace.EndCursor {
			left -= part.Walk(&cursor, left, l.consider)
		}
	}
	space.Shard(id).Heap.Settle()
}

func (l *look) resume(at *place) {
	var cell value.Cell
	if !find(l.call.Part(at.db, keyspace.ShardOf(at.hash)), at.hash, &cell) {
		return
	}
	if l.db, l.undone = at.db, savedBytes(&cell) != at.savedBytes; l.wants(&cell) {
		l.compress(&cell)
		cell.Heap().Settle()
	}
}

func (l *look) wants(cell *value.Cell) bool {
	l.with.Idle = l.call.Access().LeastIdleOf(cell.Access())
	return !l.isOver() && cell.WantsCompressing(l.with)
}

func (l *look) consider(cell *value.Cell) {
	size := cell.Size()
	l.seen, l.seenBytes = l.seen+1, l.seenBytes+size
	switch {
	case !l.wants(cell):
	case l.with.Idle < recentSeconds && (l.sparedBytes+size)*sparedShare <= l.seenBytes:
		l.sparedBytes += size
	case !isWhole(cell) || int64(size) <= max(wholeBytes, l.call.Engine.Keyspace.Pool.Used()/wholeShare):
		l.compress(cell)
	}
}

func savedBytes(cell *value.Cell) int { return cell.ExpandedSize() - cell.Size() }

func isWhole(cell *value.Cell) bool {
	_, whole := cell.Object().(value.Flat)
	return whole
}

func (l *look) compress(cell *value.Cell) {
	before := cell.Size()
	more := cell.Compress(l.with)
	if l.freedBytes += before - cell.Size(); more && isWhole(cell) {
		l.unfinished = &place{l.db, table.Hash(cell.Name()), savedBytes(cell)}
	}
}
