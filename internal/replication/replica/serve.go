package replica

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/outbox"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const sendBytes = 256 << 10

var (
	errSilent       = errors.New("it has been silent for longer than repl-timeout")
	errDisconnected = errors.New("the connection has ended")
)

// An Introduction is what a connection says of itself before it asks for the stream.
type Introduction struct {
	// Address is where the replica takes clients. Its host defaults to the connection's.
	Address config.HostPort
	// TakesMark means that a snapshot may end with a mark, instead of starting with its length.
	TakesMark bool
	// TakesAnyVersion means that it reads the newest snapshots, so one can be sent before its version is known.
	TakesAnyVersion bool
	// Dialect is that of the snapshot that it asks for.
	Dialect rdb.Dialect
	// TakesNewID means that a resumed stream may come with another id.
	TakesNewID bool
	// SameKind means that it is a Redstart.
	SameKind bool
	// These ask for no stream, and for a snapshot without keys or, besides, without functions.
	SnapshotOnly, NoKeys, NoFunctions bool
}

// A Request asks for the stream.
type Request struct {
	// Legacy is SYNC, whose sender knows nothing of offsets.
	Legacy bool
	// ID and Offset say how much the replica has.
	ID     string
	Offset int64
	// Failover asks the server to become the master of its own master.
	Failover bool
}

// A replicaState is spelled as INFO shows it.
type replicaState string

const (
	waiting replicaState = "wait_bgsave"
	copying replicaState = "send_bulk"
	online  replicaState = "online"
)

// A replica is the master's end of a link. Node.mu guards its state.
type replica struct {
	node    *Node
	session *engine.Session
	Introduction
	legacy bool
	drop   context.CancelCauseFunc
	socket outbox.Socket
	cursor *cursor

	state replicaState
	// acked and synced are what it has applied, and has on its disk. Each is -1 until it says.
	acked, synced int64
	hasAcked      chan struct{}
	traffic       int64
	heardAt       time.Time
}

// Introduce lets a connection say something of itself.
func (n *Node) Introduce(s *engine.Session, edit func(*Introduction)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !s.Replica && !s.Replaying() {
		edit(&n.caller(s).Introduction)
	}
}

func (n *Node) caller(s *engine.Session) *replica {
	r := n.callers[s]
	if r != nil {
		return r
	}
	r = &replica{node: n, session: s, state: waiting, acked: -1, synced: -1, hasAcked: make(chan struct{}, 1), drop: func(error) {}}
	n.callers[s] = r
	s.OnClose(func(*engine.Call) {
		n.mu.Lock()
		defer n.mu.Unlock()
		r.drop(errDisconnected)
		delete(n.callers, s)
		n.replicas = slices.DeleteFunc(n.replicas, func(other *replica) bool { return other == r })
		n.reconcile()
	})
	return r
}

// Serve turns the connection of an Exclusive command into a replica's, which gets no more replies.
func (n *Node) Serve(c *engine.Call, request Request) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := c.Session
	if s.Replica || !c.CanBlock() {
		return nil
	}
	if err := n.admit(c, request); err != nil {
		return err
	}
	r := n.caller(s)
	if r.NoKeys && !r.TakesMark {
		return engine.Error("ERR Filtered replica requires EOF capability")
	}
	if !n.active && !r.SnapshotOnly && n.source == nil {
		n.restartHistory(streamPoint{id: engine.RandomID(), offset: n.backlog.End()})
		n.reconcile()
	}
	remote, _ := s.Addresses()
	host, _, _ := net.SplitHostPort(remote)
	r.Address.Host, r.legacy, r.heardAt = cmp.Or(r.Address.Host, host), request.Legacy, time.Now()
	s.Replica, s.Muted = true, true
	n.replicas = append(n.replicas, r)
	r.start(request)
	n.reconcile()
	return nil
}

