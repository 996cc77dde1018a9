package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// The services on the members' port.
const (
	rosterService    = "cluster-roster"
	surveyService    = "cluster-survey"
	functionsService = "cluster-equip"
	adoptService     = "cluster-adopt"
	exchangeService  = "cluster-exchange"
	orderService     = "cluster-order"
	reportService    = "cluster-report"
	importService    = "cluster-import"
	publishService   = "cluster-publish"
	gatherService    = "cluster-gather"
)

// tick is how often a leader looks for work that nothing has woken it for.
const tick = 100 * time.Millisecond

// A Node is one member's part in a cluster.
type Node struct {
	engine     *engine.Engine
	member     *group.Member
	hub        *pubsub.Hub
	outgoing   outgoing
	wakers     []chan struct{}
	unanswered unanswered
	idle       idleConnections

	// These change with the gate held exclusively.
	routes     atomic.Pointer[routes]
	slotImport *slotImport
}

// Open makes a member of a group ready to be in a cluster. Call it before the member starts.
func Open(e *engine.Engine, m *group.Member, hub *pubsub.Hub) *Node {
	n := &Node{engine: e, member: m, hub: hub, outgoing: outgoing{byAddress: map[string]*messageQueue{}}}
	n.routes.Store(newRoutes(state{}))
	m.OnState(n.stateChanged)
	m.OnView(func(*engine.Call, *group.View, *group.View) { n.reconsider() })
	e.SetGuard(engine.GuardRouting, n.guard)
	e.IsForeign = func(name []byte) bool { return n.routes.Load().foreign(name) }
	e.NativeSlots = func() *slot.Set { return n.routes.Load().nativeSlots() }
	e.Groups = n

	link.HandleCall(m.Port, rosterService, n.tellRoster)
	link.HandleCall(m.Port, surveyService, n.survey)
	link.HandleCall(m.Port, functionsService, n.installFunctions)
	link.HandleCall(m.Port, adoptService, n.adoptState)
	link.HandleCall(m.Port, exchangeService, n.answerExchange)
	link.HandleCall(m.Port, orderService, n.obey)
	link.HandleCall(m.Port, reportService, n.conclude)
	m.Port.Handle(importService, n.receiveSlots)
	m.Port.Handle(publishService, n.receiveMessages)
	m.Port.Handle(gatherService, n.answerQuestions)

	for _, leaderTask := range []leaderTask{(&exchanger{Node: n}).run, n.direct, n.export, n.sweep} {
		wake := make(chan struct{}, 1)
		n.wakers = append(n.wakers, wake)
		e.Go(func(ctx context.Context) { n.perform(ctx, leaderTask, wake) })
	}
	e.Go(n.probeLeaders)
	e.Go(n.idle.keep)
	return n
}

// A leaderTask is work for the leader of a group that has a map. It may fail silently, as it is soon run again.
type leaderTask func(context.Context, state)

func (n *Node) perform(ctx context.Context, work leaderTask, wake <-chan struct{}) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-wake:
		}
		if s := n.routes.Load().state; s.Map != nil && n.member.Leadership() != nil {
			work(ctx, s)
		}
	}
}

// reconsider follows a change of state or of leader. It needs the gate exclusively.
func (n *Node) reconsider() {
	if a := n.slotImport; a != nil && (a.leadership != n.member.Leadership() || !n.routes.Load().Map.Moving(a.move)) {
		a.applier.Stop(errMoveOver)
		a.hangUp()
		n.slotImport = nil
	}
	n.wake()
}

// wake makes the leader's tasks look for work.
func (n *Node) wake() {
	for _, wake := range n.wakers {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

// ownRoster is the member's group as the member sees it, without a version.
func (n *Node) ownRoster() slotmap.Roster {
	view := n.member.View()
	r := slotmap.Roster{ID: view.Group, Leader: view.LastLeader.Address}
	for _, p := range view.Members {
		r.Members = append(r.Members, describeMember(view, p))
	}
	return r
}

func describeMember(view *group.View, p group.Peer) slotmap.Member {
	s := view.Standing(p)
	return slotmap.Member{ID: p.HexID(), Address: p.Address, Host: s.Host, Hostname: s.Hostname, Port: s.Port, Down: s.Down}
}

func contactOf(m slotmap.Member) group.Contact {
	if m.Host == "" {
		return group.ContactAt(m.Address)
	}
	return group.Contact{Host: m.Host, Port: m.Port, Hostname: m.Hostname}
}
