package cluster

import (
	"context"
	"errors"
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// An arrival is the target's side of a move. Its session is halted when the move or the reign ends.
type arrival struct {
	move    uint64
	reign   *group.Reign
	session *engine.Session
	hangUp  context.CancelFunc
}

func (n *Node) receiveSlots(ctx context.Context, source *link.Conn) {
	var m *slotmap.Map
	if source.SetTimeout(group.LeaderTimeout); source.ReadJSON(&m) != nil {
		return
	}
	source.SetTimeout(0) // The source may walk for long without finding a key.
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	a := &arrival{session: n.engine.NewSession(), hangUp: hangUp}
	defer a.session.Close()
	a.session.Follow()
	err := n.beginArrival(a, m)
	context.AfterFunc(ctx, source.Close)
	for ended := false; ; {
		var r receipt
		if err != nil {
			r.Refusal = link.Refusal(err.Error())
		}
		if source.WriteJSON(r) != nil || err != nil || ended {
			return
		}
		frame, readErr := source.ReadFrame(math.MaxInt)
		if readErr != nil {
			return
		}
		if ended = len(frame) == 0; ended {
			err = n.endArrival(a)
		} else {
			err = n.apply(a, frame)
		}
	}
}

func (n *Node) beginArrival(a *arrival, m *slotmap.Map) error {
	if _, err := n.answerExchange(context.Background(), m); err != nil {
		return err
	}
	_, err := n.update(func(_ *engine.Call, s *state) error {
		switch {
		case m.Move == nil || !s.Map.Moving(m.Move.ID) || s.Map.Move.To != s.Group || s.Imported == m.Move.ID:
			return errMoveOver
		case s.Litter != 0:
			return errLitter
		}
		s.Imported = m.Move.ID
		a.move, a.reign, n.arrival = m.Move.ID, n.member.Reign(), a
		return nil
	})
	return err
}

// apply runs a frame's commands, and waits until they are committed.
func (n *Node) apply(a *arrival, frame []byte) error {
	settings := n.engine.Config.Load()
	if settings.MaxMemory > 0 && settings.MaxMemoryPolicy == "noeviction" && n.engine.Keyspace.Pool.Used() > settings.MaxMemory {
		return errors.New("its memory is over maxmemory")
	}
	if err := n.feed(a.session, frame); err != nil {
		return err
	}
	return a.reign.Barrier()
}

// feed runs whole commands in a session that follows.
func (n *Node) feed(s *engine.Session, commands []byte) (err error) {
	for used := 1; used > 0 && len(commands) > 0; commands = commands[used:] {
		used, _ = s.Feed(commands)
	}
	n.engine.System(engine.ShardByShard, func(*engine.Call) { err = s.Failure })
	if err == nil && len(commands) > 0 {
		return errors.New("a command is incomplete")
	}
	return err
}

// endArrival commits that the group has everything. From then on clients wait here
// for the outcome, instead of being sent back and forth while it spreads.
func (n *Node) endArrival(a *arrival) error {
	_, err := n.update(func(_ *engine.Call, s *state) error {
		s.Held = a.move
		return a.session.Failure
	})
	return err
}
