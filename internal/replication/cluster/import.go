package cluster

import (
	"context"
	"errors"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/storage/apply"
)

// A slotImport is the target's side of a move. Its applier is stopped when the move or the leadership ends.
type slotImport struct {
	move       uint64
	leadership *group.Leadership
	applier    *apply.Applier
	hangUp     context.CancelFunc
}

func (n *Node) receiveSlots(ctx context.Context, source *link.Conn) {
	var m *slotmap.Map
	source.SetTimeout(group.LeaderTimeout)
	if source.ReadJSON(&m) != nil {
		return
	}
	source.SetTimeout(0) // The source may walk for long without finding a key.
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	a := &slotImport{applier: apply.New(n.engine, apply.Options{AdmitWrite: n.member.AdmitWrite}), hangUp: hangUp}
	defer a.applier.Close()
	err := n.beginImport(a, m)
	context.AfterFunc(ctx, source.Close)
	// The next frame is applied while the last is being committed.
	outcomes, answered := make(chan error, framesAhead), make(chan struct{})
	go func() {
		defer close(answered)
		a.answer(source, outcomes)
	}()
	for ended := false; ; {
		if outcomes <- err; err != nil || ended {
			break
		}
		var frame []byte
		frame, err = source.ReadFrame(n.maxFrameBytes())
		switch ended = len(frame) == 0; {
		case errors.Is(err, link.ErrFrameTooLarge):
			err = apply.ErrNoMemory
		case err != nil: // Nobody is there to be told.
			hangUp()
		case ended:
			err = n.endImport(a)
		default:
			err = n.apply(ctx, a, frame)
		}
	}
	close(outcomes)
	<-answered
}

// answer sends a receipt for each outcome, once what has been applied is committed. It hangs up after a refusal.
func (a *slotImport) answer(source *link.Conn, outcomes <-chan error) {
	for err := range outcomes {
		if err == nil {
			err = a.leadership.Barrier()
		}
		var r receipt
		if err != nil {
			r.Refusal = link.Refusal(err.Error())
		}
		if source.WriteJSON(r) != nil || err != nil {
			a.hangUp()
			source.Close()
		}
	}
}

func (n *Node) beginImport(a *slotImport, m *slotmap.Map) error {
	if _, err := n.answerExchange(context.Background(), m); err != nil {
		return err
	}
	_, err := n.update(func(_ *engine.Call, s *state) error {
		switch {
		case m.Move == nil || !s.Map.Moving(m.Move.ID) || s.Map.Move.To != s.Group || s.Imported == m.Move.ID:
			return errMoveOver
		case s.Leftovers != 0:
			return errLeftovers
		}
		if err := n.refuseWhileFollowing(); err != nil {
			return err
		}
		s.Imported = m.Move.ID
		a.move, a.leadership, n.slotImport = m.Move.ID, n.member.Leadership(), a
		return nil
	})
	return err
}

// maxFrameBytes is the most that there is memory to receive. The buffer for a frame doubles as it arrives.
func (n *Node) maxFrameBytes() int {
	const alwaysBytes = 4 << 20
	return int(max(n.engine.Memory.Room(sysmem.Brief)/2, alwaysBytes))
}

// apply runs a frame's commands.
func (n *Node) apply(ctx context.Context, a *slotImport, frame []byte) error {
	settings := n.engine.Config.Load()
	if settings.MaxMemory > 0 && settings.MaxMemoryPolicy == "noeviction" && n.engine.Keyspace.Pool.Used() > settings.MaxMemory {
		return errors.New("its memory is over maxmemory")
	}
	// The keys are new to the group, so they must fit as a client's would. Its followers then have room to spare.
	if !n.engine.Memory.Admit(sysmem.Data, int64(len(frame))) {
		return apply.ErrNoMemory
	}
	return a.applier.Apply(ctx, frame)
}

// endImport commits that the group has everything. From then on clients wait here
// for the outcome, instead of being sent back and forth while it spreads.
func (n *Node) endImport(a *slotImport) error {
	_, err := n.update(func(_ *engine.Call, s *state) error {
		if n.slotImport != a {
			return errMoveOver
		}
		s.Held = a.move
		return n.refuseWhileFollowing()
	})
	return err
}
