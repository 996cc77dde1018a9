package keyspace

import (
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A Cut shows keys as they were at one moment, each exactly once, while writes go on. Snapshots and moves of slots read one.
//
// Whoever reaches a key first, the Cut's walk or a writer, passes it to the Cut's
// SaveFunc. So every writer must call WillChange, and the reader must call Step.
//
// A Cut of all keys needs no memory to know which it still lacks. Outside one every key
// is marked; it begins by unmarking them all at once, and new keys are born marked.
// As there is one mark, there is one such Cut at a time. A Cut of some keys may
// run beside it, and remembers the names that writers reached ahead of its walk.
type Cut struct {
	space *Keyspace
	save  SaveFunc
	// Databases lists those that were in use, under the numbers that they had.
	Databases []Numbered
	indexes   map[*Database]int // in Databases

	wants  func(name []byte) bool // nil for all keys
	shards [Shards]cutShard
}

// A SaveFunc gets a key, for reading only, with its shard owned and the number that its database had at the Cut.
// To read a large Object later, in pieces, a Cut of all keys may take a value.Loan of it.
type SaveFunc func(id ShardID, db int, cell *value.Cell)

// Numbered is a database with its number.
type Numbered struct {
	*Database
	Number int
}

// A cutShard is the progress in one shard, which guards it.
type cutShard struct {
	database int // an index in Databases
	cursor   Cursor
	reached  map[cutKey]struct{}
}

type cutKey struct {
	database int
	name     string
}

// BeginCut starts a Cut of the keys whose names wants accepts, or of all if that is nil. It needs the Gate exclusively.
func (k *Keyspace) BeginCut(wants func(name []byte) bool, save SaveFunc) *Cut {
	if wants == nil && slices.ContainsFunc(k.cuts, (*Cut).takesAll) {
		panic("keyspace: a cut of all keys is under way")
	}
	c := &Cut{space: k, save: save, wants: wants, indexes: map[*Database]int{}}
	for _, db := range slices.Sorted(slices.Values(k.Used())) {
		d := k.Existing(db)
		if d == nil {
			continue
		}
		c.indexes[d] = len(c.Databases)
		c.Databases = append(c.Databases, Numbered{d, db})
		for id := 0; id < Shards && c.takesAll(); id++ {
			d[id].UnmarkAll()
		}
	}
	k.cuts = append(k.cuts, c)
	return c
}

func (c *Cut) takesAll() bool { return c.wants == nil }

// WillChange comes before a key of what is now database db is created, changed or deleted, with its shard owned.
func (c *Cut) WillChange(db int, cell *value.Cell) {
	if c.takesAll() && (!cell.Exists() || cell.Marked()) {
		return
	}
	index, wasInUse := c.indexes[c.space.Existing(db)]
	if !wasInUse {
		return
	}
	id := ShardOf(cell.Hash())
	if c.takesAll() {
		cell.Mark()
	} else if !c.reach(&c.shards[id], index, cell) {
		return
	}
	if cell.Exists() {
		c.save(id, c.Databases[index].Number, cell)
	}
}

// reach notes that a writer has come to a key, and reports whether it is the first to, and the key is wanted.
func (c *Cut) reach(s *cutShard, database int, cell *value.Cell) bool {
	passed := database < s.database || database == s.database && s.cursor.Passed(cell.Hash())
	if passed || !c.lacks(s, database, cell.Name()) {
		return false
	}
	if s.reached == nil {
		s.reached = map[cutKey]struct{}{}
	}
	s.reached[cutKey{database, string(cell.Name())}] = struct{}{}
	return true
}

// lacks is for a Cut of some keys, and a key that the walk has not passed.
func (c *Cut) lacks(s *cutShard, database int, name []byte) bool {
	if !c.wants(name) {
		return false
	}
	_, reached := s.reached[cutKey{database, string(name)}]
	return !reached
}

// Step walks about n keys of a shard that is owned, and reports whether there are more. After the last, the shard saves nothing further.
func (c *Cut) Step(id ShardID, n int) (more bool) {
	s := &c.shards[id]
	for n > 0 && s.database < len(c.Databases) {
		d := c.Databases[s.database]
		n -= d.Database[id].Walk(&s.cursor, n, func(cell *value.Cell) {
			switch {
			case c.takesAll() && !cell.Marked():
				cell.Mark()
				c.save(id, d.Number, cell)
			case !c.takesAll() && c.lacks(s, s.database, cell.Name()):
				c.save(id, d.Number, cell)
			}
		})
		if s.cursor == EndCursor {
			s.database, s.cursor = s.database+1, 0
		}
	}
	if s.database < len(c.Databases) {
		return true
	}
	s.reached = nil
	return false
}

// needs reports whether a database that has been flushed must not be freed yet.
func (c *Cut) needs(d *Database) bool {
	_, needed := c.indexes[d]
	for id := range d {
		needed = needed || d[id].HasLoans()
	}
	return needed
}

func (k *Keyspace) neededByCut(d *Database) bool {
	return slices.ContainsFunc(k.cuts, func(c *Cut) bool { return c.needs(d) })
}

// A flushedDatabase is kept until no Cut needs it.
type flushedDatabase struct {
	*Database
	bytes int64
}

// retain keeps a database that has just been flushed. Memory is not counted by database, so its share of the keys stands for its size.
func (k *Keyspace) retain(d *Database) {
	all := d.Len()
	for _, db := range k.Used() {
		if other := k.Existing(db); other != nil {
			all += other.Len()
		}
	}
	f := flushedDatabase{d, int64(float64(k.Pool.Live()) * float64(d.Len()) / float64(max(all, 1)))}
	k.flushed = append(k.flushed, f)
	k.Pool.Retain(f.bytes)
}

// End needs the Gate exclusively. A Cut of all keys must have been walked to the end of every shard, and every value.Loan returned.
func (c *Cut) End() {
	k := c.space
	k.cuts = slices.DeleteFunc(k.cuts, func(other *Cut) bool { return other == c })
	flushed := k.flushed
	k.flushed = nil
	for _, f := range flushed {
		if k.neededByCut(f.Database) {
			k.flushed = append(k.flushed, f)
		} else {
			k.free(f.Database, true)
			k.Pool.Retain(-f.bytes)
		}
	}
}
