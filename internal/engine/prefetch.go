package engine

import (
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/table"
	"github.com/redstartdb/redstart/internal/value"
)

// A lookup is a chain of cache misses: bucket, entry, and for a collection its
// own bucket, record and tree nodes. Run one at a time, they are most of a
// command's cost. So each link is requested for all commands of a window before
// any is waited for. It is only ever a hint: running a command repeats its lookups.

const (
	maxProbes         = 1024 // more would push the first out of the cache again
	maxPrefetchRounds = 12
	entryPrefetch     = mem.LineBytes - 8
	recordPrefetch    = mem.LineBytes / 2
)

// A deepPrefetch is a request whose command prefetches within the value.
type deepPrefetch struct {
	request *request
	probe   int // the index of its first key's probe
	hint    value.Hint
	again   bool
}

// notePrefetch adds a request's keys to those that the window will prefetch.
func (win *window) notePrefetch(r *request) {
	if len(r.keys) == 0 || r.command.Flags.Has(NoPrefetch) {
		return
	}
	if r.command.Prefetch != nil {
		win.deep = append(win.deep, deepPrefetch{request: r, probe: len(win.probes), again: true})
	}
	for _, i := range r.keys[:min(len(r.keys), maxProbes)] {
		win.probes = append(win.probes, table.Probe(r.hashes[i]))
	}
}

func (w *worker) prefetch(s *Session) {
	win, space := &w.window, w.engine.Keyspace
	db := space.Existing(s.DB)
	if len(win.probes) < 2 || db == nil {
		return
	}
	// Each item of probes goes from a hash to a Probe to the address of an entry.
	if w.engine.multicore {
		for _, hash := range win.probes {
			mem.PrefetchForWrite(space.Shard(keyspace.ShardOf(uint64(hash))))
		}
	}
	for i, hash := range win.probes {
		win.probes[i] = db[keyspace.ShardOf(uint64(hash))].Probe(uint64(hash))
	}
	for burst := range slices.Chunk(win.probes, table.MaxBurst) {
		table.FollowAll(burst, entryPrefetch)
	}
	deep := win.deep[:0]
	for _, d := range win.deep {
		if entry := mem.Ref(win.probes[d.probe]); entry != 0 && !value.PrefetchPacked(entry) {
			deep = append(deep, d)
		}
	}
	if len(deep) < 2 || w.passGate(false, keyspace.GiveUpIfBusy) != nil {
		return
	}
	db = space.Database(s.DB) // Outside the gate it may have been flushed.
	for round := 0; len(deep) > 0 && round < maxPrefetchRounds; round++ {
		deep = w.prefetchRound(db, deep)
	}
}

// prefetchRound takes each request one stage further, and returns those that have more.
func (w *worker) prefetchRound(db *keyspace.Database, deep []deepPrefetch) []deepPrefetch {
	k := w.newKey()
	var locked *keyspace.Shard
	var opened uint64
	more := 0
	for i := range deep {
		d := &deep[i]
		if d.hint.Probe != 0 {
			d.hint.Record, d.hint.Probe = d.hint.Probe.Follow(recordPrefetch), 0
		} else {
			key := d.request.keys[0]
			hash := d.request.hashes[key]
			if shard := w.engine.Keyspace.Shard(keyspace.ShardOf(hash)); shard != locked {
				if locked != nil {
					locked.Unlock()
				}
				if locked, opened = nil, 0; !shard.TryLock() {
					continue
				}
				locked = shard
			}
			if opened != hash {
				db[keyspace.ShardOf(hash)].Open(&k.Cell, d.request.args[key], hash)
				opened = hash
			}
			d.again = k.Exists() && d.request.command.Prefetch(&k.Cell, d.request.args, &d.hint)
			d.hint.Stage++
		}
		if d.again || d.hint.Probe != 0 {
			if more != i {
				deep[more] = *d
			}
			more++
		}
	}
	if locked != nil {
		locked.Unlock()
	}
	w.open--
	return deep[:more]
}
