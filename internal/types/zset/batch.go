package zset

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A batch is a few elements on their way through an operation, whose cache misses overlap.
type batch struct {
	items  [table.BatchLen]batchItem
	text   []byte // copies of the short members of a Plain
	walker table.Walker
	rooms  [table.BatchLen]dict.Room
}

// A longer member of a Plain ends its batch, instead of being copied.
const maxCopiedBytes = 1 << 10

type batchItem struct {
	member []byte
	hash   uint64
	score  float64
	other  float64 // the score in another input, or NaN if the member is not there
}

func (item *batchItem) set(member []byte, score float64) {
	item.member, item.hash, item.score = member, dict.Hash(member), score
}

// read makes a record the i-th item.
func (b *batch) read(i int, r dict.Record) {
	if dict.IsShort(r) {
		b.items[i].set(dict.Short(r), readScore(dict.LikelyTail(r).Bytes(floatBytes)))
	} else {
		b.items[i].set(dict.MemberIn(&b.rooms[i], r), scoreOf(r))
	}
}

func (in *Input) large() *large {
	if in.Plain != nil {
		return nil
	}
	return in.Sorted.large()
}

// scan gives the elements of an input to consume, some at a time, until that returns false.
func (b *batch) scan(in *Input, consume func([]batchItem) bool) {
	if l := in.large(); l != nil {
		// In the order of their hashes, members meet other tables from front to back.
		b.walker.Batches(&l.index, func(records []dict.Record) bool {
			for i, r := range records {
				b.read(i, r)
			}
			return consume(b.items[:len(records)])
		})
		return
	}
	n := 0
	flush := func() bool {
		items := b.items[:n]
		n, b.text = 0, b.text[:0]
		return consume(items)
	}
	add := func(member []byte, score float64) bool {
		b.items[n].set(member, score)
		n++
		return n < len(b.items) || flush()
	}
	if in.Plain == nil {
		in.Sorted.All(add)
	} else {
		in.Plain.All(func(member []byte) bool {
			if len(member) > maxCopiedBytes {
				b.items[n].set(member, 1)
				n++
				return flush()
			}
			b.text = append(b.text, member...)
			return add(b.text[len(b.text)-len(member):], 1)
		})
	}
	if n > 0 {
		flush()
	}
	b.text = nil
}

// scanPaired is scan of the first input with lookUp in the second, if there is
// one. It may leave out members that the second lacks.
func (b *batch) scanPaired(inputs []Input, consume func([]batchItem) bool) {
	// Joining reads all of the larger index, which beyond this ratio takes longer than the lookups.
	const maxJoinRatio = 6
	if len(inputs) == 1 {
		b.scan(&inputs[0], consume)
		return
	}
	first, second := inputs[0].large(), inputs[1].large()
	if first == nil || second == nil || second.Len() > maxJoinRatio*first.Len() {
		b.scan(&inputs[0], func(items []batchItem) bool {
			inputs[1].lookUp(items)
			return consume(items)
		})
		return
	}
	b.walker.Join(&first.index, &second.index, func(inFirst, inSecond []dict.Record) bool {
		n := 0
		for i, r := range inFirst {
			if dict.SameMember(r, inSecond[i]) {
				b.read(n, r)
				b.items[n].other = scoreOf(inSecond[i])
				n++
			}
		}
		return consume(b.items[:n])
	})
}

// lookUp sets the other score of each item.
func (in *Input) lookUp(items []batchItem) {
	if l := in.large(); l != nil {
		l.lookUp(items)
		return
	}
	for i := range items {
		score, found := 1.0, false
		if in.Plain != nil {
			found = in.Plain.Has(items[i].member)
		} else {
			score, found = in.Sorted.Score(items[i].member)
		}
		if items[i].other = score; !found {
			items[i].other = math.NaN()
		}
	}
}

func (l *large) lookUp(items []batchItem) {
	var probes [table.BatchLen]table.Probe
	for i := range items {
		probes[i] = l.index.Probe(items[i].hash)
	}
	table.FollowAll(probes[:len(items)], recordPrefetchBytes)
	for i := range items {
		item := &items[i]
		item.other = math.NaN()
		if r := l.find(item.hash, item.member); r != 0 {
			item.other = scoreOf(r)
		}
	}
}

// keep returns the items that the last lookup found, or else those that it did not.
func keep(items []batchItem, found bool) []batchItem {
	n := 0
	for i := range items {
		if math.IsNaN(items[i].other) != found {
			if n != i {
				items[n] = items[i]
			}
			n++
		}
	}
	return items[:n]
}
