package index

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// A new index walks the keys that are there already, and logs each as a write would.

// stepKeys is about how many keys a walk looks at under one lock.
const stepKeys = 128

// walkStep logs the next few keys of a shard, unless there is no memory for that. It reports whether there are more.
func (s *store) walkStep(c *engine.Call, id keyspace.ShardID) (more bool, err error) {
	visited := c.Visit(id, func() {
		sh, part := &s.shards[id], c.Part(DB, id)
		if s.dropped.Load() {
			err = errDropped
			return
		}
		before, ahead, size := sh.cursor, sh.cursor, 0
		part.Walk(&ahead, stepKeys, func(cell *value.Cell) {
			if s.covers(cell) {
				size += s.documentBytes(cell)
			}
		})
		if size > 0 && (c.Engine.IsOverfull() || !c.Engine.Memory.Admit(sysmem.Lasting, int64(size))) {
			err = engine.ErrOutOfMemory
			return
		}
		part.Walk(&sh.cursor, stepKeys, func(cell *value.Cell) {
			if s.covers(cell) {
				s.index(c, cell, table.Hash(cell.Name()), true)
			}
		})
		s.walked.Add(uint64(sh.cursor - before))
		more = sh.cursor != keyspace.EndCursor
	})
	if !visited {
		return false, c.Refusal()
	}
	return more, err
}

// documentBytes estimates what indexing a key takes. It looks only into a large one.
func (s *store) documentBytes(cell *value.Cell) int {
	const valueBytes, largeBytes = 8, 4 << 10
	size := valueBytes * (1 + len(s.fields))
	switch {
	case cell.ExpandedSize() <= largeBytes:
		return size
	case cell.Type() != value.Hash:
		return size + cell.ExpandedSize()
	}
	for i := range s.fields {
		size += s.fields[i].indexedBytes(hash.Of(cell).Get(mem.StringBytes(s.fields[i].Identifier)))
	}
	return size
}

// finishWalk logs all keys that are left.
func (s *store) finishWalk(c *engine.Call) error {
	for id := 0; id < keyspace.Shards && !s.ready.Load(); {
		more, err := s.walkStep(c, keyspace.ShardID(id))
		if err != nil {
			return err
		}
		if !more {
			id++
		}
	}
	s.ready.Store(true)
	return nil
}
