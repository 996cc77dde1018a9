package set

import (
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// batchLen is how many lookups are under way at once. Their lines fit the first-level cache.
const batchLen = 128

// An output takes results until it returns false. All blocks come before any member.
type output struct {
	block  func(roaring.View) bool
	member func(value.Element) bool
}

// A sieve passes the members of one set that are in all of some others, or in none of them.
type sieve struct {
	keepCommon bool
	blocks     roaring.Sieve

	// For members, which are looked up in batches.
	others  []Set
	yield   func(value.Element) bool
	waiting int
	batch   [batchLen]candidate
	digits  [batchLen]value.Digits
	rooms   [batchLen]dict.Room
	probes  [batchLen]table.Probe
	walker  table.Walker
}

type candidate struct {
	text   []byte
	hash   uint64
	record dict.Record // if it comes from one
}

func (c *candidate) is(r dict.Record) bool {
	if c.record != 0 {
		return dict.SameMember(c.record, r)
	}
	return dict.Is(r, c.text)
}

var sieves = sync.Pool{New: func() any { return new(sieve) }}

func (s *sieve) run(source Set, others []Set, keepCommon bool, out output) {
	s.keepCommon, s.others, s.yield = keepCommon, others, out.member
	if o := source.object(); o == nil || o.ids.len > 0 && slices.ContainsFunc(others, Set.hasIDsOutsideBitmap) {
		source.All(s.add)
	} else if s.siftBitmap(&o.ids, others, out.block) {
		s.addTable(o)
	}
	s.flush()
	s.others, s.yield = nil, nil
}

func (s *sieve) siftBitmap(ids *bitmap, others []Set, yield func(roaring.View) bool) bool {
	for v := range ids.views {
		for i := 0; i < len(others) && v.Len > 0; i++ {
			var other roaring.View
			if o := others[i].object(); o != nil {
				other = o.ids.view(v.Key)
			}
			v = s.blocks.Sift(v, other, s.keepCommon)
		}
		if v.Len > 0 && !yield(v) {
			return false
		}
	}
	return true
}

// add queues a member. It reports false once the output has had enough.
func (s *sieve) add(e value.Element) bool {
	return s.queue(e.Bytes(&s.digits[s.waiting]), 0)
}

func (s *sieve) addRecord(r dict.Record) bool {
	if dict.IsShort(r) {
		return s.queue(dict.Short(r), r)
	}
	return s.queue(dict.MemberIn(&s.rooms[s.waiting], r), r)
}

func (s *sieve) queue(text []byte, record dict.Record) bool {
	s.batch[s.waiting] = candidate{text, dict.Hash(text), record}
	s.waiting++
	return s.waiting < batchLen || s.flush()
}

func (s *sieve) flush() bool {
	kept := s.siftBatch(s.batch[:s.waiting], s.others)
	s.waiting = 0
	for _, c := range kept {
		if !s.yield(value.Element{Text: c.text}) {
			return false
		}
	}
	return true
}

// addTable adds the members of o's table, or if that is quicker, those that it shares with the first other set.
func (s *sieve) addTable(o *object) {
	if partner := s.joinPartner(o); partner != nil {
		s.others = s.others[1:]
		s.walker.Join(o.table.Table(), partner.table.Table(), s.addPairs)
		return
	}
	s.walker.Batches(o.table.Table(), func(records []dict.Record) bool {
		return !slices.ContainsFunc(records, func(r dict.Record) bool { return !s.addRecord(r) })
	})
}

func (s *sieve) joinPartner(o *object) *object {
	const lookupCost = 6 // in records passed by a join
	if !s.keepCommon || len(s.others) == 0 {
		return nil
	}
	other := s.others[0].object()
	if other == nil || o.strays > 0 && other.ids.len > 0 || other.table.Len() > lookupCost*o.table.Len() {
		return nil
	}
	return other
}

func (s *sieve) addPairs(ours, theirs []dict.Record) bool {
	for i, r := range ours {
		if dict.SameMember(r, theirs[i]) && !s.addRecord(r) {
			return false
		}
	}
	return true
}

func (s Set) hasIDsOutsideBitmap() bool {
	if o := s.object(); o != nil {
		return o.strays > 0
	}
	return s.Len() > 0
}

func (s *sieve) siftBatch(batch []candidate, others []Set) []candidate {
	for _, other := range others {
		if len(batch) == 0 {
			break
		}
		if o := other.object(); o != nil && o.table.Len() > 0 {
			batch = s.siftByTable(batch, o)
		} else {
			batch = slices.DeleteFunc(batch, func(c candidate) bool { return other.Has(c.text) != s.keepCommon })
		}
	}
	return batch
}

// siftByTable overlaps the cache misses of a batch: first of all buckets, then of all records.
func (s *sieve) siftByTable(batch []candidate, o *object) []candidate {
	for i := range batch {
		s.probes[i] = o.table.Table().Probe(batch[i].hash)
	}
	table.FollowAll(s.probes[:len(batch)], 16)
	kept := batch[:0]
	for _, c := range batch {
		found := o.table.Table().Find(c.hash, c.is) != 0
		if !found && o.ids.len > 0 {
			id, ok := parseID(c.text)
			found = ok && o.ids.has(id)
		}
		if found == s.keepCommon {
			kept = append(kept, c)
		}
	}
	return kept
}
