package group

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/replication/group/forward"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// Options are what a Member needs from its host.
type Options struct {
	FS vfs.FS
	// Fatal is called when the member cannot go on, so that the server must stop.
	Fatal func(error)
}

// A Member is one server's part in a group.
type Member struct {
	// Port reaches the members of this group, and of any other with the same secret.
	Port *link.Port

	engine       *engine.Engine
	persist      *persist.Manager
	options      Options
	plan         plan
	timeout      time.Duration // of an election
	store        *consensus.Store
	listeners    []net.Listener
	forwarder    *forward.Forwarder
	inCluster    bool
	setAsideCopy bool // its directory was an old copy

	// These change with the gate held exclusively.
	serving       atomic.Pointer[Leadership] // the engine's journal
	view          atomic.Pointer[View]
	state         atomic.Pointer[map[string]string]
	releaseExpiry func()
	users         users
	onView        []func(c *engine.Call, old, next *View)
	onState       []func(c *engine.Call, name, value string)

	follower
	standings                          standings
	marks                              marks
	committed                          atomic.Uint64 // status.Commit
	stored                             engine.State
	disk                               diskQueue
	handingOver                        atomic.Bool
	hasWrites, viewChanged, compactNow signal

	mu         sync.Mutex
	changed    sync.Cond // the status has
	node       *consensus.Node
	status     consensus.Status
	leadership *Leadership // until it is over
	position   uint64      // beyond those of all earlier leaderships
	lanes      map[laneID]*lane
	callers    map[uint64]string // addresses of members that the roster may not have yet
	stopped    bool
}

// A signal wakes one goroutine, and is not lost if that is busy.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait reports false if ctx ended first.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}

// newID stays clear of the ids that Raft keeps for itself.
func newID() uint64 { return 1 + rand.Uint64N(math.MaxInt64) }

// Open opens the member's files and port, and takes the engine's journal over. Call it before clients connect.
func Open(e *engine.Engine, p *persist.Manager, options Options) (m *Member, err error) {
	settings := e.Config.Load()
	m = &Member{engine: e, persist: p, options: options, timeout: settings.GroupElectionTimeout,
		hasWrites: make(signal, 1), viewChanged: make(signal, 1), compactNow: make(signal, 1),
		lanes: map[laneID]*lane{}, callers: map[uint64]string{}}
	m.changed.L, m.disk.signs, m.standings.byID = &m.mu, map[laneID]byte{}, map[uint64]Standing{}
	if err := m.open(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	m.inCluster = settings.ClusterEnabled
	m.openForwarding()
	m.Port.Handle(profileService, m.sendProfiles)
	link.HandleCall(m.Port, markService, m.tellMark)
	m.Port.Handle(messageService, m.receiveMessages)
	m.Port.Handle(snapshotService, m.receiveSnapshot)
	link.HandleCall(m.Port, helloService, m.hello)
	link.HandleCall(m.Port, rejoinService, m.rejoin)
	m.view.Store(m.nextView(new(View)))
	m.state.Store(new(map[string]string))
	m.registerState()
	m.registerUsers()
	e.Config.OnChange(m.renewCertificates)
	e.Config.OnChange(func(_, next *config.Settings) error { return checkAnnounced(next) })
	m.releaseExpiry = e.HoldExpiry()
	e.Follower.Store(true)
	e.SetGuard(engine.GuardLeadership, m.guard)
	return m, nil
}

func (m *Member) open() (err error) {
	settings := m.engine.Config.Load()
	if m.plan, err = readPlan(settings); err != nil {
		return err
	}
	joined, err := consensus.Joined(m.options.FS, settings.Dir)
	if err != nil {
		return err
	}
	if err := m.persist.DelegateJournal(m, consensus.Folder(settings.Dir), joined); err != nil {
		return err
	}
	m.Port = link.NewPort(m.plan.self, m.plan.security)
	if err := m.openStore(settings.Dir); err != nil {
		return err
	}
	if m.isOldCopy() {
		if err := m.setAside(settings.Dir); err != nil {
			return err
		}
	}
	m.loadMarks(settings.Dir)
	m.listeners, err = m.plan.listen(settings)
	return err
}

func (m *Member) openStore(dir string) (err error) {
	if m.store, err = consensus.OpenStore(m.options.FS, dir, newID(), journal.Options{ReserveBytes: reserveBytes, SyncsOften: true}); err != nil {
		return err
	}
	m.store.Retire, m.store.RecentLimit = m.persist.Retire, m.engine.Memory.QueueBytes
	if m.node, err = consensus.NewNode(m.store, m.engine.Log); err != nil {
		return err
	}
	m.status = m.node.Status()
	if known := m.status.Roster.ByID(m.status.ID).Address; known != "" && known != m.plan.self {
		return fmt.Errorf("%s is the directory of the member at %s, and this server is %s", dir, known, m.plan.self)
	}
	return nil
}

// Start loads any data that a server brings to a new group, and starts the member. It runs until the engine stops.
func (m *Member) Start() error {
	m.noteConfiguredUsers()
	m.setStanding(m.Status().ID, Standing{Contact: m.ownContact(m.engine.Config.Load())})
	if !m.joined() && !m.setAsideCopy {
		if err := m.persist.Recover(); err != nil {
			return err
		}
	}
	if !m.joined() {
		m.engine.Go(m.join)
	}
	for _, l := range m.listeners {
		m.engine.Go(func(ctx context.Context) { m.Port.Serve(ctx, l) })
	}
	for _, task := range []func(context.Context){m.keepTime, m.keepDisk, m.keepView, m.keepCompact, m.keepData, m.keepWatching, m.keepMarks, m.forwarder.Run} {
		m.engine.Go(task)
	}
	return nil
}

// Close closes the member's files and port. Call it after the engine has stopped.
func (m *Member) Close() error {
	for _, l := range m.listeners {
		_ = l.Close() // Serve has, if it ran.
	}
	if m.store == nil {
		return nil
	}
	return m.store.Close()
}

// Status returns how far the member's log has come.
func (m *Member) Status() consensus.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.status
}

