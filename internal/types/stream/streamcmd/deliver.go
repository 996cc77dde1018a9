package streamcmd

import (
	"math"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// Commands that deliver entries journal each change to the group as they make it.

// consumer returns the consumer with a name, creating it if need be, and notes that it was seen.
func (g group) consumer(name []byte) *stream.Consumer {
	c := g.key.Call
	consumer := g.Consumer(name)
	if consumer == nil {
		consumer = g.AddConsumer(g.key.Heap(), string(name), c.Now)
		g.key.Noted(config.EventStream, "xgroup-createconsumer")
		c.Effect("XGROUP").String("CREATECONSUMER").Bytes(g.key.Name()).String(g.Name).Bytes(name)
	}
	consumer.SeenAt = c.Now
	return consumer
}

// reserveConsumer comes before consumer.
func (g group) reserveConsumer(name []byte) error {
	if g.Consumer(name) != nil {
		return nil
	}
	c := g.key.Call
	if err := c.ReserveGrowth(len(name)); err != nil {
		return err
	}
	return c.ReserveEffects(len(name))
}

// afford comes between writing an entry, from a mark on, and delivering it. If there is no memory for
// that it takes the entry back, and the command ends with those before: no client counts on getting all.
func (g group) afford(from resp.Mark, to *stream.Consumer, unrecorded int) error {
	const effectBytes = 192
	c := g.key.Call
	bytes := unrecorded * (effectBytes + len(g.key.Name()) + len(g.Name) + len(to.Name))
	err := c.ReservePart(0)
	if err == nil {
		err = c.ReserveEffects(bytes)
	}
	if err == nil && g.PendingCount()%pendingPerCheck == 0 {
		err = c.ReserveGrowth(0)
	}
	if err != nil {
		c.Reply.Truncate(from)
		c.Reply.Overflowed = false
	}
	return err
}

// afford is group.afford within the reading's own limits.
func (r *reading) afford(g group, from resp.Mark, to *stream.Consumer, unrecorded int) error {
	if err := r.total.admit(g.key.Call.Reply, from); err != nil {
		return err
	}
	return g.afford(from, to, unrecorded)
}

// pendingPerCheck is how often a group's growing list of pending entries is held to the limits.
const pendingPerCheck = 64

// setPending makes an entry pending as p says, and wakes the readers that wait to claim a later one.
func (g group) setPending(p stream.Pending) {
	g.Assign(g.key.Heap(), p)
	if p.DeliveredAt < g.AwaitedDelivery {
		g.AwaitedDelivery = 0
		g.key.WakeWaiters()
	}
}

// assign makes an entry pending with a consumer.
func (g group) assign(p stream.Pending) {
	g.setPending(p)
	if r := g.key.Call.Effect("XCLAIM"); r != nil {
		recordID(r.Bytes(g.key.Name()).String(g.Name).String(p.Owner.Name).Int(0), p.ID)
		r.String("TIME").Int(p.DeliveredAt).String("RETRYCOUNT").Int(int64(p.Deliveries)).String("FORCE").String("JUSTID")
	}
}

// abandon drops a pending entry that is no longer in the stream.
func (g group) abandon(id stream.ID) {
	g.Acknowledge(g.key.Heap(), id)
	g.key.Amended()
	recordID(g.key.Call.Effect("XACK").Bytes(g.key.Name()).String(g.Name), id)
}

func (g group) recordPlace() {
	g.key.Amended()
	if r := g.key.Call.Effect("XGROUP"); r != nil {
		// After XSETID ENTRIESADDED the count can overflow, and a replay would refuse that.
		recordID(r.String("SETID").Bytes(g.key.Name()).String(g.Name), g.LastID).String("ENTRIESREAD").Int(max(g.EntriesRead, stream.Unknown))
	}
}

// redelivered returns a pending entry as it is after one more delivery.
func redelivered(p stream.Pending, to *stream.Consumer, now int64) stream.Pending {
	return stream.Pending{ID: p.ID, Owner: to, DeliveredAt: now, Deliveries: min(p.Deliveries+1, math.MaxInt64)}
}

// serveGroup writes the array of entries for one stream of an XREADGROUP. It reports whether that belongs in the reply.
func (r *reading) serveGroup(c *engine.Call, src *source) bool {
	if r.refusal = src.reserveConsumer(r.consumer); r.refusal != nil {
		return false
	}
	consumer, start, n := src.consumer(r.consumer), c.Reply.Mark(), 0
	history := src.after != stream.MaxID
	if history {
		n = r.deliverAgain(c, src, consumer)
	} else if r.claim {
		n = r.deliverIdle(c, src.group, consumer)
	}
	if !history && n < r.limit && r.refusal == nil {
		n += r.deliverUnread(c, src.group, consumer, r.limit-n)
	}
	c.Reply.ArrayAt(start, n)
	return n > 0 || history && r.refusal == nil
}

// deliverAgain writes the consumer's own pending entries.
func (r *reading) deliverAgain(c *engine.Call, src *source, consumer *stream.Consumer) (n int) {
	low, _ := src.after.Next()
	src.Ascend(consumer, low, func(p stream.Pending) bool {
		from := c.Reply.Mark()
		e, found := src.stream.Get(p.ID)
		if found {
			writeEntry(c.Reply, e)
		} else {
			c.Reply.Array(2)
			writeID(c.Reply, p.ID)
			c.Reply.NullArray()
		}
		if r.refusal = r.afford(src.group, from, consumer, 1); r.refusal != nil {
			return false
		}
		if found {
			src.assign(redelivered(p, consumer, c.Now))
		}
		n++
		return n < r.limit
	})
	return n
}

// deliverIdle takes over the entries that have been pending longest.
func (r *reading) deliverIdle(c *engine.Call, g group, consumer *stream.Consumer) int {
	idle := make([]stream.Pending, 0, 16)
	g.Oldest(g.key.Heap(), func(p stream.Pending) bool {
		if c.Now-p.DeliveredAt < r.minIdle {
			return false
		}
		if e, found := g.stream.Get(p.ID); found {
			from := c.Reply.Mark()
			writeLongEntry(c.Reply, e, 2)
			c.Reply.Int64(c.Now - p.DeliveredAt)
			c.Reply.Int64(int64(p.Deliveries))
			if r.refusal = r.afford(g, from, consumer, len(idle)+1); r.refusal != nil {
				return false
			}
			idle = append(idle, p)
		}
		return len(idle) < r.limit
	})
	for _, p := range idle {
		g.assign(redelivered(p, consumer, c.Now))
	}
	if len(idle) > 0 {
		consumer.ActiveAt = c.Now
		g.key.Amended()
	}
	return len(idle)
}

func (r *reading) deliverUnread(c *engine.Call, g group, consumer *stream.Consumer, limit int) (n int) {
	lastID, entriesRead := g.LastID, g.EntriesRead
	g.stream.Unread(g.Group, func(e stream.Entry) bool {
		from := c.Reply.Mark()
		if r.claim {
			writeLongEntry(c.Reply, e, 2)
			c.Reply.Int(0)
			c.Reply.Int(0)
		} else {
			writeEntry(c.Reply, e)
		}
		if r.refusal = r.afford(g, from, consumer, 1); r.refusal != nil {
			g.LastID, g.EntriesRead = lastID, entriesRead
			return false
		}
		lastID, entriesRead = g.LastID, g.EntriesRead
		if !r.noAck {
			g.assign(stream.Pending{ID: e.ID, Owner: consumer, DeliveredAt: c.Now, Deliveries: 1})
			consumer.ActiveAt = c.Now
		}
		n++
		return n < limit
	})
	if n > 0 {
		g.recordPlace()
	}
	return n
}
