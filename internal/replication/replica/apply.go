package replica

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/storage/apply"
)

const (
	ackInterval = time.Second
	// maxRoomWait is how long the link stays up while there is no room for the master's writes.
	maxRoomWait = 2 * time.Second
	// The journal notes the offset after this much of the stream, even if that changes nothing.
	maxUnnotedBytes = 1 << 10
	// From this size on, writing the journal takes longer than handing it to another core.
	backgroundStoreBytes = 64 << 10
)

var (
	errHalted   = errors.New("the link was ended here")
	errReloaded = errors.New("the data was reloaded")
)

// An upstream applies the stream of one connection to the master, as a client that CLIENT LIST shows.
type upstream struct {
	link   *link
	conn   *client.Conn
	hangUp context.CancelFunc
	// sameKind means that the master is a Redstart, whose effects cannot fail on the same data.
	sameKind bool
	session  *engine.Session
	applier  *apply.Applier
	acks     chan struct{}
	received atomic.Int64 // the offset that has arrived

	// These belong to the goroutine that runs the stream.
	ackWanted bool
	applied   progress
	noted     int64 // the offset at applied.position
	note      []byte
	storing   chan error // while the journal is written in the background

	stored progress // changes with Node.mu held
}

// progress is an offset in the stream, and the position in the journal that holds its effects.
type progress struct {
	offset   int64
	position uint64
}

// attach takes up the history that the master has offered. It needs the gate exclusively.
func (u *upstream) attach(ctx context.Context, have streamPoint, o offer) error {
	l, n := u.link, u.link.node
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case n.loading, !o.full && (!n.active || have != n.end()):
		return errReloaded
	case o.db < 0 || o.db >= n.engine.Keyspace.Databases():
		l.stop(fmt.Errorf("the master has selected database %d, which the setting databases does not allow", o.db))
		return l.lastError
	case o.full:
		n.restartHistory(o.streamPoint)
		n.hasOwnWrites.Store(false)
	case o.id != n.id:
		n.branch(o.id)
	}
	s := n.engine.Connect(u, u)
	s.Master, s.User, s.DB = true, acl.Superuser(), o.db
	u.session, u.applier = s, apply.New(n.engine, apply.Options{
		Session: s, Runs: u, AdmitWrite: n.store.AdmitWrite,
		Wait:      func(_ error, waited time.Duration) bool { return waited < maxRoomWait },
		MayDiffer: func() bool { return !u.sameKind || n.hasOwnWrites.Load() },
	})
	u.applier.SetLive(true)
	l.upstream, l.state, l.changedAt, l.lastError = u, connected, time.Now(), nil
	l.afresh, l.outOfRoom = false, false
	n.reconcile()

	u.applied, u.noted = progress{o.offset, n.noteInJournal(o.streamPoint)}, o.offset
	if j := n.store.Journal(); j != nil && n.engine.AdmitWrite(0) == nil {
		_ = j.Write(u.applied.position) // so that a restart resumes from now on. A journal that fails stops the server.
	}
	s.Reveal(u.applied.position)
	u.stored = u.applied
	if o.full {
		u.stored.position = 0 // All of it is in the journal's snapshot, which has been synced.
	}
	u.received.Store(o.offset)
	n.engine.Log.Info("following the master", "master", l.master.Address(), "resumed", !o.full, "offset", o.offset)
	return nil
}

// BeginRun is part of engine.ReplayRuns.
func (u *upstream) BeginRun() { u.link.node.trailer.Hold() }

// EndRun moves what has been applied into the backlog, and has the journal note the new offset.
func (u *upstream) EndRun(applied []byte, db int, exact bool) {
	l, n := u.link, u.link.node
	n.mu.Lock()
	defer n.mu.Unlock()
	if l.upstream == u {
		n.backlog.relay(applied)
		n.db, u.applied.offset = db, n.backlog.End()
	}
	if !exact {
		n.forgetHistory()
	}
	u.note = n.appendTrailer(u.note[:0])
	if u.session.Position() == u.applied.position && u.applied.offset-u.noted > maxUnnotedBytes && len(u.note) > 0 && n.engine.AdmitWrite(0) == nil {
		u.session.Reveal(n.noteInJournal(n.end()))
	}
	if position := u.session.Position(); position != u.applied.position {
		u.applied.position, u.noted = position, u.applied.offset
	}
	n.trailer.Release(u.note)
}

