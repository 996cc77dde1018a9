// Package streamrdb is the form of streams in RDB files and DUMP payloads.
package streamrdb

import (
	"cmp"
	"iter"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// The encodings, each named for what it added. State.Encoding chooses among the last three.
const (
	encOldest  rdb.Encoding = 15
	encCounted rdb.Encoding = 19
	encActive  rdb.Encoding = 21
	encIDMP    rdb.Encoding = 26
	encNacks   rdb.Encoding = 27
)

// Codec reads and writes streams.
var Codec = rdb.Codec{
	Forms: []rdb.Form{
		{Encoding: encOldest, Skip: skip},
		{Encoding: encCounted, Skip: skip},
		{Encoding: encActive, Skip: skip},
		{Encoding: encIDMP, Since: 13, Skip: skip},
		{Encoding: encNacks, Since: 14, Skip: skip},
	},
	Append: appendCell,
	Freeze: freeze,
	Load:   load,
}

func appendCell(dst []byte, cell *value.Cell) ([]byte, rdb.Encoding) {
	s := stream.Of(cell)
	state := stateOf(s)
	return Append(dst, entriesOf(s), state), state.Encoding()
}

// A frozen stream makes a node of each chunk.
type frozen struct {
	value.Frozen
	out    *[]byte
	state  *State
	node   node
	fields stream.Fields
}

func freeze(cell *value.Cell, out *[]byte) (value.Frozen, rdb.Encoding) {
	s := stream.Of(cell)
	f := &frozen{out: out, state: stateOf(s)}
	f.Frozen = s.Freeze(func(e stream.Entry) { f.node.Add(e.ID, f.fields.Of(e)) })
	chunks, _ := s.Index()
	*out = rdb.AppendLength(*out, chunks)
	return f, f.state.Encoding()
}

func (f *frozen) Step(heap *mem.Heap) bool {
	more := f.Frozen.Step(heap)
	*f.out = f.node.Flush(*f.out)
	if !more {
		*f.out = appendState(*f.out, f.state)
	}
	return more
}

func entriesOf(s *stream.Stream) iter.Seq2[stream.ID, [][]byte] {
	return func(yield func(stream.ID, [][]byte) bool) {
		var fields stream.Fields
		s.All(func(e stream.Entry) bool { return yield(e.ID, fields.Of(e)) })
	}
}

func stateOf(s *stream.Stream) *State {
	idempotence := s.Idempotence()
	state := &State{
		Length: uint64(s.Len()), EntriesAdded: s.EntriesAdded,
		LastID: s.LastID, FirstID: s.FirstID(), MaxDeletedID: s.MaxDeletedID,
		IDMP: IDMP{
			DurationSeconds: uint64(idempotence.DurationSeconds), MaxSize: uint64(idempotence.MaxSize),
			Added: idempotence.Added, Duplicates: idempotence.Duplicates,
		},
	}
	for _, g := range s.Groups() {
		state.Groups = append(state.Groups, groupOf(g))
	}
	for _, p := range s.Producers() {
		producer := Producer{Name: p.Name}
		for _, r := range p.Receipts {
			producer.Entries = append(producer.Entries, Produced{IID: r.IID, ID: r.ID})
		}
		state.IDMP.Producers = append(state.IDMP.Producers, producer)
	}
	return state
}

func groupOf(g *stream.Group) Group {
	group := Group{Name: g.Name, LastID: g.LastID, EntriesRead: g.EntriesRead, Pending: make([]Pending, 0, g.PendingCount())}
	owners := map[*stream.Consumer]int{nil: NoConsumer}
	for i, c := range g.Consumers() {
		owners[c], group.Consumers = i, append(group.Consumers, Consumer{Name: c.Name, SeenAt: c.SeenAt, ActiveAt: c.ActiveAt})
	}
	g.Ascend(nil, stream.ID{}, func(p stream.Pending) bool {
		group.Pending = append(group.Pending, Pending{ID: p.ID, DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries, Consumer: owners[p.Owner]})
		return true
	})
	group.Nacked = g.Released()
	return group
}

func load(cell *value.Cell, v *rdb.Value, _, _ int64) {
	s, heap := stream.Create(cell), cell.Heap()
	state := Read(v, func(id stream.ID, fields [][]byte) { s.Append(heap, id, fields, stream.DefaultLimits) })
	if !v.OK() {
		return
	}
	if s.TopID().Less(state.LastID) {
		s.LastID = state.LastID
	}
	s.MaxDeletedID, s.EntriesAdded = state.MaxDeletedID, state.EntriesAdded
	for i := range state.Groups {
		group := &state.Groups[i]
		if state.Uncounted {
			group.EntriesRead = s.AddedUpTo(group.LastID)
		}
		loadGroup(heap, s, group)
	}
	defaults, idmp := s.Idempotence(), &state.IDMP
	idempotence := stream.Idempotence{
		DurationSeconds: cmp.Or(int(min(idmp.DurationSeconds, math.MaxInt32)), defaults.DurationSeconds),
		MaxSize:         cmp.Or(int(min(idmp.MaxSize, math.MaxInt32)), defaults.MaxSize),
		Added:           idmp.Added, Duplicates: idmp.Duplicates,
	}
	if idempotence != defaults {
		*s.EditIdempotence(heap) = idempotence
	}
	for _, p := range idmp.Producers {
		for _, e := range p.Entries {
			s.Remember(heap, []byte(p.Name), stream.Receipt{IID: e.IID, ID: e.ID})
		}
	}
}

func loadGroup(heap *mem.Heap, s *stream.Stream, group *Group) {
	g := s.AddGroup(heap, group.Name, group.LastID, group.EntriesRead)
	consumers := make([]*stream.Consumer, len(group.Consumers))
	for i, c := range group.Consumers {
		consumers[i] = g.AddConsumer(heap, c.Name, c.SeenAt)
		consumers[i].ActiveAt = c.ActiveAt
	}
	released := map[stream.ID]uint64{}
	for _, p := range group.Pending {
		if p.Consumer == NoConsumer {
			released[p.ID] = p.Deliveries
		} else {
			g.Assign(heap, stream.Pending{ID: p.ID, Owner: consumers[p.Consumer], DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries})
		}
	}
	for _, id := range group.Nacked {
		g.Assign(heap, stream.Pending{ID: id, Deliveries: released[id]})
	}
}
