package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/config/tlsconf"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/storage/apply"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const (
	minRetryDelay = 50 * time.Millisecond
	maxRetryDelay = time.Second
	// roomRetryDelay is the least time before a write that did not fit is asked for again.
	roomRetryDelay = 2 * time.Second
	// roomMarginBytes is how much memory must be free by then.
	roomMarginBytes = 1 << 20
)

// SameKind is the capability by which a Redstart knows another. A master that has it adds it to its OK.
const SameKind = "redstart"

// A linkState is spelled as ROLE shows it.
type linkState string

const (
	idle       linkState = "connect"
	connecting linkState = "connecting"
	greeting   linkState = "handshake"
	syncing    linkState = "sync"
	connected  linkState = "connected"
)

// A link is the replica's end: it connects to one master again and again. Node.mu guards its state.
type link struct {
	node   *Node
	master config.HostPort
	cancel context.CancelFunc

	heardAt  atomic.Int64 // Unix nanoseconds
	received atomic.Int64 // bytes of the current snapshot

	state    linkState
	upstream *upstream // while connected
	// changedAt is when the link last came up or went down. It is zero if it has never been up.
	changedAt time.Time
	lastError error
	// stopped means that trying again would fail in the same way, at a cost to the master.
	stopped bool
	// afresh means that an earlier link has stopped, and resuming would lead to the same command.
	afresh bool
	// outOfRoom means that the link was last dropped as the master's data did not fit.
	outOfRoom bool
}

func (n *Node) newLink(master config.HostPort) *link {
	ctx, cancel := context.WithCancel(context.Background())
	l := &link{node: n, master: master, cancel: cancel, state: idle}
	n.engine.Go(func(server context.Context) {
		defer context.AfterFunc(server, cancel)()
		l.run(ctx)
	})
	return l
}

func (l *link) leadsTo(master config.HostPort) bool {
	return !l.stopped && !l.outOfRoom && l.master.Port == master.Port && strings.EqualFold(l.master.Host, master.Host)
}

// end keeps the link from changing anything more. It needs the gate exclusively.
func (l *link) end() {
	l.cancel()
	if l.upstream != nil {
		l.upstream.halt()
	}
}

// stop gives the link up until REPLICAOF is sent again.
func (l *link) stop(reason error) {
	l.stopped, l.lastError = true, reason
	l.node.engine.Log.Error("replication has stopped; remove the cause, and send REPLICAOF again for a fresh copy",
		"master", l.master.Address(), "reason", reason)
}

func (l *link) setState(state linkState) { l.node.locked(func() { l.state = state }) }

func (l *link) run(ctx context.Context) {
	n := l.node
	for delay, stopped := time.Duration(0), false; !stopped && engine.Sleep(ctx, delay); {
		var loading bool
		n.locked(func() { loading = n.loading })
		if loading {
			delay = minRetryDelay
			continue
		}
		started := time.Now()
		err := l.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		outOfRoom, wasUp := errors.Is(err, apply.ErrNoMemory) || errors.Is(err, apply.ErrNoDisk), false
		n.locked(func() {
			l.state, l.outOfRoom = idle, outOfRoom
			stopped, wasUp = l.stopped, l.changedAt.After(started)
			if !stopped {
				l.report(err)
			}
		})
		n.linkFailed(l)
		switch {
		case wasUp && outOfRoom:
			delay = roomRetryDelay
		case wasUp:
			delay = minRetryDelay
		default:
			delay = min(max(2*delay, minRetryDelay), maxRetryDelay)
		}
	}
}

// checkRoom keeps the master from being asked for what could not be kept.
func (l *link) checkRoom() error {
	n := l.node
	if err := n.engine.AdmitWrite(0); err != nil && err != engine.ErrDelayed {
		return apply.ErrNoDisk
	}
	var wasOutOfRoom bool
	n.locked(func() { wasOutOfRoom = l.outOfRoom })
	if wasOutOfRoom && !n.engine.Memory.Admit(sysmem.Lasting, roomMarginBytes) {
		return apply.ErrNoMemory
	}
	return nil
}

func (l *link) report(err error) {
	if l.lastError == nil || l.lastError.Error() != err.Error() {
		l.node.engine.Log.Warn("the link to the master is down", "master", l.master.Address(), "reason", err)
	}
	l.lastError = err
}

// follow is the life of one connection.
func (l *link) follow(ctx context.Context) error {
	if err := l.checkRoom(); err != nil {
		return err
	}
	l.setState(connecting)
	conn, err := l.dial(ctx)
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // The reason is reported where it arose.
	l.setState(greeting)
	sameKind, err := introduce(conn, l.node.engine.Config.Load(), rdb.DirectCapability)
	if err != nil {
		return err
	}
	have, offer, err := l.ask(conn)
	if err != nil {
		return err
	}
	if offer.full {
		if offer.db, err = l.copyData(ctx, conn); err != nil {
			return err
		}
	}
	u := &upstream{link: l, conn: conn, hangUp: hangUp, sameKind: sameKind, acks: make(chan struct{}, 1)}
	l.node.exclusively(func(*engine.Call) { err = u.attach(ctx, have, offer) })
	if err != nil {
		return err
	}
	return u.run(ctx)
}

