package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// The source opens the import service with its map, in JSON. Frames of commands in RESP follow, and
// an empty frame ends them. The target answers each with a receipt, once it has committed the content.
type receipt struct{ Refusal link.Refusal }

const (
	// frameBytes is how much is gathered before it is sent.
	frameBytes = 1 << 20
	// framesAhead may be on their way while the next is gathered, so that both sides work at once.
	framesAhead = 2
	// handoverBytes is a tail short enough for clients to wait while it is sent. If writes
	// come too fast for that, they are made to wait after maxCatchUps anyway.
	handoverBytes = 64 << 10
	maxCatchUps   = 16
	// A receipt may take receiptTimeout, and as long again for each slowestFrameBytes that it is for.
	receiptTimeout    = 5 * time.Second
	slowestFrameBytes = 16 << 20
)

// export carries out a move from this group, and tells the director how it went.
func (n *Node) export(ctx context.Context, s state) {
	move := s.Map.Move
	if move == nil || move.From != s.Group {
		return
	}
	outcome, start := report{Move: move.ID}, time.Now()
	if err := n.sendSlots(ctx, move); err != nil {
		outcome.Problem = fmt.Sprintf("slots %v: %v", move.Range, err)
		n.engine.Log.Warn("a move of slots failed, and will be tried again", "slots", move.Range, "error", err)
	} else {
		n.engine.Log.Info("slots were sent to another group", "slots", move.Range, "group", move.To, "took", time.Since(start))
	}
	for m := n.routes.Load().Map; m.Moving(move.ID) && n.member.Leadership() != nil; m = n.routes.Load().Map {
		decided, err := group.Ask[*slotmap.Map](ctx, n.member, n.membersOf(m, m.Director), reportService, outcome)
		if err == nil {
			_, err = n.answerExchange(ctx, decided)
		}
		if err != nil && !engine.Sleep(ctx, tick) {
			return
		}
	}
}

// A slotExport is the source's side of a move.
type slotExport struct {
	*Node
	move        *slotmap.Move
	leadership  *group.Leadership
	target      *link.Conn
	copier      *copier
	unconfirmed int           // frames that have no receipt yet
	patience    time.Duration // with the latest of them
}

func (n *Node) sendSlots(ctx context.Context, move *slotmap.Move) error {
	d := &slotExport{Node: n, move: move, copier: &copier{slots: move.Range, commands: n.engine.Table}}
	s, err := n.inspect(func(*engine.Call) { d.leadership = n.member.Leadership() })
	if err == nil {
		err = d.check()
	}
	if err == nil {
		err = d.connect(ctx, s.Map)
	}
	if err != nil {
		return err
	}
	defer d.target.Close()
	stop, err := d.record()
	if err != nil {
		return err
	}
	defer stop()
	if err := d.sendKeys(ctx); err != nil {
		return err
	}
	return d.handOver()
}

// check fails once what has been sent may not be the group's data, or is no longer wanted.
func (d *slotExport) check() error {
	if d.leadership == nil || d.member.Leadership() != d.leadership || !d.routes.Load().Map.Moving(d.move.ID) {
		return errMoveOver
	}
	return d.refuseWhileFollowing()
}

// refuseWhileFollowing keeps slots where they are while outside masters write to them, as their streams would not move along.
func (n *Node) refuseWhileFollowing() error {
	if n.member.State(group.MastersState) != "" {
		return errors.New("the group follows masters outside the cluster")
	}
	return nil
}

func (d *slotExport) connect(ctx context.Context, m *slotmap.Map) (err error) {
	if !m.Moving(d.move.ID) {
		return errMoveOver
	}
	for _, address := range m.Group(d.move.To).Addresses() {
		if d.target, err = d.member.Port.Dial(ctx, address, importService); err != nil {
			continue
		}
		d.target.SetTimeout(group.AnswerTimeout)
		if err = d.target.WriteJSON(m); err == nil {
			err = d.awaitReceipt()
		}
		if err == nil {
			return nil
		}
		d.target.Close()
		if group.IsFinal(err) {
			return fmt.Errorf("the target refuses: %w", err)
		}
	}
	return fmt.Errorf("the target has no leader that answers: %w", err)
}

func (d *slotExport) awaitReceipt() error {
	var r receipt
	if err := d.target.ReadJSON(&r); err != nil || r.Refusal == "" {
		return err
	}
	return r.Refusal
}

// record lets the copier see every change from one moment on.
func (d *slotExport) record() (stop func(), err error) {
	var endCopy func()
	d.engine.System(engine.WholeKeyspace, func(*engine.Call) {
		if err = d.check(); err == nil {
			d.leadership.Tap(d.copier.noteEffects)
			endCopy = d.copier.begin(d.engine)
		}
	})
	return func() {
		d.engine.System(engine.WholeKeyspace, func(*engine.Call) {
			endCopy()
			d.leadership.Tap(nil)
		})
	}, err
}

func (d *slotExport) sendKeys(ctx context.Context) error {
	err := d.engine.WalkShards(pace.Urgent(ctx), d.copier.step, func() error {
		if d.copier.waiting() < frameBytes {
			return d.check()
		}
		_, err := d.flush(framesAhead)
		return err
	})
	for sent, round := frameBytes, 0; err == nil && sent > handoverBytes && round < maxCatchUps; round++ {
		sent, err = d.flush(0)
	}
	return err
}

// handOver stops serving the slots. Once that is committed, so is all that has been or will be sent.
func (d *slotExport) handOver() error {
	_, err := d.update(func(_ *engine.Call, s *state) error {
		s.Held = d.move.ID
		return d.check()
	})
	if err == nil {
		_, err = d.flush(1)
	}
	if err == nil {
		err = d.send(nil, 0)
	}
	return err
}

// flush sends what the copier has gathered, and returns its size. It leaves up to so many frames unconfirmed.
func (d *slotExport) flush(ahead int) (int, error) {
	commands, err := d.copier.take()
	defer mem.Return(commands)
	if err = errors.Join(err, d.check()); err != nil {
		return 0, err
	}
	if len(commands) == 0 {
		return 0, d.confirm(ahead)
	}
	if len(commands) > 2*frameBytes { // It has a large key, and the target may lack the memory for more.
		ahead = 0
	}
	return len(commands), d.send(commands, ahead)
}

func (d *slotExport) send(frame []byte, ahead int) error {
	d.patience = receiptTimeout * time.Duration(1+len(frame)/slowestFrameBytes)
	d.target.SetTimeout(d.patience)
	d.unconfirmed++
	if err := d.target.WriteFrame(frame); err != nil {
		// A target that has refused an earlier frame hangs up, and its receipt says why.
		return cmp.Or(d.confirm(1), fmt.Errorf("the target: %w", err))
	}
	return d.confirm(ahead)
}

// confirm waits for the receipts of all frames but the last few.
func (d *slotExport) confirm(ahead int) error {
	for ; d.unconfirmed > ahead; d.unconfirmed-- {
		d.target.SetTimeout(d.patience)
		if err := d.awaitReceipt(); err != nil {
			return fmt.Errorf("the target: %w", err)
		}
	}
	return nil
}
