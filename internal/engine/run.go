package engine

import (
	"time"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// run calls a handler. If that fails, nothing is left of its reply.
// Every command comes through here, so whatever is unusual is a call behind one test.
func (w *worker) run(c *Call) (err error) {
	observers := w.engine.observers.Load()
	if observers.surround || c.request.size() >= sysmem.SmallBytes {
		err = c.prepare(observers)
	}
	start, startTick := c.Reply.Mark(), w.tick
	if err == nil {
		err = c.Command.Run(c)
	}
	if err != nil || c.refused != nil || c.Reply.Overflowed {
		err = w.settleFailure(c, err, start)
		if err == errNeedsRoom {
			return err
		}
	}
	if c.changed && !c.describedEffects && w.engine.journal.Load() != nil {
		w.recordAsSent(c)
	}
	if observers.surround || len(w.revisits.list) > 0 || c.charges.any {
		w.conclude(c, observers.ran, err)
	}
	w.tick = ticks.Now()
	if c.blocked {
		return err
	}
	elapsed := ticks.Duration(w.tick - startTick)
	w.account(c, elapsed, err != nil)
	if len(observers.measured) > 0 {
		w.noteCost(c, elapsed, start)
	}
	if w.samples.Full() || int64(elapsed) >= w.engine.slowNanos.Load() {
		w.report(c, elapsed)
	}
	return err
}

// prepare tells the observers of a command, and asks for the memory that it and they may take.
func (c *Call) prepare(observers *observerLists) (err error) {
	for _, o := range observers.starting {
		o.Starting(c)
	}
	if c.request.size() >= sysmem.SmallBytes {
		err = c.reserveForRequest()
	}
	if len(observers.storing) > 0 && err == nil {
		err = c.reserveForObservers(observers.storing)
	}
	return err
}

// settleFailure returns the error that a command ends with, if any, and then drops its reply.
func (w *worker) settleFailure(c *Call, err error, start resp.Mark) error {
	if c.refused != nil {
		err, c.refused = c.refused, nil
	}
	if c.Reply.Overflowed {
		err = c.dropReply(err)
	}
	if err == nil {
		return nil
	}
	c.Reply.Truncate(start)
	if err == errNeedsRoom {
		w.conclude(c, nil, err)
	} else if r := c.Session.replayer; r != nil {
		r.failed(c, err)
	}
	return err
}

func (w *worker) conclude(c *Call, observers []*Observer, err error) {
	for _, o := range observers {
		o.Ran(c, err)
	}
	if len(w.revisits.list) > 0 {
		w.revisit(c)
	}
	c.charges.end()
}

// account counts a finished command. Follow it with report, unless the samples have room and the command was quick.
func (w *worker) account(c *Call, elapsed time.Duration, failed bool) {
	if c.Origin <= FromTransaction { // The others run while the session may be inspected, and are added later.
		c.Session.Commands++
	}
	w.samples.Add(c.Command.ID, failed, elapsed)
}

func (w *worker) report(c *Call, elapsed time.Duration) {
	if w.samples.Full() {
		w.flushSamples()
	}
	if int64(elapsed) >= w.engine.slowNanos.Load() {
		for _, o := range w.engine.observers.Load().slow {
			o.Slow(c, elapsed)
		}
	}
}