func (n *Node) admit(c *engine.Call, request Request) error {
	switch {
	case request.Failover && n.link == nil:
		return engine.Error("ERR PSYNC FAILOVER can't be sent to a master.")
	case request.Failover && request.ID != n.id:
		return engine.Error("ERR PSYNC FAILOVER replid must match my replid.")
	case n.failover != nil:
		return engine.Error("NOMASTERLINK Can't SYNC while failing over")
	case request.Failover:
		return n.changeMaster(c, config.HostPort{})
	case n.link != nil && n.link.upstream == nil:
		return engine.Error("NOMASTERLINK Can't SYNC while not connected with my master")
	}
	return nil
}

// start decides between resuming and a snapshot, and starts sending.
func (r *replica) start(request Request) {
	n := r.node
	ctx, drop := context.WithCancelCause(context.Background())
	r.drop = drop
	if n.source != nil {
		r.run(ctx, func() error { return r.relay(ctx, request) })
		return
	}
	if !request.Legacy && !r.SnapshotOnly && n.holds(request.ID, request.Offset) {
		r.cursor = n.backlog.open(request.Offset, drop)
	}
	r.countStart(request, r.cursor != nil)
	greeting := r.continuation(n.id)
	r.run(ctx, func() error { return r.send(ctx, greeting) })
}

// countStart needs Node.mu.
func (r *replica) countStart(request Request, resumes bool) {
	n := r.node
	if resumes {
		n.counts.resumed.Add(1)
		r.state, r.acked = online, request.Offset
	} else if n.counts.fullSyncs.Add(1); !request.Legacy && request.ID != "?" {
		n.counts.notResumed.Add(1)
	}
	n.engine.Log.Info("a replica has connected", "replica", r.Address.Address(), "resumes", resumes)
}

func (r *replica) continuation(id string) string {
	if r.TakesNewID {
		return "+CONTINUE " + id + "\r\n"
	}
	return "+CONTINUE\r\n"
}

// run has send serve the connection, until either ends.
func (r *replica) run(ctx context.Context, send func() error) {
	n := r.node
	n.engine.Go(func(server context.Context) {
		defer context.AfterFunc(server, func() { r.drop(server.Err()) })()
		context.AfterFunc(ctx, r.session.Kill)
		r.drop(send())
		if r.cursor != nil {
			r.cursor.close()
		}
		n.engine.Log.Info("a replica has left", "replica", r.Address.Address(), "reason", context.Cause(ctx))
	})
}

func (r *replica) send(ctx context.Context, greeting string) (err error) {
	r.socket = r.session.Out.Handover()
	if r.cursor != nil {
		err = r.write([]byte(greeting))
	} else {
		err = r.sendSnapshot(ctx)
	}
	if err != nil || r.SnapshotOnly {
		return cmp.Or(err, errDisconnected)
	}
	for buf := make([]byte, sendBytes); ; {
		n, err := r.cursor.read(ctx, buf)
		if err == nil {
			err = r.write(buf[:n])
		}
		if err != nil {
			return err
		}
	}
}

func (r *replica) write(p []byte) error {
	r.node.counts.bytesOut.Add(int64(len(p)))
	return r.socket.WriteAll(net.Buffers{p})
}

// Acknowledge notes how much of the stream a connection has applied, and has synced, or -1 if it does not say.
func (n *Node) Acknowledge(s *engine.Session, applied, synced int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	r := n.callers[s]
	if r == nil || !s.Replica {
		return
	}
	r.acked, r.synced, r.heardAt = max(r.acked, applied), max(r.synced, synced), time.Now()
	signal(r.hasAcked)
	n.announce()
}

// announce wakes those who wait for replicas.
func (n *Node) announce() {
	close(n.news)
	n.news = make(chan struct{})
}

func (r *replica) lag() time.Duration { return time.Since(r.heardAt).Truncate(time.Second) }

// checkSilence drops a replica that neither speaks nor, during a snapshot, listens.
func (r *replica) checkSilence(timeout time.Duration) {
	traffic := r.session.BytesIn.Load()
	if r.state != online {
		traffic += r.session.BytesOut.Load()
	}
	if traffic != r.traffic {
		r.traffic, r.heardAt = traffic, time.Now()
	} else if r.lag() > timeout && (!r.legacy || r.state != online) {
		r.drop(errSilent)
	}
}
