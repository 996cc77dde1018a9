package replica

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	receiveBytes = 256 << 10
	ackInterval  = time.Second
)

var (
	errHalted   = errors.New("the link was ended here")
	errReloaded = errors.New("the data was reloaded")
)

// An applier runs the stream of one connection to the master, as a client that CLIENT LIST shows.
type applier struct {
	link    *link
	conn    *client.Conn
	hangUp  context.CancelFunc
	session *engine.Session
	acks    chan struct{}

	// These belong to the goroutine that runs the stream.
	ackWanted bool
	noted     uint64 // the session's position in the journal at the last note

	// Node.mu guards these.
	input   []byte // what has arrived and is not in the backlog
	settled int64  // of the session's input, that is
	stored  progress
}

// progress is an offset in the stream, and the position in the journal that holds its effects.
type progress struct {
	offset   int64
	position uint64
}

// attach takes up the history that the master has offered. It needs the gate exclusively.
func (a *applier) attach(ctx context.Context, have place, o offer) error {
	l, n := a.link, a.link.node
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case n.loading, !o.full && (!n.active || have != place{n.id, n.backlog.End(), n.db}):
		return errReloaded
	case o.db < 0 || o.db >= n.engine.Keyspace.Databases():
		l.stop(fmt.Errorf("the master has selected database %d, which the setting databases does not allow", o.db))
		return l.lastError
	case o.full:
		n.restartHistory(o.place)
	case o.id != n.id:
		n.branch(o.id)
	}
	s := n.engine.Connect(a, a)
	s.Follow()
	s.Master, s.User, s.DB = true, acl.Superuser(), o.db
	a.session, a.stored = s, progress{o.offset, n.noteInJournal(o.place)}
	if o.full {
		a.stored.position = 0 // All of it is in the journal's snapshot, which has been synced.
	}
	l.applier, l.state, l.changedAt, l.lastError = a, connected, time.Now(), nil
	l.afresh = false
	n.reconcile()
	n.engine.Log.Info("following the master", "master", l.master.Address(), "resumed", !o.full, "offset", o.offset)
	return nil
}

// settle moves what has been applied into the backlog. Others than the applier's goroutine need the gate exclusively.
func (a *applier) settle() {
	l, n, s := a.link, a.link.node, a.session
	if l.applier != a {
		return
	}
	fresh := s.Applied - a.settled
	n.backlog.relay(a.input[:fresh])
	a.input, a.settled, n.db = a.input[fresh:], s.Applied, s.DB
	if s.Failure != nil {
		l.stop(fmt.Errorf("cannot apply the master's command %w", s.Failure))
		n.forgetHistory() // Only a fresh copy gets past that command.
		a.detach()
	}
}

func (a *applier) detach() {
	if l := a.link; l.applier == a {
		l.applier, l.state, l.changedAt = nil, idle, time.Now()
	}
	a.hangUp()
}

// halt stops the stream where it is. It needs the gate exclusively.
func (a *applier) halt() {
	a.settle()
	a.session.Halt(errHalted)
	a.detach()
}

func (a *applier) run(ctx context.Context) error {
	var acknowledging sync.WaitGroup
	acknowledging.Go(func() { a.acknowledge(ctx) })
	err := a.applyStream()
	a.link.node.exclusively(func(*engine.Call) {
		a.halt()
		a.link.node.reconcile()
	})
	acknowledging.Wait()
	a.session.Close()
	return err
}

func (a *applier) applyStream() error {
	// buf holds an open transaction, which has been fed, and then an incomplete command.
	buf, fed := make([]byte, 0, receiveBytes), 0
	for {
		if cap(buf)-len(buf) < receiveBytes/4 {
			buf = slices.Grow(buf, receiveBytes)
		}
		n, err := a.conn.Read(buf[len(buf):min(cap(buf), len(buf)+receiveBytes)])
		if err != nil {
			return err
		}
		a.session.BytesIn.Add(int64(n))
		buf = buf[:len(buf)+n]
		used, left, err := a.apply(buf, fed)
		if err != nil {
			return err
		}
		if done := len(buf) - left; done > 0 && cap(buf) > 4*receiveBytes && left < receiveBytes {
			buf, fed = append(make([]byte, 0, 2*receiveBytes), buf[done:]...), fed+used-done
		} else if fed += used - done; done > 0 {
			buf = append(buf[:0], buf[done:]...)
		}
	}
}

// apply runs input from an index on. It returns how much it has fed, and how much at the end of input has yet to take effect.
func (a *applier) apply(input []byte, from int) (used, left int, err error) {
	n, s := a.link.node, a.session
	n.locked(func() { a.input = input })
	for again := true; again; s.Reply.Reset() {
		var size int
		size, again = s.Feed(input[from+used:])
		used += size
	}
	var reached progress
	n.engine.System(engine.ShardByShard, func(*engine.Call) {
		n.mu.Lock()
		defer n.mu.Unlock()
		if a.settle(); a.link.applier != a {
			err = errHalted
			return
		}
		left, reached = len(a.input), progress{n.backlog.End(), a.stored.position}
		if s.Position() != a.noted {
			a.noted, reached.position = s.Position(), n.noteInJournal(place{n.id, reached.offset, n.db})
		}
	})
	if err == nil {
		err = n.engine.AwaitJournal(reached.position)
	}
	if err != nil {
		return 0, 0, err
	}
	if n.locked(func() { a.stored = reached }); a.ackWanted {
		a.ackWanted = false
		signal(a.acks)
	}
	return used, left, nil
}

// AcknowledgeSoon has the master told how far its stream has been applied, if s is its session.
func AcknowledgeSoon(s *engine.Session) {
	if a, ok := s.Link.(*applier); ok {
		a.ackWanted = true
	}
}

// acknowledge reports progress when asked, every second, and when more has reached the disk.
func (a *applier) acknowledge(ctx context.Context) {
	n := a.link.node
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	var sentAt time.Time
	var syncing progress // the next to be synced
	for asked, synced := true, int64(-1); ; {
		var now progress
		n.locked(func() { now = a.stored })
		before := synced
		if n.store.Sync(now.position, false) {
			synced, syncing = now.offset, now
		} else if n.store.Sync(syncing.position, false) {
			synced, syncing = syncing.offset, now
		}
		if asked || synced != before || time.Since(sentAt) >= ackInterval-tickInterval/2 {
			if sentAt = time.Now(); a.sendAck(now.offset, synced) != nil {
				a.hangUp()
			}
		}
		select {
		case <-a.acks:
			asked = true
		case <-ticker.C:
			asked = false
		case <-ctx.Done():
			return
		}
	}
}

func (a *applier) sendAck(applied, synced int64) error {
	ack := []string{"REPLCONF", "ACK", strconv.FormatInt(applied, 10)}
	if synced >= 0 {
		ack = append(ack, "FACK", strconv.FormatInt(synced, 10))
	}
	a.conn.Send(ack...)
	return a.conn.Flush()
}

// An applier is its session's engine.Link and outbox.Socket. The master is sent no replies.

func (a *applier) Wake()                          {}
func (a *applier) Stall()                         {}
func (a *applier) LocalAddr() net.Addr            { return a.conn.LocalAddr() }
func (a *applier) RemoteAddr() net.Addr           { return a.conn.RemoteAddr() }
func (a *applier) TryWrite(p []byte) (int, error) { return len(p), nil }
func (a *applier) WriteAll(net.Buffers) error     { return nil }
func (a *applier) Abort()                         { a.hangUp() }
func (a *applier) MayHold(_, _ int64) bool        { return true }
