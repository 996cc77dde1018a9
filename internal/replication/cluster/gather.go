package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// Any member can ask every group a question (engine.Call.Gather). Each leader answers for the slots that it owns
// while it does so, and says which those were. If a handover has fallen between two answers, some slots are
// missing or come twice, and all are asked again. So a move needs to know nothing of questions, and waits for none.
//
// The asker sends an engine.Question in JSON. The leader sends a verdict in JSON, several if the work
// is long, and after the last a frame with its part. The connection then serves the next question.

const (
	// askAgainDelay is the pause after answers that did not add up, or after a group had no leader.
	askAgainDelay = 10 * time.Millisecond
	// A leader shows that it is still at work four times within the time for which the asker bears its silence.
	silenceTimeout  = 2 * group.AnswerTimeout
	workingInterval = silenceTimeout / 4
	// maxIdleConnections are kept to each member.
	maxIdleConnections = 16
)

const (
	errGroupDown engine.RoutingError = "CLUSTERDOWN A group of the cluster has no leader that answers"
	errUnsettled engine.RoutingError = "TRYAGAIN Slots are being handed over between groups"
)

type verdict struct {
	Working bool         `json:",omitempty"`
	Follows bool         `json:",omitempty"` // the member does not lead
	Failure engine.Error `json:",omitempty"` // of the command
	Slots   []slot.Range
}

// An answer is one group's.
type answer struct {
	verdict
	part []byte
}

// Spread is that of engine.Groups.
func (n *Node) Spread(cmd *engine.Command) bool {
	r := n.routes.Load()
	return r.Map != nil && slices.ContainsFunc(r.Map.Groups, func(g slotmap.Roster) bool {
		return g.ID != r.Group && concerns(r.Map, g.ID, cmd.Flags.Has(engine.Write))
	})
}

// concerns reports whether a question must go to a group. The target of a move may own the slots already.
func concerns(m *slotmap.Map, id string, write bool) bool {
	return write || m.Move != nil && m.Move.To == id || len(m.Owners.Of(id)) > 0
}

// Ask is that of engine.Groups.
func (n *Node) Ask(ctx context.Context, q engine.Question) ([][]byte, error) {
	var giveUpAt time.Time
	for {
		answers, err := n.askEach(ctx, q)
		if err != nil {
			return nil, err
		}
		if q.Write || coverEachSlotOnce(answers) {
			parts := make([][]byte, len(answers))
			for i, a := range answers {
				parts[i] = a.part
			}
			return parts, nil
		}
		if giveUpAt.IsZero() {
			giveUpAt = time.Now().Add(group.LeaderTimeout)
		}
		if time.Now().After(giveUpAt) || !engine.Sleep(ctx, askAgainDelay) {
			return nil, errUnsettled
		}
	}
}

func (n *Node) askEach(ctx context.Context, q engine.Question) ([]answer, error) {
	m := n.routes.Load().Map
	if m == nil {
		return nil, errNotServed
	}
	groups := slices.DeleteFunc(slices.Clone(m.Groups), func(g slotmap.Roster) bool { return !concerns(m, g.ID, q.Write) })
	answers, failures := make([]answer, len(groups)), make([]error, len(groups))
	var asking sync.WaitGroup
	for i, g := range groups {
		asking.Go(func() { answers[i], failures[i] = n.askGroup(ctx, m, g.ID, q) })
	}
	asking.Wait()
	for i, err := range failures {
		if err != nil {
			return nil, err
		} else if answers[i].Failure != "" {
			return nil, answers[i].Failure
		}
	}
	return answers, nil
}

func coverEachSlotOnce(answers []answer) bool {
	var all []slot.Range
	for _, a := range answers {
		all = append(all, a.Slots...)
	}
	slices.SortFunc(all, func(a, b slot.Range) int { return a.First - b.First })
	next := 0
	for _, r := range all {
		if r.First != next {
			return false
		}
		next = r.Last + 1
	}
	return next == slot.Count
}

// askGroup looks for a group's leader for as long as an election may take.
func (n *Node) askGroup(ctx context.Context, m *slotmap.Map, id string, q engine.Question) (answer, error) {
	giveUpAt := time.Now().Add(group.LeaderTimeout)
	for {
		for _, address := range n.membersOf(m, id) {
			a, err := n.askMember(ctx, address, q)
			if err == nil && !a.Follows {
				return a, nil
			} else if errors.Is(err, link.ErrFrameTooLarge) {
				return a, engine.ErrOutOfMemory
			}
		}
		if time.Now().After(giveUpAt) || !engine.Sleep(ctx, tick) {
			return answer{}, errGroupDown
		}
	}
}

