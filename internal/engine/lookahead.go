package engine

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Lookahead prefetches the keys of several clients together. One that sends few
// requests at a time has too small a window of its own to hide the cache's misses.
type Lookahead struct {
	probes []table.Probe
	peeker resp.Peeker
}

const (
	// maxLookaheadBytes is the input from which on a client's own window does as well.
	maxLookaheadBytes = 512
	maxLookaheadKeys  = 256
)

// Add names the keys of the requests that a session is about to run. Call it on the session's goroutine.
func (l *Lookahead) Add(s *Session, input []byte) {
	db := s.Engine.Keyspace.Existing(s.DB)
	if db == nil || len(input) > maxLookaheadBytes || len(l.probes) >= maxLookaheadKeys {
		return
	}
	for _, r := range l.peeker.Peek(input) {
		if len(r.Args) > 1 { // The second is usually a key.
			hash := table.Hash(r.Args[1])
			l.probes = append(l.probes, db[keyspace.ShardOf(hash)].Probe(hash, new(value.Guess)))
		}
	}
}

// Prefetch starts to load the entries of the keys that have been named.
func (l *Lookahead) Prefetch() {
	for burst := range slices.Chunk(l.probes, table.MaxBurst) {
		table.FollowAll(burst, entryPrefetch)
	}
	l.probes = l.probes[:0]
	l.peeker.End()
}
