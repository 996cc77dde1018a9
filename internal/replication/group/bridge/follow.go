package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/replication/replica"
)

const retryDelay = 500 * time.Millisecond

const (
	errReadOnly engine.Error = "READONLY You can't write against a read only replica."
	errCopying  engine.Error = "LOADING The group is copying its master's data"
)

var errSuperseded = errors.New("the order or the leader has changed")

// A final error would only come again, so following stops until the next order or leader.
type final struct{ error }

// A Follower is a member's part in following masters outside the group.
type Follower struct {
	engine *engine.Engine
	member *group.Member
	wake   chan struct{}

	// These change with the gate held exclusively.
	order         atomic.Pointer[order]
	attempt       atomic.Pointer[attempt] // the latest, while its order and leadership last
	releaseExpiry func()
}

// An attempt copies the data of all masters, and follows them for as long as each can resume.
type attempt struct {
	*Follower
	order      *order
	leadership *group.Leadership
	intakes    []*intake
	cancel     context.CancelCauseFunc
	// clear runs when the first snapshot has arrived. copying counts those that have yet to be applied.
	clear   func() error
	copying atomic.Int32
	problem atomic.Pointer[error]
}

// Follow makes a member ready to follow masters. Call it before the member starts.
func Follow(e *engine.Engine, m *group.Member) *Follower {
	f := &Follower{engine: e, member: m, wake: make(chan struct{}, 1)}
	f.order.Store(new(order))
	link.HandleCall(m.Port, orderService, f.obey)
	m.OnState(f.stateChanged)
	m.OnView(func(*engine.Call, *group.View, *group.View) { f.reconsider() })
	e.AddInfo("replication", f.info)
	e.Go(f.run)
	return f
}

func (f *Follower) stateChanged(c *engine.Call, name, text string) {
	if name != stateName {
		return
	}
	o := new(order)
	if err := json.Unmarshal([]byte(text), o); text != "" && err != nil {
		f.engine.Log.Error("the list of the group's masters is unreadable, so none is followed")
		o = new(order)
	}
	f.order.Store(o)
	switch following := len(o.Masters) > 0; {
	case following && f.releaseExpiry == nil:
		f.releaseExpiry = f.engine.HoldExpiry()
		f.engine.SetGuard(engine.GuardRole, f.guard)
		if f.member.Leading() {
			replica.DismissBlocked(c)
		}
	case !following && f.releaseExpiry != nil:
		f.releaseExpiry()
		f.releaseExpiry = nil
		f.engine.SetGuard(engine.GuardRole, nil)
	}
	f.reconsider()
}

func (f *Follower) guard(c *engine.Call) error {
	switch {
	case c.Flags.Has(engine.Write):
		return errReadOnly
	case c.Flags.Has(engine.ReadOnly) && f.order.Load().Partial:
		return errCopying
	}
	return nil
}

// reconsider follows a change of order or of leader. It needs the gate exclusively.
func (f *Follower) reconsider() {
	if a := f.attempt.Load(); a != nil && !a.isCurrent() {
		for _, in := range a.intakes {
			in.applier.Stop(errSuperseded)
		}
		a.cancel(errSuperseded)
		f.attempt.Store(nil)
	}
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (a *attempt) isCurrent() bool {
	return a.leadership == a.member.Leadership() && a.order.ID == a.Follower.order.Load().ID
}

func (f *Follower) hasStopped() bool {
	_, stopped := errors.AsType[final](f.attempt.Load().lastProblem())
	return stopped
}

func (a *attempt) lastProblem() error {
	if a == nil || a.problem.Load() == nil {
		return nil
	}
	return *a.problem.Load()
}

// report notes why a link is down, or with nil that it is up.
func (a *attempt) report(err error) {
	if old := a.lastProblem(); err != nil && (old == nil || old.Error() != err.Error()) {
		a.engine.Log.Warn("the group is not following its master", "reason", err)
	}
	a.problem.Store(&err)
}

func (f *Follower) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.wake:
		}
		for len(f.order.Load().Masters) > 0 && f.member.Leadership() != nil && !f.hasStopped() {
			if err := f.try(ctx); err != errSuperseded && !engine.Sleep(ctx, retryDelay) {
				return
			}
		}
	}
}

// try is the life of one attempt.
func (f *Follower) try(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{Follower: f, order: f.order.Load(), leadership: f.member.Leadership(), cancel: cancel}
	a.clear = sync.OnceValue(func() error { return a.clearData(ctx) })
	a.problem.Store(new(f.attempt.Load().lastProblem()))
	a.copying.Store(int32(len(a.order.Masters)))
	for _, m := range a.order.Masters {
		in := a.newIntake(m)
		defer in.applier.Close()
		a.intakes = append(a.intakes, in)
	}
	f.engine.System(engine.WholeKeyspace, func(*engine.Call) {
		f.attempt.Store(a)
		if a.leadership == nil || len(a.intakes) == 0 {
			cancel(errSuperseded)
		} else if !a.isCurrent() {
			f.reconsider()
		}
	})
	var running sync.WaitGroup
	for _, in := range a.intakes {
		running.Go(func() {
			err := in.run(ctx)
			cancel(fmt.Errorf("%s: %w", in.Address(), err))
		})
	}
	running.Wait()
	err := context.Cause(ctx)
	if err != errSuperseded && !errors.Is(err, context.Canceled) {
		a.report(err)
	}
	return err
}

// setPartial commits whether the data is incomplete.
func (a *attempt) setPartial(partial bool) error {
	return a.member.Update(func(c *engine.Call) error {
		if !a.isCurrent() {
			return errSuperseded
		}
		a.store(c, order{ID: a.order.ID, Masters: a.order.Masters, Partial: partial})
		return nil
	})
}

// info shows the links on the leader, under the names that a replica has for its one link.
func (f *Follower) info(_ *engine.Call, info *engine.Info) {
	o, a := f.order.Load(), f.attempt.Load()
	info.Int("group_masters", len(o.Masters))
	if len(o.Masters) == 0 || f.member.Leadership() == nil {
		return
	}
	overall := "up"
	for i, m := range o.Masters {
		status, offset := "down", int64(0)
		if a != nil && a.order.ID == o.ID {
			if offset = a.intakes[i].committed.Load(); a.intakes[i].up.Load() && !a.intakes[i].stalled.Load() {
				status = "up"
			}
		}
		if status != "up" || o.Partial {
			overall = "down"
		}
		info.Text("group_master"+strconv.Itoa(i), fmt.Sprintf("host=%s,port=%d,link=%s,offset=%d", m.Host, m.Port, status, offset))
		if len(o.Masters) == 1 {
			info.Int64("slave_repl_offset", offset)
		}
	}
	info.Text("master_link_status", overall)
	info.Flag("master_sync_in_progress", o.Partial)
	info.Flag("master_link_stopped", f.hasStopped())
	if problem := a.lastProblem(); problem != nil {
		info.Text("master_link_error", strings.Join(strings.Fields(problem.Error()), " "))
	}
}
