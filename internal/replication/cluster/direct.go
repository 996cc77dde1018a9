package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
)

// retryDelay is the pause after a move that was rolled back.
const retryDelay = 500 * time.Millisecond

var errNotDirector = errors.New("another group directs the cluster now; try again")

// decide commits the next epoch, if this group directs and plan returns one.
func (n *Node) decide(plan func(*slotmap.Map) (*slotmap.Map, error)) (*slotmap.Map, error) {
	s, err := n.update(func(_ *engine.Call, s *state) error {
		if !s.directs() {
			return errNotDirector
		}
		next, err := plan(s.Map)
		if next != nil {
			s.adopt(next)
		}
		return err
	})
	return s.Map, err
}

// direct takes the cluster a step towards its goal. All that it needs is in the map, so any later leader can go on.
func (n *Node) direct(ctx context.Context, s state) {
	if !s.directs() || s.Map.Advance() == nil || s.Map.Problem != "" && !engine.Sleep(ctx, retryDelay) {
		return
	}
	_, _ = n.decide(func(m *slotmap.Map) (*slotmap.Map, error) { return m.Advance(), nil })
}

// A report is the source's word on a move. Without a Problem, the source has stopped serving and the target has everything.
type report struct {
	Move    uint64
	Problem string
}

// conclude is the handover. The first report on a move decides it.
func (n *Node) conclude(_ context.Context, r report) (*slotmap.Map, error) {
	return n.decide(func(m *slotmap.Map) (*slotmap.Map, error) {
		if !m.Moving(r.Move) {
			return nil, nil
		}
		return m.Conclude(r.Problem), nil
	})
}
