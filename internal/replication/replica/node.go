package replica

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

const (
	errReadOnly   engine.Error = "READONLY You can't write against a read only replica."
	errStale      engine.Error = "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."
	errNoReplicas engine.Error = "NOREPLICAS Not enough good replicas to write."
	errDemoted    engine.Error = "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"
)

const tickInterval = 100 * time.Millisecond

// A Node is one server's part in replication.
type Node struct {
	engine  *engine.Engine
	store   *persist.Manager
	source  Source // nil unless the stream is kept elsewhere
	backlog backlog
	counts  counts
	stored  engine.State
	trailer journal.Trailer
	own     ownKeys
	spools  chan struct{} // has an item for each that is in use

	// conditions is what the guard goes by. It changes with the gate held exclusively.
	conditions atomic.Pointer[conditions]
	started    atomic.Bool
	// hasOwnWrites means that clients may have changed the replica's data since its last full sync.
	hasOwnWrites atomic.Bool

	mu sync.Mutex
	history
	link     *link      // nil on a master
	replicas []*replica // in the order that they asked for the stream
	// callers holds every connection that has introduced itself, whether or not it has asked yet.
	callers  map[*engine.Session]*replica
	failover *failover
	loading  bool
	leaving  bool // the server is about to stop
	sealed   bool // and its stream has ended

	tapped        bool
	releaseExpiry func()
	news          chan struct{} // closed when a replica acknowledges more
	askedAt       int64         // replicas have been asked to acknowledge this offset
	pingedAt      time.Time
	neededAt      time.Time // when the history was last of use to a replica
}

type counts struct {
	fullSyncs, resumed, notResumed atomic.Int64
	bytesIn, bytesOut              atomic.Int64
}

type conditions struct {
	following, linkDown, paused bool
	healthyReplicas             int
}

// New returns the Node of an engine. Call it before the data is loaded.
func New(e *engine.Engine, store *persist.Manager) *Node {
	n := &Node{engine: e, store: store, loading: true, callers: map[*engine.Session]*replica{}, news: make(chan struct{})}
	n.id, n.pingedAt, n.spools = engine.RandomID(), time.Now(), make(chan struct{}, maxSpools)
	n.backlog.settings, n.backlog.memory = e.Config, e.Memory
	n.conditions.Store(new(conditions))
	n.registerHistory()
	n.own.register(e)
	e.Config.OnChange(n.settingsChanged)
	e.AddInfo("stats", n.counts.info)
	e.OnResetStats(n.counts.reset)
	return n
}

// Start follows the master that the settings name, if any, once the data has been loaded.
// Call it before that. A Node that is never started leaves the engine alone.
func (n *Node) Start() {
	n.started.Store(true)
	n.exclusively(func(c *engine.Call) {
		if master := c.Settings.ReplicaOf; master.Host != "" {
			n.link = n.newLink(master)
		}
		n.reconcile()
	})
	n.engine.Every(tickInterval, n.tick)
	n.engine.Every(tickInterval, n.expireOwnKeys)
}

func (n *Node) settingsChanged(old, next *config.Settings) error {
	if next.MinReplicasMaxLag != old.MinReplicasMaxLag {
		n.locked(func() {
			now := *n.conditions.Load()
			now.healthyReplicas = n.healthyReplicas(next)
			n.conditions.Store(&now)
		})
	}
	n.installHooks(next)
	return nil
}

// exclusively runs work with the gate held exclusively and mu locked.
func (n *Node) exclusively(work func(*engine.Call)) {
	n.engine.System(engine.WholeKeyspace, func(c *engine.Call) { n.locked(func() { work(c) }) })
}

func (n *Node) locked(work func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	work()
}

// Follow makes the server a replica of master, or a master if that is the zero address.
// It is for an Exclusive command, and reports whether anything changed.
func (n *Node) Follow(c *engine.Call, master config.HostPort) (changed bool, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.failover != nil:
		return false, engine.Error("ERR REPLICAOF not allowed while failing over.")
	case n.link == nil && master.Host == "", n.link != nil && n.link.leadsTo(master):
		return false, nil
	}
	return true, n.changeMaster(c, master)
}

func (n *Node) changeMaster(c *engine.Call, master config.HostPort) error {
	if err := n.engine.Config.Set("replicaof", master.String()); err != nil {
		return engine.Errorf("ERR %v", err)
	}
	var afresh bool
	if n.link != nil {
		n.link.end()
		afresh = n.link.stopped || n.link.outOfRoom || n.link.afresh
	} else {
		DismissBlocked(c)
	}
	n.link = nil
	if master.Host == "" {
		n.branch(engine.RandomID())
		n.engine.Log.Info("now a master", "id", n.id, "offset", n.backlog.End())
	} else {
		n.link = n.newLink(master)
		n.link.afresh = afresh
		n.engine.Log.Info("now a replica", "master", master.Address())
	}
	n.reconcile()
	if exec := c.Caller(); exec != nil && exec.Flags.Has(engine.Write) {
		n.forgetHistory() // The transaction's writes belong to neither role's stream.
		n.reconcile()
	}
	return nil
}

// DismissBlocked disconnects the clients that wait to take something, or for replicas.
func DismissBlocked(c *engine.Call) {
	for _, s := range c.Engine.Sessions() {
		if s.Blocked() && s.LastCommand != nil && s.LastCommand.Flags.Has(engine.Blocking) {
			c.Dismiss(s, errDemoted)
		}
	}
}

