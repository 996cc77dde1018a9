package streamcmd

import (
	"cmp"
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// A claim is the terms on which XCLAIM and XAUTOCLAIM move pending entries.
type claim struct {
	group
	to            *stream.Consumer
	minIdle       int64
	deliveredAt   int64
	deliveries    int64 // negative to count as usual
	force, justID bool
	lastID        stream.ID
	refusal       error // why it has stopped claiming
}

// take moves a pending entry and writes it, unless its owner has not had it for long enough, or there is no memory.
func (cl *claim) take(c *engine.Call, p stream.Pending, e stream.Entry) bool {
	if p.Owner != nil && cl.minIdle > 0 && c.Now-p.DeliveredAt < cl.minIdle {
		return false
	}
	moved, from := redelivered(p, cl.to, cl.deliveredAt), c.Reply.Mark()
	if cl.justID {
		moved.Deliveries = p.Deliveries
		writeID(c.Reply, p.ID)
	} else {
		writeEntry(c.Reply, e)
	}
	if cl.refusal = cl.afford(from, cl.to, 1); cl.refusal != nil {
		return false
	}
	if cl.deliveries >= 0 {
		moved.Deliveries = uint64(cl.deliveries)
	}
	cl.assign(moved)
	cl.key.Amended()
	cl.to.ActiveAt = c.Now
	return true
}

func (cl *claim) parseOptions(c *engine.Call, i int) (err error) {
	for ; i < len(c.Args) && err == nil; i++ {
		switch hasValue := i+1 < len(c.Args); {
		case c.Is(i, "force"):
			cl.force = true
		case c.Is(i, "justid"):
			cl.justID = true
		case hasValue && c.Is(i, "idle"):
			i++
			cl.deliveredAt, err = anyInt(c, i, engine.Error("ERR Invalid IDLE option argument for XCLAIM"))
			cl.deliveredAt = c.Now - cl.deliveredAt
		case hasValue && c.Is(i, "time"):
			i++
			cl.deliveredAt, err = anyInt(c, i, engine.Error("ERR Invalid TIME option argument for XCLAIM"))
		case hasValue && c.Is(i, "retrycount"):
			i++
			cl.deliveries, err = anyInt(c, i, engine.Error("ERR Invalid RETRYCOUNT option argument for XCLAIM"))
		case hasValue && c.Is(i, "lastid"):
			i++
			cl.lastID, err = parseID(c.Args[i])
		default:
			err = engine.Errorf("ERR Unrecognized XCLAIM option '%s'", quote(c.Args[i]))
		}
	}
	if cl.deliveredAt < 0 || cl.deliveredAt > c.Now {
		cl.deliveredAt = c.Now
	}
	return err
}

func xclaim(c *engine.Call) (err error) {
	cl := claim{deliveredAt: c.Now, deliveries: -1}
	if cl.group, err = openGroup(c, readAndChange); err != nil {
		return err
	}
	if cl.minIdle, err = anyInt(c, 4, engine.Error("ERR Invalid min-idle-time argument for XCLAIM")); err != nil {
		return err
	}
	var room fewIDs
	ids, _ := room.parse(c.Args[5:]) // The options start where the IDs end.
	if err := cl.parseOptions(c, 5+len(ids)); err != nil {
		return err
	}
	if err := cl.reserveConsumer(c.Args[3]); err != nil {
		return err
	}
	if cl.LastID.Less(cl.lastID) {
		cl.LastID = cl.lastID
		cl.recordPlace()
	}
	cl.to = cl.consumer(c.Args[3])
	start, n := c.Reply.Mark(), 0
	for _, id := range ids {
		e, exists := cl.stream.Get(id)
		p, pending := cl.Find(id)
		if !pending {
			p.Deliveries = 1
		}
		if pending && !exists {
			cl.abandon(id)
		} else if exists && (pending || cl.force) && cl.take(c, p, e) {
			n++
		}
		if cl.refusal != nil {
			break
		}
	}
	if n == 0 && cl.refusal != nil {
		return cl.refusal
	}
	c.Reply.ArrayAt(start, n)
	return nil
}

const (
	// attemptsPerClaim bounds how many pending entries XAUTOCLAIM examines.
	attemptsPerClaim = 10
	// absurdCount is a COUNT that Redis refuses on any machine, as it allocates for it in advance.
	absurdCount = 1 << 43
)

func (cl *claim) parseScan(c *engine.Call) (from stream.ID, count int64, err error) {
	const maxCount = math.MaxInt64 / 16
	if cl.minIdle, err = anyInt(c, 4, engine.Error("ERR Invalid min-idle-time argument for XAUTOCLAIM")); err != nil {
		return from, 0, err
	}
	from, err = parseStart(c.Args[5])
	count = 100
	for i := 6; i < len(c.Args) && err == nil; i++ {
		switch {
		case c.Is(i, "count") && i+1 < len(c.Args):
			i++
			count, err = c.IntBetween(i, 1, maxCount, engine.Error("ERR COUNT must be > 0"))
		case c.Is(i, "justid"):
			cl.justID = true
		default:
			err = engine.ErrSyntax
		}
	}
	return from, count, err
}

// affordGone is afford for the n-th pending entry that is no longer in the stream. Their IDs end the reply.
func (cl *claim) affordGone(n int) error {
	const idBytes = 48
	c := cl.key.Call
	return cmp.Or(c.Reserve(idBytes), c.ReservePart(n*idBytes), c.ReserveEffects(2*idBytes+len(cl.key.Name())+len(cl.Name)))
}

func xautoclaim(c *engine.Call) error {
	cl := claim{deliveredAt: c.Now, deliveries: -1}
	from, count, err := cl.parseScan(c)
	if err != nil {
		return err
	}
	if cl.group, err = openGroup(c, readAndChange); err != nil {
		return err
	}
	if count >= absurdCount {
		return engine.Error("ERR Insufficient memory, failed allocating transient memory, COUNT too high.")
	}
	if err := cl.reserveConsumer(c.Args[3]); err != nil {
		return err
	}
	cl.to = cl.consumer(c.Args[3])
	var gone []stream.ID
	start, n := c.Reply.Mark(), 0
	p, more := cl.Ceiling(from)
	for attempts := count * attemptsPerClaim; more && attempts > 0 && int64(n+len(gone)) < count; attempts-- {
		if e, exists := cl.stream.Get(p.ID); !exists {
			if cl.refusal = cl.affordGone(len(gone) + 1); cl.refusal != nil {
				break
			}
			cl.abandon(p.ID)
			gone = append(gone, p.ID)
		} else if cl.take(c, p, e) {
			n++
		} else if cl.refusal != nil {
			break
		}
		p, more = cl.After(p.ID)
	}
	if n+len(gone) == 0 && cl.refusal != nil {
		return cl.refusal
	}
	claimed := c.Reply.Mark()
	c.Reply.Array(3)
	writeID(c.Reply, p.ID)
	c.Reply.Array(n)
	c.Reply.MoveBack(claimed, start)
	c.Reply.Array(len(gone))
	for _, id := range gone {
		writeID(c.Reply, id)
	}
	return nil
}
