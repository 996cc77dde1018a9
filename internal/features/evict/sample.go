package evict

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A policy says which keys may go, and how soon: the higher the score, the sooner.
type policy struct {
	name         string
	onlyExpiring bool
	score        func(*keyspace.AccessClock, *value.Cell) int64 // nil if nothing may go
}

func policyOf(name string) policy {
	scope, order, _ := strings.Cut(name, "-")
	p := policy{name: name, onlyExpiring: scope == "volatile"}
	switch order {
	case "lru", "lrm":
		p.score = func(a *keyspace.AccessClock, cell *value.Cell) int64 { return a.IdleOf(cell.Access()) - a.Seconds }
	case "lfu":
		p.score = func(a *keyspace.AccessClock, cell *value.Cell) int64 { return -int64(a.FrequencyOf(cell.Access())) }
	case "ttl":
		p.score = func(_ *keyspace.AccessClock, cell *value.Cell) int64 { return -cell.ExpireAt() }
	case "random":
		p.score = func(*keyspace.AccessClock, *value.Cell) int64 { return math.MinInt64 }
	}
	return p
}

const (
	maxCandidates = 16
	// Keys come a bucket at a time and prefetched, so twice the samples cost less than Redis's.
	samplesFactor = 2
)

// A sampler looks at random keys, and remembers the best victims from one eviction to the next.
type sampler struct {
	policy     string
	candidates []candidate // by rising score
	credit     int         // keys looked at, less what evictions have used
	entries    []value.Entry
}

type candidate struct {
	score int64
	db    int
	shard keyspace.ShardID
	name  []byte
}

// evictOne reports false if there is no key that the policy allows to go.
func (s *sampler) evictOne(c *engine.Call, p policy) bool {
	if s.policy != p.name {
		s.policy, s.candidates = p.name, s.candidates[:0]
	}
	wanted := samplesFactor * c.Settings.MaxMemorySamples
	for {
		if s.credit < wanted || len(s.candidates) == 0 {
			s.credit = min(s.sample(c, p, wanted), wanted*maxCandidates/4)
		}
		if len(s.candidates) == 0 {
			return false
		}
		best := s.candidates[len(s.candidates)-1]
		s.candidates = s.candidates[:len(s.candidates)-1]
		if evict(c, p, best) {
			s.credit -= wanted
			return true
		}
	}
}

// evict drops a candidate, unless it has gone or been used since it was sampled.
func evict(c *engine.Call, p policy, victim candidate) (evicted bool) {
	c.Visit(victim.shard, func() {
		k := c.OpenNamed(victim.db, victim.name, 0)
		if !k.Exists() || c.Foreign(&k.Cell) || p.onlyExpiring && k.ExpireAt() == 0 || p.score(c.Access(), &k.Cell) < victim.score {
			return
		}
		k.Drop(config.EventEvicted, "evicted")
		c.Engine.Counters.EvictedKeys.Add(1)
		evicted = true
	})
	return evicted
}

// sample looks at keys, shard after shard from a random one, until it has seen enough or all. It returns how many it saw.
func (s *sampler) sample(c *engine.Call, p policy, wanted int) (seen int) {
	first := keyspace.ShardID(rand.Uint32())
	for n := 0; n < keyspace.Shards && seen < wanted; n++ {
		id := first + keyspace.ShardID(n)
		c.Visit(id, func() {
			for _, db := range c.Engine.Keyspace.Used() {
				if part := c.Part(db, id); part != nil && part.Len() > 0 {
					seen += s.samplePart(c, p, part, candidate{db: db, shard: id}, wanted)
				}
			}
		})
	}
	return seen
}

func (s *sampler) samplePart(c *engine.Call, p policy, part *keyspace.Part, where candidate, wanted int) (seen int) {
	var cell value.Cell
	consider := func(entry value.Entry) int64 {
		if part.Peek(&cell, entry); (!p.onlyExpiring || cell.ExpireAt() != 0) && !c.Foreign(&cell) {
			seen++
			where.score = p.score(c.Access(), &cell)
			s.offer(where, cell.Name())
		}
		return cell.Deadline()
	}
	const rare = 8
	if expiring, _ := part.Expiring(); p.onlyExpiring && expiring*rare < part.Len() {
		// Each try that finds none corrects the index, so the next has a better chance.
		for tries := 0; expiring > 0 && seen == 0 && tries < part.Len(); tries++ {
			part.SampleExpiring(&s.entries, consider)
		}
		return seen
	}
	cursor := rand.Uint64N(1 << table.CursorBits)
	for wraps := 0; seen < min(wanted, part.Len()) && wraps < 2; {
		if s.entries, cursor = part.Scan(cursor, s.entries[:0]); cursor == 0 {
			wraps++
		}
		for _, entry := range s.entries {
			consider(entry)
		}
	}
	return seen
}

// offer keeps a key if it is among the best victims. Dropped candidates lend their names' memory to new ones.
func (s *sampler) offer(fresh candidate, name []byte) {
	list := s.candidates
	if len(list) == maxCandidates {
		if fresh.score <= list[0].score {
			return
		}
		fresh.name = list[0].name
		list = list[:copy(list, list[1:])]
	} else if len(list) < cap(list) {
		fresh.name = list[:len(list)+1][len(list)].name
	}
	fresh.name = append(fresh.name[:0], name...)
	at := len(list)
	for at > 0 && list[at-1].score > fresh.score {
		at--
	}
	s.candidates = slices.Insert(list, at, fresh)
}
