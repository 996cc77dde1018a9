package forward

import (
	"context"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// A Host runs what followers forward.
type Host struct {
	Engine *engine.Engine
	// Period is how often each end shows that it is there.
	Period time.Duration
	// Committed returns the last committed entry.
	Committed func() uint64
	// ReadIndex is Committed once a majority has confirmed that the member leads, or zero if it does not.
	ReadIndex func() uint64
	// Deposed is the error with which a blocked command ends when the member stops leading.
	Deposed error
}

// Serve is the link.Handler of Service.
func (h *Host) Serve(ctx context.Context, conn *link.Conn) {
	w, guests := newWire(conn, h.Engine.Memory), map[int64]*Guest{}
	var running sync.WaitGroup
	defer running.Wait()
	w.exchange(ctx, h.Period, func(m message) {
		g := guests[m.session]
		switch {
		case m.kind == askIndex:
			running.Go(func() { w.send(message{kind: readIndex, entry: h.ReadIndex()}, nil) })
		case m.kind == introduce && g == nil:
			g = newGuest(h, w, m)
			guests[m.session] = g
			running.Go(g.serve)
		case g == nil:
		case m.kind == leave:
			delete(guests, m.session)
			g.Abort()
		default:
			g.receive(m)
		}
	})
	for _, g := range guests {
		g.Abort()
	}
}