// halt stops the stream where it is. It needs the gate exclusively.
func (u *upstream) halt() {
	u.applier.Stop(errHalted)
	if l := u.link; l.upstream == u {
		l.upstream, l.state, l.changedAt = nil, idle, time.Now()
	}
	u.hangUp()
}

func (u *upstream) run(ctx context.Context) error {
	l, n := u.link, u.link.node
	var acknowledging sync.WaitGroup
	acknowledging.Go(func() { u.acknowledge(ctx) })
	err := u.applier.Stream(ctx, u, u.store)
	_ = u.awaitStoring() // A journal that fails stops the server.
	n.exclusively(func(*engine.Call) {
		if _, final := errors.AsType[*apply.Failure](err); final && l.upstream == u {
			l.stop(fmt.Errorf("cannot apply the master's %w", err))
			n.forgetHistory() // Only a fresh copy gets past that command.
		}
		u.halt()
		n.reconcile()
	})
	acknowledging.Wait()
	u.applier.Close()
	return err
}

func (u *upstream) Read(p []byte) (int, error) {
	n, err := u.conn.Read(p)
	u.session.BytesIn.Add(int64(n))
	u.received.Add(int64(n))
	return n, err
}

// store has the journal take what has been applied. If that is much, the next is applied meanwhile.
func (u *upstream) store() error {
	if err := u.awaitStoring(); err != nil {
		return err
	}
	applied, ack := u.applied, u.ackWanted
	much := applied.offset-u.stored.offset >= backgroundStoreBytes && applied.position != u.stored.position
	u.ackWanted = false
	if !much || runtime.GOMAXPROCS(0) == 1 {
		return u.storeUpTo(applied, ack)
	}
	done := make(chan error, 1)
	u.storing = done
	go func() { done <- u.storeUpTo(applied, ack) }()
	return nil
}

func (u *upstream) awaitStoring() (err error) {
	if u.storing != nil {
		err, u.storing = <-u.storing, nil
	}
	return err
}

// storeUpTo waits until the journal has that much, which may then be acknowledged.
func (u *upstream) storeUpTo(applied progress, ack bool) error {
	n := u.link.node
	if err := n.engine.AwaitJournal(applied.position); err != nil {
		return err
	}
	n.locked(func() { u.stored = applied })
	if ack {
		signal(u.acks)
	}
	return nil
}

// AcknowledgeSoon has the master told how far its stream has been applied, if s is its session.
func AcknowledgeSoon(s *engine.Session) {
	if u, ok := s.Link.(*upstream); ok {
		u.ackWanted = true
	}
}

// acknowledge reports progress when asked, every second, and when more has reached the disk.
func (u *upstream) acknowledge(ctx context.Context) {
	n := u.link.node
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	var sentAt time.Time
	var syncing progress // the next to be synced
	for asked, synced := true, int64(-1); ; {
		var now progress
		n.locked(func() { now = u.stored })
		before := synced
		if n.store.Sync(now.position, false) {
			synced, syncing = now.offset, now
		} else if n.store.Sync(syncing.position, false) {
			synced, syncing = syncing.offset, now
		}
		if asked || synced != before || time.Since(sentAt) >= ackInterval-tickInterval/2 {
			sentAt = time.Now()
			if err := u.sendAck(now.offset, synced); err != nil {
				u.hangUp()
			}
		}
		select {
		case <-u.acks:
			asked = true
		case <-ticker.C:
			asked = false
		case <-ctx.Done():
			return
		}
	}
}

func (u *upstream) sendAck(applied, synced int64) error {
	ack := []string{"REPLCONF", "ACK", strconv.FormatInt(applied, 10)}
	if synced >= 0 {
		ack = append(ack, "FACK", strconv.FormatInt(synced, 10))
	}
	u.conn.Send(ack...)
	return u.conn.Flush()
}

// An upstream is its session's engine.Link and outbox.Socket. The master is sent no replies.

func (u *upstream) Wake()                          {}
func (u *upstream) Stall()                         {}
func (u *upstream) LocalAddr() net.Addr            { return u.conn.LocalAddr() }
func (u *upstream) RemoteAddr() net.Addr           { return u.conn.RemoteAddr() }
func (u *upstream) TryWrite(p []byte) (int, error) { return len(p), nil }
func (u *upstream) WriteAll(net.Buffers) error     { return nil }
func (u *upstream) Abort()                         { u.hangUp() }
func (u *upstream) MayAllocate(int) bool           { return true }
func (u *upstream) MayHold(_, _ int64) bool        { return true }
