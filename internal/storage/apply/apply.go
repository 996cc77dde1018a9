// Package apply applies recorded writes: the journal at a restart, a master's
// stream, a group's log, and the keys of slots that move in.
//
// What holds for all of them:
//
//   - Readers see the data as it was after some whole command or transaction of the recording.
//   - Memory and the disk admit each write first. Where they do not, the caller chooses to wait or to give up.
//   - A command that fails stops the rest, as going on would give other data than was recorded.
//   - No error holds a key or a value, so all may be logged.
//
// The running itself is engine.Replayer's, which uses several cores when it is given much at a time.
package apply

import (
	"context"
	"errors"
	"time"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	// BatchBytes is how much an Applier likes to be given at a time.
	BatchBytes = 512 << 10
	// With less memory to spare than this, any command may be refused for want of it.
	spareMemoryBytes = 128 << 20

	shortageRetry = 100 * time.Millisecond
	slowDiskRetry = 5 * time.Millisecond
)

// Options vary an Applier.
type Options struct {
	// Session, if set, is the one to run the commands in. The Applier closes it.
	Session *engine.Session
	// Runs is engine.ReplayOptions.Runs.
	Runs engine.ReplayRuns
	// AdmitWrite, if set, is asked in place of Engine.AdmitWrite.
	AdmitWrite func(bytes int) error
	// Recovers means that the data has fitted here before, and that the server cannot start without it. It may then use all memory.
	Recovers bool
	// Skip, if set, is shown each command that fails, and may have the rest applied without it.
	Skip func(*Failure) bool
	// Wait, if set, is asked again and again while there is no room, and says whether to keep waiting.
	Wait func(reason error, waited time.Duration) bool
	// MayDiffer, if set, says whether commands may fail here that did not where they were recorded.
	// Transactions are then run so that they can be taken back, which is slower.
	MayDiffer func() bool
}

// An Applier applies one recording. It is for one goroutine.
type Applier struct {
	engine   *engine.Engine
	options  Options
	replayer *engine.Replayer
	undo     undoLog

	// Add fills one buffer while the other may be being applied.
	gathered, handed []byte
	applying         chan error
}

// New returns an Applier, which must be closed.
func New(e *engine.Engine, options Options) *Applier {
	if options.Session == nil {
		options.Session = e.NewSession()
	}
	if options.AdmitWrite == nil {
		options.AdmitWrite = e.AdmitWrite
	}
	a := &Applier{engine: e, options: options, undo: undoLog{session: options.Session}}
	a.replayer = engine.NewReplayer(options.Session, engine.ReplayOptions{AdmitWrite: options.AdmitWrite, Failed: a.failed, Runs: options.Runs, Memory: sysmem.Lasting})
	if options.Recovers {
		a.replayer.Memory = sysmem.Brief
	}
	return a
}

// SetLive says whether the commands from now on are recent, so that subscribers get their messages.
func (a *Applier) SetLive(live bool) { a.replayer.Live = live }

// Stop makes the Applier fail with the reason, instead of changing anything more.
// Any goroutine may call it, with the gate held exclusively.
func (a *Applier) Stop(reason error) { a.replayer.Stop(reason) }

// Close drops a transaction that is still open.
func (a *Applier) Close() {
	_ = a.awaitHanded() // Whoever has not flushed has another error.
	a.undo.setEnabled(false)
	a.options.Session.Close()
}

// Apply applies whole commands and transactions.
func (a *Applier) Apply(ctx context.Context, commands []byte) error {
	applied, err := a.applyPrefix(ctx, commands)
	if err == nil && applied < len(commands) {
		return errIncomplete
	}
	return err
}

// applyPrefix applies the whole commands and transactions at the start of in. The next call must start with the rest.
func (a *Applier) applyPrefix(ctx context.Context, in []byte) (applied int, _ error) {
	var shortSince time.Time
	for {
		a.engine.Compression.ShrinkKeys(ctx, 0)
		careful := a.options.MayDiffer != nil && a.options.MayDiffer() || a.engine.Memory.Room(sysmem.Lasting) < spareMemoryBytes
		a.undo.setEnabled(careful)
		a.replayer.TakeBack = nil
		if careful {
			a.replayer.TakeBack = a.undo.takeBack
		}
		n, err := a.replayer.Run(in[applied:])
		applied += n
		if _, garbled := errors.AsType[resp.ProtocolError](err); garbled {
			return applied, &Failure{cause: err}
		}
		shortage, passing := err.(engine.Shortage)
		if !passing {
			return applied, err
		}
		if n > 0 || shortSince.IsZero() {
			shortSince = time.Now()
		}
		if err := a.awaitRoom(ctx, shortage.Reason, shortSince); err != nil {
			return applied, err
		}
	}
}

// awaitRoom returns nil when it is time to try again. A disk that is only slow is always waited for.
func (a *Applier) awaitRoom(ctx context.Context, refusal error, since time.Time) error {
	reason, delay := ErrNoDisk, shortageRetry
	switch refusal {
	case engine.ErrDelayed:
		reason, delay = nil, slowDiskRetry
	case engine.ErrOutOfMemory:
		reason = ErrNoMemory
	}
	if reason != nil && (a.options.Wait == nil || !a.options.Wait(reason, time.Since(since))) {
		return reason
	}
	if !engine.Sleep(ctx, delay) {
		return ctx.Err()
	}
	return nil
}

func (a *Applier) failed(c *engine.Call, err error) error {
	failure := newFailure(c, err)
	if a.options.Skip != nil && err != engine.ErrOutOfMemory && a.options.Skip(failure) {
		return nil
	}
	return failure
}