func (n *Node) askMember(ctx context.Context, address string, q engine.Question) (a answer, err error) {
	if address == n.member.View().Self.Address {
		return n.answer(q), nil
	}
	conn := n.idle.take(address)
	if conn == nil {
		// It outlives the question, whose context ends only with the server in any case.
		if conn, err = n.member.Port.Dial(context.WithoutCancel(ctx), address, gatherService); err != nil {
			return a, err
		}
		conn.SetIdleTimeout(silenceTimeout)
	}
	unwatch := context.AfterFunc(ctx, conn.Close)
	a, err = n.exchangeQuestion(conn, q)
	if intact := unwatch(); intact && err == nil {
		n.idle.put(address, conn)
	} else {
		conn.Close()
		n.idle.drop(address) // The member has probably restarted.
	}
	return a, err
}

func (n *Node) exchangeQuestion(conn *link.Conn, q engine.Question) (a answer, err error) {
	err = conn.WriteJSON(q)
	for a.Working = true; a.Working && err == nil; {
		a.Working = false
		err = conn.ReadJSON(&a.verdict)
	}
	if err != nil {
		return a, err
	}
	frame, err := conn.ReadFrame(n.maxFrameBytes())
	if err == nil && len(frame) >= sysmem.SmallBytes && !n.engine.Memory.Admit(sysmem.Brief, int64(len(frame))) {
		return a, link.ErrFrameTooLarge
	}
	a.part = slices.Clone(frame)
	return a, err
}

func (n *Node) answerQuestions(_ context.Context, from *link.Conn) {
	from.SetIdleTimeout(2 * queueIdleTime)
	working := time.NewTicker(workingInterval)
	defer working.Stop()
	for {
		var q engine.Question
		if from.ReadJSON(&q) != nil {
			return
		}
		done := make(chan answer, 1)
		go func() { done <- n.answer(q) }()
		working.Reset(workingInterval)
		a := answer{verdict: verdict{Working: true}}
		for a.Working {
			select {
			case a = <-done:
			case <-working.C:
			}
			_ = from.WriteJSON(a.verdict) // The next frame fails too, and the work must end before the server does.
		}
		if from.WriteFrame(a.part) != nil {
			return
		}
	}
}

// answer runs this group's part, and returns once all that it could reveal is committed.
func (n *Node) answer(q engine.Question) (a answer) {
	var leadership *group.Leadership
	part, err := n.engine.Answer(q, func(c *engine.Call) error {
		if leadership = n.member.Leadership(); leadership == nil {
			return group.ErrNotLeader
		}
		if r := n.routes.Load(); r.Map != nil {
			a.Slots = r.Map.Owners.Of(r.Group)
		}
		if c.Flags.Has(engine.Write) {
			return n.member.AdmitWrite(0)
		}
		return nil
	})
	switch {
	case errors.Is(err, group.ErrNotLeader), leadership != nil && leadership.Barrier() != nil:
		a.Follows = true
	case err != nil:
		a.Failure = engine.Error(err.Error())
	default:
		a.part = part
	}
	return a
}

// idleConnections are those to the gather service that no question is using.
type idleConnections struct {
	mu        sync.Mutex
	byAddress map[string][]*link.Conn
}

func (p *idleConnections) take(address string) (conn *link.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if idle := p.byAddress[address]; len(idle) > 0 {
		conn, p.byAddress[address] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	return conn
}

func (p *idleConnections) put(address string, conn *link.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byAddress == nil || len(p.byAddress[address]) == maxIdleConnections {
		conn.Close()
		return
	}
	p.byAddress[address] = append(p.byAddress[address], conn)
}

func (p *idleConnections) drop(address string) {
	for conn := p.take(address); conn != nil; conn = p.take(address) {
		conn.Close()
	}
}

// keep closes the connections before the other end would, and for good when ctx ends.
func (p *idleConnections) keep(ctx context.Context) {
	for running := true; running; {
		p.replace(map[string][]*link.Conn{})
		running = engine.Sleep(ctx, queueIdleTime)
	}
	p.replace(nil)
}

func (p *idleConnections) replace(fresh map[string][]*link.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.byAddress {
		for _, conn := range idle {
			conn.Close()
		}
	}
	p.byAddress = fresh
}
