package streamcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// A report writes the named values of a map.
type report struct{ *resp.Writer }

func (r report) numberIfKnown(name string, n int64, known bool) {
	if r.String(name); known {
		r.Int64(n)
	} else {
		r.Null()
	}
}

func (r report) id(name string, id stream.ID) {
	writeID(r.Field(name), id)
}

func (r report) entry(name string, s *stream.Stream, id stream.ID) {
	r.String(name)
	if e, found := s.Get(id); found {
		writeEntry(r.Writer, e)
	} else {
		r.Null()
	}
}

// parseDetail returns how many entries XINFO STREAM lists, or zero without FULL.
func parseDetail(c *engine.Call) (int, error) {
	const defaultCount = 10
	switch {
	case len(c.Args) == 3:
		return 0, nil
	case len(c.Args) == 4 && c.Is(3, "full"):
		return defaultCount, nil
	case len(c.Args) == 6 && c.Is(3, "full") && c.Is(4, "count"):
		count, err := c.Int(5)
		if count < 0 {
			count = defaultCount
		}
		return unlimitedIfZero(count), err
	}
	return 0, c.SubcommandSyntaxError()
}

func xinfoStream(c *engine.Call) error {
	_, s, err := openExisting(c, 2, engine.ForRead)
	if err != nil {
		return err
	}
	limit, err := parseDetail(c)
	if err != nil {
		return err
	}
	r := report{c.Reply}
	if limit == 0 {
		r.counters(s, c.Now, 3)
		r.Field("groups").Int(s.GroupCount())
		r.entry("first-entry", s, s.FirstID())
		r.entry("last-entry", s, s.TopID())
		return nil
	}
	r.counters(s, c.Now, 2)
	r.String("entries")
	writeRange(c.Reply, s, stream.ID{}, stream.MaxID, limit, false)
	r.String("groups")
	r.Array(s.GroupCount())
	for _, g := range s.Groups() {
		r.groupInFull(s, g, limit)
	}
	return nil
}

// counters starts the map for a stream, to which the caller adds some more pairs.
func (r report) counters(s *stream.Stream, now int64, more int) {
	chunks, nodes := s.Index()
	producers, receipts := s.Tracked(now)
	idempotence := s.Idempotence()
	r.Map(13 + more)
	r.Field("length").Int(s.Len())
	r.Field("radix-tree-keys").Int(chunks)
	r.Field("radix-tree-nodes").Int(nodes)
	r.id("last-generated-id", s.LastID)
	r.id("max-deleted-entry-id", s.MaxDeletedID)
	r.Field("entries-added").Int64(int64(s.EntriesAdded))
	r.id("recorded-first-entry-id", s.FirstID())
	r.Field("idmp-duration").Int(idempotence.DurationSeconds)
	r.Field("idmp-maxsize").Int(idempotence.MaxSize)
	r.Field("pids-tracked").Int(producers)
	r.Field("iids-tracked").Int(receipts)
	r.Field("iids-added").Int64(int64(idempotence.Added))
	r.Field("iids-duplicates").Int64(int64(idempotence.Duplicates))
}

// place writes three pairs on how far a group has come.
func (r report) place(s *stream.Stream, g *stream.Group) {
	lag, known := s.Lag(g)
	r.id("last-delivered-id", g.LastID)
	r.numberIfKnown("entries-read", g.EntriesRead, g.EntriesRead != stream.Unknown)
	r.numberIfKnown("lag", lag, known)
}

func (r report) groupInFull(s *stream.Stream, g *stream.Group, limit int) {
	r.Map(8)
	r.Field("name").String(g.Name)
	r.place(s, g)
	r.Field("pel-count").Int(g.PendingCount())
	r.Field("nacked-count").Int(g.ReleasedCount())
	r.pending(g, nil, min(g.PendingCount(), limit))
	r.String("consumers")
	r.Array(g.ConsumerCount())
	for _, consumer := range g.Consumers() {
		r.Map(5)
		r.Field("name").String(consumer.Name)
		r.Field("seen-time").Int64(consumer.SeenAt)
		r.Field("active-time").Int64(consumer.ActiveAt)
		r.Field("pel-count").Int(consumer.PendingCount())
		r.pending(g, consumer, min(consumer.PendingCount(), limit))
	}
}

// pending lists the first n pending entries of a consumer, or of the group if that is nil.
func (r report) pending(g *stream.Group, owner *stream.Consumer, n int) {
	r.String("pending")
	r.Array(n)
	g.Ascend(owner, stream.ID{}, func(p stream.Pending) bool {
		if owner == nil {
			writePending(r.Writer, p, p.DeliveredAt)
		} else {
			r.Array(3)
			writeID(r.Writer, p.ID)
			r.Int64(p.DeliveredAt)
			r.Int64(int64(p.Deliveries))
		}
		n--
		return n > 0
	})
}

func xinfoGroups(c *engine.Call) error {
	_, s, err := openExisting(c, 2, engine.ForRead)
	if err != nil {
		return err
	}
	r := report{c.Reply}
	r.Array(s.GroupCount())
	for _, g := range s.Groups() {
		r.Map(6)
		r.Field("name").String(g.Name)
		r.Field("consumers").Int(g.ConsumerCount())
		r.Field("pending").Int(g.PendingCount())
		r.place(s, g)
	}
	return nil
}

func prefetchConsumers(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
	s, _ := cell.Object().(*stream.Stream)
	return s != nil && s.PrefetchConsumers(args[3], hint.Stage)
}

func xinfoConsumers(c *engine.Call) error {
	_, s, err := openExisting(c, 2, engine.ForRead)
	if err != nil {
		return err
	}
	g := s.Group(c.Args[3])
	if g == nil {
		return errNoGroup(c)
	}
	r := report{c.Reply}
	consumers := g.Consumers()
	r.Array(len(consumers))
	for _, consumer := range consumers {
		inactive := consumer.ActiveAt
		if inactive != stream.Unknown {
			inactive = c.Now - inactive
		}
		r.Map(4)
		r.Field("name").String(consumer.Name)
		r.Field("pending").Int(consumer.PendingCount())
		r.Field("idle").Int64(max(c.Now-consumer.SeenAt, 0))
		r.Field("inactive").Int64(inactive)
	}
	return nil
}