// LastTerm is the term of the last entry in the member's log.
func (m *Member) LastTerm() uint64 { return m.store.LastTerm() }

func (m *Member) joined() bool { return m.Status().Roster.Group != "" }

// drive lets work use the Node, and carries out what follows from that.
func (m *Member) drive(work func(*consensus.Node)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.stopped {
		work(m.node)
		m.proceed()
	}
}

// try is drive for work that may be refused.
func (m *Member) try(work func(*consensus.Node) error) error {
	err := ErrNotLeader
	m.drive(func(n *consensus.Node) { err = work(n) })
	return err
}

// proceed hands out the Node's output. It needs mu.
func (m *Member) proceed() {
	m.committed.Store(m.node.Status().Commit) // before any reply leaves
	if r := m.leadership; r != nil {
		r.proceed()
	}
	output, old := m.node.TakeOutput(), m.status
	m.status = m.node.Status()
	if output.Err != nil {
		m.stop()
		m.engine.Go(func(ctx context.Context) { m.fail(ctx, "cannot go on as a member", output.Err) })
		return
	}
	for _, message := range output.Messages {
		m.send(message)
	}
	if len(output.Writes) > 0 {
		m.queueWrites(output.Writes)
	}
	if s := &m.status; s.Leader != old.Leader || s.Term != old.Term || s.Roster != old.Roster {
		m.viewChanged.raise()
	}
	m.changed.Broadcast()
}

// stop ends the member's part in the protocol. It needs mu.
func (m *Member) stop() {
	m.stopped = true
	if m.leadership != nil {
		m.leadership.end()
	}
	m.changed.Broadcast()
}

func (m *Member) fail(ctx context.Context, what string, err error) {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		m.options.Fatal(fmt.Errorf("%s: %w", what, err))
	}
}

// await returns once done, which runs with mu held, says so. It reports false if ctx or the member ended first.
func (m *Member) await(ctx context.Context, done func() bool) bool {
	defer context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.changed.Broadcast()
	})()
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; !m.stopped; m.changed.Wait() {
		if done() {
			return true
		} else if ctx.Err() != nil {
			break
		}
	}
	return false
}

func (m *Member) keepTime(ctx context.Context) {
	ticker := time.NewTicker(m.timeout / consensus.ElectionTicks)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.drive(func(n *consensus.Node) {
				n.Tick()
				m.passLeadIfOutOfRoom(n)
				if m.leadership != nil {
					m.leadership.want(m.leadership.records.Last()) // Nobody waits for what expiry and eviction do.
				}
			})
			m.forwarder.Tick()
		case <-ctx.Done():
			m.mu.Lock()
			defer m.mu.Unlock()
			m.stop()
			return
		}
	}
}

// RefuseMembersDirectory is for what knows only a single server's files, and would miss the group's data.
func RefuseMembersDirectory(fsys vfs.FS, dir, advice string) error {
	joined, err := consensus.Joined(fsys, dir)
	if joined && err == nil {
		err = fmt.Errorf("%s is the directory of a member of a group: %s", dir, advice)
	}
	return err
}

// Secede makes the stopped member in a directory the only one of its group, and returns its address.
func Secede(fsys vfs.FS, dir string) (address string, err error) {
	if joined, err := consensus.Joined(fsys, dir); err != nil {
		return "", err
	} else if !joined {
		return "", fmt.Errorf("%s is not the directory of a member of a group", dir)
	}
	locked := datadir.New(fsys, dir)
	if err := locked.Lock(); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, locked.Close()) }()
	store, err := consensus.OpenStore(fsys, dir, newID(), journal.Options{})
	if err != nil {
		return "", err
	}
	self, err := store.Secede(newID())
	return self.Address, errors.Join(err, store.Close())
}
