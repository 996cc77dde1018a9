package keycmd

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/pattern"
)

func walkCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "scan", Syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Arity: -2, Run: scan,
		Flags: engine.ReadOnly | engine.Roaming, Tips: "nondeterministic_output request_policy:special response_policy:special",
		Summary: "Lists keys a few at a time. A key that is there throughout is listed exactly once.", Complexity: "O(COUNT) a call",
	}, {
		Name: "keys", Syntax: "pattern", Arity: 2, Run: keys,
		Flags: engine.ReadOnly | engine.Exclusive, Categories: "dangerous", Tips: "request_policy:all_shards nondeterministic_output_order",
		Summary: "Lists every key that matches, holding up all other clients meanwhile.", Complexity: "O(N) for N keys in the database",
	}, {
		Name: "randomkey", Arity: 1, Run: randomKey,
		Flags: engine.ReadOnly | engine.Roaming, Tips: "request_policy:all_shards response_policy:special nondeterministic_output",
		Summary: "Names a key at random.", Complexity: "O(1)",
	}}
}

// A SCAN cursor is a shard's number, followed by the cursor of that shard's table.
const tableCursorMask = 1<<table.CursorBits - 1

type keyScan struct {
	arguments.Scan
	start          pattern.Start // of the Prefix
	typeName       []byte
	visited, found int
}

func (s *keyScan) wants(cell *value.Cell) bool {
	return s.Pattern == nil || cell.MayStart(s.start) && s.Matches(cell.Name())
}

func scan(c *engine.Call) (err error) {
	var s keyScan
	if s.Scan, err = c.ScanCursor(1); err != nil {
		return err
	}
	err = c.ScanOptions(&s.Scan, 2, func(i int) (int, error) {
		if !c.Is(i, "type") || i+1 == len(c.Args) {
			return 0, engine.ErrSyntax
		}
		s.typeName = c.Args[i+1]
		return 2, nil
	})
	if err != nil {
		return err
	}
	s.start = pattern.StartOf(s.Prefix)
	start := c.Reply.Mark()
	for admitted := true; admitted && s.visited < s.Count && s.Cursor>>table.CursorBits < keyspace.Shards; {
		id := keyspace.ShardID(s.Cursor >> table.CursorBits)
		admitted = c.Visit(id, func() { s.step(c, id) })
	}
	if s.Cursor>>table.CursorBits >= keyspace.Shards {
		s.Cursor = 0
	}
	c.ReplyScan(start, s.Cursor, s.found)
	return nil
}

// step scans one shard until it ends or enough keys have been visited, or it has been held for a while.
func (s *keyScan) step(c *engine.Call, id keyspace.ShardID) {
	const keysPerStep = 2 * keyspace.WalkBatch
	cursor := keyspace.Cursor(s.Cursor & tableCursorMask)
	s.visited += c.Part(c.DB, id).Walk(&cursor, min(s.Count-s.visited, keysPerStep), func(cell *value.Cell) {
		switch {
		case !s.wants(cell), c.Foreign(cell):
		case c.Expired(cell):
			c.OpenEntry(c.DB, cell, 0).Close()
		case s.typeName == nil || engine.Is(s.typeName, cell.Type().String()):
			c.Reply.Bulk(cell.Name())
			s.found++
		}
	})
	s.Cursor = uint64(id)<<table.CursorBits + uint64(cursor) // The end of one shard is the start of the next.
}

func keys(c *engine.Call) error {
	var s keyScan
	s.Match(c.Args[1])
	s.start = pattern.StartOf(s.Prefix)
	start := c.Reply.Mark()
	c.VisitAll(func(id keyspace.ShardID) {
		for cell := range c.Part(c.DB, id).Cells {
			if s.wants(cell) && !c.Expired(cell) && !c.Foreign(cell) {
				c.Reply.Bulk(cell.Name())
				s.found++
			}
		}
	})
	c.Reply.ArrayAt(start, s.found)
	return nil
}

// A keyDraw is the search for a random key.
type keyDraw struct {
	hidden, foreign int
	found           bool
}

const (
	// Parts this large are of much the same size, so any of them will do.
	evenPartKeys = 32
	// Where expired keys are only hidden, all may be; then one of those has to do.
	maxHidden = 100
	// Where nearly all keys are foreign, the search has to end somewhere.
	maxForeign = 10000
)

func randomKey(c *engine.Call) error {
	var d keyDraw
	for !d.found && d.foreign < maxForeign {
		id, drawn := keyspace.ShardID(rand.IntN(keyspace.Shards)), false
		c.TryVisit(id, func() { drawn = d.draw(c, id, evenPartKeys) })
		if drawn {
			continue
		}
		id, hasKeys, err := shardByKeys(c)
		if err != nil {
			return err
		}
		if !hasKeys || !c.Visit(id, func() { d.draw(c, id, 1) }) {
			break
		}
	}
	if !d.found {
		c.Reply.Null()
	}
	return nil
}

// draw looks at a key of a shard, and replies with it if it may. It reports false if the shard has too few.
func (d *keyDraw) draw(c *engine.Call, id keyspace.ShardID, minKeys int) bool {
	part := c.Part(c.DB, id)
	if part == nil || part.Len() < minKeys {
		return false
	}
	var cell value.Cell
	before := part.Len()
	part.Peek(&cell, part.Random())
	if c.Foreign(&cell) {
		d.foreign++
		return true
	}
	k := c.OpenEntry(c.DB, &cell, 0)
	if part.Len() == before && !k.Exists() {
		d.hidden++
	}
	d.found = k.Exists() || d.hidden == maxHidden
	if d.found {
		c.Reply.Bulk(k.Name())
	}
	return true
}

// shardByKeys picks a shard in proportion to its keys, unless the database has none.
func shardByKeys(c *engine.Call) (id keyspace.ShardID, found bool, err error) {
	var counts engine.KeyCounts
	keys, err := c.CountKeys(&counts)
	if keys == 0 || err != nil {
		return 0, false, err
	}
	for n := rand.IntN(keys); n >= counts[id]; id++ {
		n -= counts[id]
	}
	return id, true, nil
}