// reconcile brings the engine into line with the Node's state. It needs the gate exclusively.
func (n *Node) reconcile() {
	if tap := n.link == nil && n.active && !n.sealed; tap != n.tapped {
		n.updateTrailer() // Replicas must not be sent a note.
		n.setTap(tap)
	}
	n.updateTrailer()
	was, now := n.conditions.Load(), n.currentConditions()
	if hold := now.following || now.paused; hold && n.releaseExpiry == nil {
		n.releaseExpiry = n.engine.HoldExpiry()
	} else if !hold && n.releaseExpiry != nil {
		n.releaseExpiry()
		n.releaseExpiry = nil
	}
	n.conditions.Store(&now)
	n.installHooks(n.engine.Config.Load())
	if was.paused && !now.paused {
		n.engine.ResumePostponed()
	}
}

func (n *Node) setTap(on bool) {
	n.engine.SetRelaying(on)
	n.tapped = on
	if !on {
		n.store.SetTap(nil)
		return
	}
	n.store.SetTap(n.backlog.tap)
	n.backlog.beginTap(n.store.Effects().Last())
	n.neededAt, n.askedAt = time.Now(), 0
}

func (n *Node) currentConditions() conditions {
	return conditions{
		following:       n.link != nil,
		linkDown:        n.link != nil && n.link.upstream == nil,
		paused:          n.failover != nil || n.leaving,
		healthyReplicas: n.healthyReplicas(n.engine.Config.Load()),
	}
}

// healthyReplicas counts those that min-replicas-to-write asks for.
func (n *Node) healthyReplicas(settings *config.Settings) (healthy int) {
	for _, r := range n.replicas {
		if r.state == online && r.lag() <= settings.MinReplicasMaxLag {
			healthy++
		}
	}
	return healthy
}

// refresh reconciles if the guard's conditions are out of date.
func (n *Node) refresh() {
	var outdated bool
	n.locked(func() { outdated = n.currentConditions() != *n.conditions.Load() })
	if outdated {
		n.exclusively(func(*engine.Call) { n.reconcile() })
	}
}

func needsReplicas(settings *config.Settings) bool {
	return settings.MinReplicasToWrite > 0 && settings.MinReplicasMaxLag > 0
}

// installHooks installs the guard and the observer only while they have something to do.
func (n *Node) installHooks(settings *config.Settings) {
	now := n.conditions.Load()
	n.own.track(now.following, !settings.ReplicaReadOnly)
	if now.following && !settings.ReplicaReadOnly {
		n.hasOwnWrites.Store(true)
	}
	switch wanted := now.following || now.paused || needsReplicas(settings); {
	case !n.started.Load():
	case wanted:
		n.engine.SetGuard(engine.GuardRole, n.guard)
	default:
		n.engine.SetGuard(engine.GuardRole, nil)
	}
}

func (n *Node) guard(c *engine.Call) error {
	switch now, settings, writes := n.conditions.Load(), c.Settings, c.Flags.Has(engine.Write); {
	case now.paused && c.Origin == engine.FromClient && c.Flags.Has(engine.Write|engine.MayReplicate):
		return engine.ErrPostponed
	case writes && !now.following && needsReplicas(settings) && now.healthyReplicas < settings.MinReplicasToWrite:
		return errNoReplicas
	case writes && now.following && settings.ReplicaReadOnly:
		return errReadOnly
	case now.linkDown && !settings.ReplicaServeStaleData && !c.Flags.Has(engine.Stale):
		return errStale
	}
	return nil
}

// tick does what no event prompts.
func (n *Node) tick(context.Context) {
	settings := n.engine.Config.Load()
	var ping, unneeded bool
	n.locked(func() {
		for _, r := range n.replicas {
			r.checkSilence(settings.ReplTimeout)
		}
		if len(n.replicas) > 0 {
			n.neededAt = time.Now()
		}
		ping = len(n.replicas) > 0 && time.Since(n.pingedAt) >= settings.ReplPingReplicaPeriod
		if ping || len(n.replicas) == 0 {
			n.pingedAt = time.Now()
		}
		unneeded = n.tapped && settings.ReplBacklogTTL > 0 && time.Since(n.neededAt) > settings.ReplBacklogTTL
	})
	if ping {
		n.emit("PING")
	}
	if unneeded {
		n.exclusively(func(*engine.Call) {
			if n.tapped && len(n.replicas) == 0 {
				n.forgetHistory()
				n.reconcile()
			}
		})
	}
	n.flush() // No client waits for keys that have expired.
	n.refresh()
}

func (n *Node) expireOwnKeys(ctx context.Context) {
	var loading bool
	n.locked(func() { loading = n.loading })
	if !loading {
		n.own.expire(ctx)
	}
}

// emit adds a command to a master's stream, unless that must stand still.
func (n *Node) emit(name string, args ...string) {
	n.engine.System(engine.ShardByShard, func(c *engine.Call) {
		n.locked(func() {
			if n.tapped && !n.conditions.Load().paused {
				record(c, name, args...)
			}
		})
	})
	n.flush()
}

func record(c *engine.Call, name string, args ...string) {
	effect := c.Effect(name)
	for _, arg := range args {
		effect.String(arg)
	}
}

// flush moves the effects so far into a master's backlog.
func (n *Node) flush() {
	if j := n.store.Effects(); j != nil && !n.conditions.Load().following {
		_ = j.Write(j.Last()) // A journal that fails stops the server.
	}
}
