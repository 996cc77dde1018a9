package evict

import (
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A sampler looks at a batch of keys, whose cache misses overlap, and evicts the best victims among them.
//
// It does not pick keys at random. It takes the shards in turn, and goes round each like
// the hand of a clock. So all keys are looked at equally often, and none that should go is
// missed for long, which gives fewer samples a better hit rate.
type sampler struct {
	entries []value.Entry
	cell    value.Cell // A local one would be allocated, as the policy gets it.
	seen    int
	victims []victim           // by falling score; at most maxBatch
	taken   []keyspace.ShardID // that it has passed over, as a script may have them for long
}

const (
	maxBatch = 16
	// With fewer samples for each eviction, tables would be half empty behind the hand.
	minSamples = 4
)

// A victim holds no name, which could be huge.
type victim struct {
	score int64
	entry value.Entry
	hash  uint64 // zero until its shard has been sampled
	db    int
}

// sample finds victims, and reports false if the policy allows no key to go.
func (s *sampler) sample(c *engine.Call, p policy, turn *atomic.Uint32) bool {
	each := max(c.Settings.MaxMemorySamples, minSamples)
	s.seen, s.victims, s.taken = 0, s.victims[:0], s.taken[:0]
	first, visited := keyspace.ShardID(turn.Add(1)), 0
	// Where keys are few and far between, a smaller batch has to do.
	const enoughShards = 8
	for ; visited < keyspace.Shards && s.seen < maxBatch*each && (visited < enoughShards || s.seen < 3*each); visited++ {
		id := first + keyspace.ShardID(visited)
		free := c.TryVisit(id, func() { s.sampleShard(c, p, id, maxBatch*each) })
		if !free {
			s.taken = append(s.taken, id)
		}
	}
	if visited > 1 {
		turn.Add(uint32(visited - 1))
	}
	s.victims = s.victims[:min(len(s.victims), max(s.seen/each, 1))]
	return len(s.victims) > 0
}

func (s *sampler) sampleShard(c *engine.Call, p policy, id keyspace.ShardID, wanted int) {
	for _, db := range c.Engine.Keyspace.Used() {
		if part := c.Part(db, id); part != nil && part.Len() > 0 {
			s.samplePart(c, p, db, part, wanted)
		}
	}
	var cell value.Cell
	for i := range s.victims {
		if v := &s.victims[i]; v.hash == 0 {
			c.Part(v.db, id).Peek(&cell, v.entry)
			value.PrefetchPacked(v.entry) // The next write is likely to get its memory.
			v.hash = cell.NameHash()
		}
	}
}

func (s *sampler) samplePart(c *engine.Call, p policy, db int, part *keyspace.Part, wanted int) {
	cell, clock, before := &s.cell, c.Access(), s.seen
	consider := func(entry value.Entry) {
		part.Peek(cell, entry)
		if (!p.onlyExpiring || cell.ExpireAt() != 0) && !c.Foreign(cell) {
			s.seen++
			s.offer(victim{score: p.score(clock, cell), entry: entry, db: db})
		}
	}
	const rare = 8
	if expiring, _ := part.Expiring(); p.onlyExpiring && expiring*rare < part.Len() {
		// Each try that finds none corrects the index, so the next has a better chance.
		for tries := 0; expiring > 0 && s.seen == before && tries < part.Len(); tries++ {
			part.SampleExpiring(&s.entries, func(entry value.Entry) int64 {
				consider(entry)
				return cell.Deadline()
			})
		}
		return
	}
	for left := part.Len(); left > 0 && s.seen-before < wanted; left -= len(s.entries) {
		for s.entries = s.entries[:0]; len(s.entries) < min(wanted, left); {
			s.entries, part.Hand = part.Scan(part.Hand, s.entries)
		}
		for _, entry := range s.entries {
			consider(entry)
		}
	}
}

// offer keeps a key if it is among the best victims.
func (s *sampler) offer(v victim) {
	n := len(s.victims)
	if n < maxBatch {
		s.victims = append(s.victims, v)
	} else if n--; v.score <= s.victims[n].score {
		return
	}
	for ; n > 0 && s.victims[n-1].score < v.score; n-- {
		s.victims[n] = s.victims[n-1]
	}
	s.victims[n] = v
}

// evict drops victims until the data is down to goal. Those of one shard go under one lock.
func (s *sampler) evict(c *engine.Call, p policy, goal int64) {
	pool, evicted := c.Engine.Keyspace.Pool, int64(0)
	for left, more := s.victims, true; more; {
		id := keyspace.ShardOf(left[0].hash)
		free := c.TryVisit(id, func() {
			for more && keyspace.ShardOf(left[0].hash) == id {
				dropped, large := s.drop(c, p, left[0])
				if dropped {
					evicted++
				}
				left = left[1:]
				more = len(left) > 0 && !large && pool.Used() > goal
			}
		})
		more = more && free
	}
	c.Engine.Counters.EvictedKeys.Add(evicted)
}

// drop evicts a victim, unless it has gone or been used since it was sampled. A large one may be freed only later.
func (s *sampler) drop(c *engine.Call, p policy, v victim) (dropped, large bool) {
	part := c.Part(v.db, keyspace.ShardOf(v.hash))
	if part == nil || part.Find(v.hash, func(e value.Entry) bool { return e == v.entry }) == 0 {
		return false, false
	}
	cell := &s.cell
	part.Peek(cell, v.entry)
	if p.onlyExpiring && cell.ExpireAt() == 0 || p.score(c.Access(), cell) < v.score {
		return false, false
	}
	large = cell.Size() > sysmem.SmallBytes
	k := c.OpenEntry(v.db, cell, 0)
	defer k.Close()
	if dropped = k.Exists(); dropped { // It may have expired instead.
		k.Drop(config.EventEvicted, "evicted")
	}
	k.Heap().Settle()
	return dropped, large
}