func (l *link) dial(ctx context.Context) (*client.Conn, error) {
	conn, err := dialMaster(ctx, l.node.engine.Config.Load(), l.master)
	if err != nil {
		return nil, err
	}
	return client.New(masterConn{conn, l}), nil
}

func dialMaster(ctx context.Context, settings *config.Settings, master config.HostPort) (*client.IdleConn, error) {
	secure, err := tlsconf.Outgoing(settings, master.Host)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, settings.ReplTimeout)
	defer cancel()
	conn, err := client.Dial(ctx, "tcp", master.Address(), secure)
	if err != nil {
		return nil, err
	}
	return &client.IdleConn{Conn: conn.Conn}, nil
}

// A masterConn counts what it receives, and fails when the master is silent, or deaf, for repl-timeout.
type masterConn struct {
	*client.IdleConn
	link *link
}

func (c masterConn) Read(p []byte) (int, error) {
	c.SetIdleTimeout(c.link.node.engine.Config.Load().ReplTimeout)
	n, err := c.IdleConn.Read(p)
	c.link.heardAt.Store(time.Now().UnixNano())
	c.link.node.counts.bytesIn.Add(int64(n))
	return n, err
}

// introduce logs in, and reports whether the master is a Redstart.
func introduce(conn *client.Conn, settings *config.Settings, capabilities ...string) (sameKind bool, _ error) {
	if settings.MasterAuth != "" {
		auth := []string{"AUTH", settings.MasterAuth}
		if settings.MasterUser != "" {
			auth = []string{"AUTH", settings.MasterUser, settings.MasterAuth}
		}
		if reply, err := conn.Do(auth...); err != nil {
			// A server that does not know AUTH quotes its arguments.
			code, _, _ := strings.Cut(reply.Text, " ")
			return false, fmt.Errorf("the master did not accept masterauth: %s", cmp.Or(code, err.Error()))
		}
	}
	port := settings.Port
	if settings.TLSReplication {
		port = cmp.Or(settings.TLSPort, port)
	}
	options := [][]string{
		{"REPLCONF", "listening-port", strconv.Itoa(cmp.Or(settings.ReplicaAnnouncePort, port))},
		{"REPLCONF", "capa", "eof", "capa", "psync2", "capa", AnyVersion, "capa", SameKind},
		{"REPLCONF", "version", rdb.ValkeyRelease},
	}
	for _, name := range capabilities { // A master that wants a password hangs up on a command of over ten words.
		options = append(options, []string{"REPLCONF", "capa", name})
	}
	if settings.ReplicaAnnounceIP != "" {
		options = append(options, []string{"REPLCONF", "ip-address", settings.ReplicaAnnounceIP})
	}
	replies, err := conn.Pipeline(options...) // A master may refuse any of them.
	return err == nil && replies[1].Text == "OK "+SameKind, err
}

// An offer is the master's answer to PSYNC.
type offer struct {
	streamPoint
	full bool
}

// ask sends PSYNC, and returns the point that it gave and the answer.
func (l *link) ask(conn *client.Conn) (have streamPoint, _ offer, _ error) {
	n, request := l.node, []string{"PSYNC", "?", "-1"}
	n.locked(func() {
		have = n.end()
		if n.active && !l.afresh {
			request = []string{"PSYNC", have.id, strconv.FormatInt(have.offset+1, 10)}
		}
		if n.failover != nil {
			request = append(request, "FAILOVER")
		}
	})
	o, err := exchangePSync(conn, request, have)
	if err == nil {
		n.linkAccepted(l)
	}
	return have, o, err
}

func exchangePSync(conn *client.Conn, request []string, have streamPoint) (offer, error) {
	conn.Send(request...)
	if err := conn.Flush(); err != nil {
		return offer{}, err
	}
	line, err := readLine(conn)
	if err != nil {
		return offer{}, err
	}
	o, ok := parseOffer(line, have)
	if !ok || !o.full && request[1] == "?" {
		return o, fmt.Errorf("the master answered PSYNC with %s", describeLine(line))
	}
	return o, nil
}

func parseOffer(line string, have streamPoint) (o offer, ok bool) {
	switch words := strings.Fields(line); {
	case len(words) == 3 && words[0] == "+FULLRESYNC":
		o.streamPoint, ok = parseStreamPoint(words[1], words[2], "0")
		return offer{o.streamPoint, true}, ok
	case len(words) == 2 && words[0] == "+CONTINUE":
		return offer{streamPoint: streamPoint{words[1], have.offset, have.db}}, validID(words[1])
	}
	return offer{streamPoint: have}, line == "+CONTINUE"
}

// describeLine shows a line of the master's if it is an error. Any other may be a stray piece of its data.
func describeLine(line string) string {
	if !strings.HasPrefix(line, "-") {
		return "something unknown"
	}
	return strconv.Quote(engine.Quotable([]byte(line)))
}

// readLine skips the newlines with which a master keeps the link alive.
func readLine(conn *client.Conn) (string, error) {
	for {
		line, err := conn.Reader.ReadSlice('\n')
		if text := strings.TrimRight(string(line), "\r\n"); err != nil || text != "" {
			return text, err
		}
	}
}
