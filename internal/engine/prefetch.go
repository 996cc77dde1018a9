package engine

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A lookup is a chain of cache misses: bucket, entry, and for a collection its
// own bucket, record and tree nodes. Run one at a time, they are most of a
// command's cost. So each link is requested for all commands of a window before
// any is waited for. That takes no lock that anyone would wait for, so it only ever
// gives hints: running a command checks or repeats its lookups.

const (
	maxProbes         = 1024 // more would push the first out of the cache again
	maxPrefetchRounds = 8
	entryPrefetch     = mem.LineBytes - 8
	recordPrefetch    = mem.LineBytes / 2
)

// A PrefetchFunc is one stage of prefetching within a value. See Command.Prefetch.
type PrefetchFunc func(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool)

// A deepPrefetch is a request whose command prefetches within the value.
type deepPrefetch struct {
	request *request
	guess   value.Guess
	hint    value.Hint
	shard   keyspace.ShardID
	again   bool
}

// notePrefetch adds a request's keys to those that the window will prefetch.
func (win *window) notePrefetch(r *request) {
	if r.command.Flags.Has(NoPrefetch) || len(r.keys) == 0 {
		return
	}
	r.guessBase = len(win.probes) - r.keys[0]
	if r.command.Prefetch != nil {
		win.noteDeep(r)
	}
	for _, i := range r.keys[:min(len(r.keys), maxProbes)] {
		win.probes = append(win.probes, table.Probe(r.hashes[i]))
	}
}

func (win *window) noteDeep(r *request) {
	win.deep = win.deep[:len(win.deep)+1]
	win.deep[len(win.deep)-1].request = r
}

// guess returns what prefetching found for argument i of one of the window's requests.
func (win *window) guess(r *request, i int) value.Guess {
	if n := uint(r.guessBase + i); n < uint(len(win.guesses)) {
		return win.guesses[n] // Right if the keys are next to each other, and harmless if not.
	}
	return value.Guess{}
}

func (w *worker) prefetch(s *Session) {
	win := &w.window
	win.guesses = win.guesses[:0]
	db := w.engine.Keyspace.Existing(s.DB)
	if len(win.probes) < 2 || db == nil {
		return
	}
	w.prefetchEntries(db)
	switch first := win.firstReadWhole(); {
	case first == 0:
	case value.IsObject(first):
		win.noteObjects()
	case value.IsLong(first):
		win.prefetchValues()
	}
	deep := win.deep[:0]
	for i := range win.deep {
		r := win.deep[i].request
		if guess := win.guess(r, r.keys[0]); guess.Entry != 0 && !value.PrefetchPacked(guess.Entry) {
			deep = deep[:len(deep)+1]
			d := &deep[len(deep)-1]
			d.request, d.guess, d.hint, d.shard = r, guess, value.Hint{}, keyspace.ShardOf(r.firstHash())
		}
	}
	if len(deep) < 2 || w.passGate(false, keyspace.GiveUpIfBusy) != nil {
		return
	}
	for round := 0; len(deep) > 0 && round < maxPrefetchRounds; round++ {
		w.prefetchStage(s.DB, deep)
		deep = win.followHints(deep)
	}
}

// prefetchEntries turns each item of probes from a hash into a Probe, and that into a Guess.
func (w *worker) prefetchEntries(db *keyspace.Database) {
	win := &w.window
	probes := win.probes
	guesses := slices.Grow(win.guesses, len(probes))[:len(probes)]
	win.guesses = guesses
	if w.engine.multicore {
		for _, hash := range probes {
			mem.PrefetchForWrite(w.space.Shard(keyspace.ShardOf(uint64(hash))))
		}
	}
	for i, hash := range probes {
		probes[i] = db[keyspace.ShardOf(uint64(hash))].Probe(uint64(hash), &guesses[i])
	}
	for burst := range slices.Chunk(probes, table.MaxBurst) {
		table.FollowAll(burst, entryPrefetch)
	}
	for i, entry := range probes {
		guesses[i].Entry = mem.Ref(entry)
	}
}

// readsWhole reports whether the request reads its keys' values, and names no part of them to prefetch.
func (r *request) readsWhole() bool {
	return len(r.keys) > 0 && r.command.Prefetch == nil && len(r.command.Keys) > 0 && r.command.Keys[0].Flags&Access != 0
}

// firstReadWhole returns the first entry that such a request finds among the first few, or zero.
// The others are judged by it, so short values cost one look for a window.
func (win *window) firstReadWhole() mem.Ref {
	const few = 4
	for i := range min(len(win.requests), few) {
		if r := &win.requests[i]; r.readsWhole() {
			if entry := win.guess(r, r.keys[0]).Entry; entry != 0 {
				return entry
			}
		}
	}
	return 0
}

func (win *window) noteObjects() {
	for i := range win.requests {
		if r := &win.requests[i]; r.readsWhole() && r.command.PrefetchObject != nil {
			win.noteDeep(r)
		}
	}
}

func (win *window) prefetchValues() {
	const mostValues = 128
	for i, left := 0, mostValues; i < len(win.requests); i++ {
		if r := &win.requests[i]; r.readsWhole() {
			keys := r.keys[:min(len(r.keys), left)]
			for _, key := range keys {
				value.PrefetchStart(win.guess(r, key).Entry)
			}
			left -= len(keys)
		}
	}
}

// prefetchStage takes each request one stage further, unless its shard is busy.
func (w *worker) prefetchStage(db int, deep []deepPrefetch) {
	for i := range deep {
		d := &deep[i]
		d.again = false
		r, shard, mode := d.request, w.space.Shard(d.shard), keyspace.Alone
		if shard == w.hot && r.command.Flags.Has(Shareable) {
			mode = keyspace.Shared
		}
		if shard != w.sole || mode != w.soleMode {
			w.unlock()
			if !shard.Try(mode) {
				continue
			}
			w.sole, w.soleMode = shard, mode
		}
		if w.space.PartOrVacant(db, d.shard).PeekGuess(&w.peeked, d.guess) {
			stage := r.command.Prefetch
			if stage == nil {
				stage = r.command.PrefetchObject
			}
			d.again = stage(&w.peeked, r.Args, &d.hint)
			d.hint.Stage++
		}
	}
	w.unlock()
}

// followHints loads what a stage has asked for, and returns the requests that want another.
func (win *window) followHints(deep []deepPrefetch) []deepPrefetch {
	var lineArray [2 * windowRequests]mem.Ref
	lines, probes := lineArray[:0], win.probes[:0]
	for i := range deep {
		hint := &deep[i].hint
		if hint.Lines[0] != 0 {
			lines, hint.Lines[0] = append(lines, hint.Lines[0], hint.Lines[1]), 0
		}
		if hint.Probe != 0 {
			probes = append(probes, hint.Probe)
		}
	}
	mem.PrefetchEach(lines, 1)
	if len(probes) > 0 {
		table.FollowAll(probes, recordPrefetch)
	}
	more := deep[:0]
	for i := range deep {
		if hint := &deep[i].hint; hint.Probe != 0 {
			hint.Record, hint.Probe, probes = mem.Ref(probes[0]), 0, probes[1:]
		}
		if deep[i].again {
			more = append(more, deep[i])
		}
	}
	return more
}
