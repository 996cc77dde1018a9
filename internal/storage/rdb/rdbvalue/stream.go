package rdbvalue

import (
	"cmp"
	"iter"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/stream"
)

func entriesOf(s *stream.Stream) iter.Seq2[rdb.StreamID, [][]byte] {
	return func(yield func(rdb.StreamID, [][]byte) bool) {
		var fields stream.Fields
		s.All(func(e stream.Entry) bool { return yield(rdb.StreamID(e.ID), fields.Of(e)) })
	}
}

func stateOf(s *stream.Stream) *rdb.StreamState {
	idempotence := s.Idempotence()
	state := &rdb.StreamState{
		Length: uint64(s.Len()), EntriesAdded: s.EntriesAdded,
		LastID: rdb.StreamID(s.LastID), FirstID: rdb.StreamID(s.FirstID()), MaxDeletedID: rdb.StreamID(s.MaxDeletedID),
		IDMP: rdb.IDMP{
			DurationSeconds: uint64(idempotence.DurationSeconds), MaxSize: uint64(idempotence.MaxSize),
			Added: idempotence.Added, Duplicates: idempotence.Duplicates,
		},
	}
	for _, g := range s.Groups() {
		state.Groups = append(state.Groups, groupOf(g))
	}
	for _, p := range s.Producers() {
		producer := rdb.Producer{Name: p.Name}
		for _, r := range p.Receipts {
			producer.Entries = append(producer.Entries, rdb.Produced{IID: r.IID, ID: rdb.StreamID(r.ID)})
		}
		state.IDMP.Producers = append(state.IDMP.Producers, producer)
	}
	return state
}

func groupOf(g *stream.Group) rdb.Group {
	group := rdb.Group{Name: g.Name, LastID: rdb.StreamID(g.LastID), EntriesRead: g.EntriesRead, Pending: make([]rdb.Pending, 0, g.PendingCount())}
	owners := map[*stream.Consumer]int{nil: rdb.NoConsumer}
	for i, c := range g.Consumers() {
		owners[c], group.Consumers = i, append(group.Consumers, rdb.Consumer{Name: c.Name, SeenAt: c.SeenAt, ActiveAt: c.ActiveAt})
	}
	g.Ascend(nil, stream.ID{}, func(p stream.Pending) bool {
		group.Pending = append(group.Pending, rdb.Pending{ID: rdb.StreamID(p.ID), DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries, Consumer: owners[p.Owner]})
		return true
	})
	for _, id := range g.Released() {
		group.Nacked = append(group.Nacked, rdb.StreamID(id))
	}
	return group
}

// loadStream leaves any error in v.
func loadStream(cell *value.Cell, v *rdb.Value) {
	s, heap := stream.Create(cell), cell.Heap()
	for v.Next() {
		s.Append(heap, stream.ID(v.ID), v.Fields, stream.DefaultLimits)
	}
	state, err := v.StreamState()
	if err != nil {
		return
	}
	if s.TopID().Less(stream.ID(state.LastID)) {
		s.LastID = stream.ID(state.LastID)
	}
	s.MaxDeletedID, s.EntriesAdded = stream.ID(state.MaxDeletedID), state.EntriesAdded
	for i := range state.Groups {
		group := &state.Groups[i]
		if state.Uncounted {
			group.EntriesRead = s.AddedUpTo(stream.ID(group.LastID))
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
			s.Remember(heap, []byte(p.Name), stream.Receipt{IID: e.IID, ID: stream.ID(e.ID)})
		}
	}
}

func loadGroup(heap *mem.Heap, s *stream.Stream, group *rdb.Group) {
	g := s.AddGroup(heap, group.Name, stream.ID(group.LastID), group.EntriesRead)
	consumers := make([]*stream.Consumer, len(group.Consumers))
	for i, c := range group.Consumers {
		consumers[i] = g.AddConsumer(heap, c.Name, c.SeenAt)
		consumers[i].ActiveAt = c.ActiveAt
	}
	released := map[rdb.StreamID]uint64{}
	for _, p := range group.Pending {
		if p.Consumer == rdb.NoConsumer {
			released[p.ID] = p.Deliveries
		} else {
			g.Assign(heap, stream.Pending{ID: stream.ID(p.ID), Owner: consumers[p.Consumer], DeliveredAt: p.DeliveredAt, Deliveries: p.Deliveries})
		}
	}
	for _, id := range group.Nacked {
		g.Assign(heap, stream.Pending{ID: stream.ID(id), Deliveries: released[id]})
	}
}
