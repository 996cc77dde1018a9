package conncmd

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
)

// A pause is the state of CLIENT PAUSE. It changes only with the gate held exclusively.
type pause struct {
	until         time.Time // zero while there is no pause
	everything    bool
	stopTimer     context.CancelFunc
	releaseExpiry func()
}

// begin never shortens or weakens a pause that is in force.
func (p *pause) begin(c *engine.Call) error {
	switch {
	case len(c.Args) > 4:
		return c.SubcommandSyntaxError()
	case len(c.Args) == 4 && !c.Is(3, "write") && !c.Is(3, "all"):
		return engine.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	millis, err := c.TimeoutMillis(2)
	if err != nil {
		return err
	}
	e := c.Engine
	if p.until.IsZero() {
		p.releaseExpiry = e.HoldExpiry()
	}
	if until := time.Now().Add(engine.Timeout(millis)); until.After(p.until) {
		p.endAt(e, until)
	}
	p.everything = p.everything || !c.Is(3, "write")
	e.SetGuard(engine.GuardPause, pauseGuard(p.everything))
	c.Reply.OK()
	return nil
}

func pauseGuard(everything bool) engine.Guard {
	return func(c *engine.Call) error {
		if c.Origin == engine.FromClient && !c.Session.Replica && (everything || c.Flags.Has(engine.Write|engine.MayReplicate)) {
			return engine.ErrPostponed
		}
		return nil
	}
}

func (p *pause) endAt(e *engine.Engine, until time.Time) {
	if p.stopTimer != nil {
		p.stopTimer()
	}
	timer, stop := context.WithDeadline(context.Background(), until)
	p.until, p.stopTimer = until, stop
	e.Go(func(ctx context.Context) {
		defer stop()
		select {
		case <-ctx.Done():
		case <-timer.Done():
			e.System(engine.WholeKeyspace, func(*engine.Call) {
				if p.until.Equal(until) {
					p.end(e)
				}
			})
		}
	})
}

func (p *pause) cancel(c *engine.Call) error {
	if !p.until.IsZero() {
		p.end(c.Engine)
	}
	c.Reply.OK()
	return nil
}

func (p *pause) end(e *engine.Engine) {
	p.stopTimer()
	p.releaseExpiry()
	*p = pause{}
	e.SetGuard(engine.GuardPause, nil)
	e.ResumePostponed()
}
