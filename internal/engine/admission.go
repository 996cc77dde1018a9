package engine

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"time"
)

// A change cannot be undone, and whoever reads it waits until its effects are stored. So that a
// full or slow disk holds up nobody but writers, every writer asks here before it changes anything.

// A Disk is where the journal's effects end up.
type Disk interface {
	// Admit fails if there is no room for a write of about that many bytes, after recorded bytes that
	// the same command has yet to append. Otherwise it says whether the write should wait for the disk to catch up.
	Admit(recorded, bytes int) (wait bool, err error)
}

const (
	admissionRetry = 5 * time.Millisecond
	// argumentOverhead is about what an argument takes in an effect besides its bytes.
	argumentOverhead = 12
	// A script that has begun to write may finish with this much, which comes out of the disk's reserve.
	scriptGraceBytes = 32 << 10
)

// SetDisk says whom writers ask; nobody if d is nil. Call it together with SetJournal.
func (e *Engine) SetDisk(d Disk) {
	if d == nil {
		e.disk.Store(nil)
	} else {
		e.disk.Store(&d)
	}
}

// AdmitWrite returns nil if a write of about that many bytes may start now,
// ErrDelayed while the disk is behind, and a MISCONF error while it is full.
func (e *Engine) AdmitWrite(bytes int) error { return e.admitWrite(0, bytes) }

func (e *Engine) admitWrite(recorded, bytes int) error {
	d := e.disk.Load()
	if d == nil {
		return nil
	}
	switch wait, err := (*d).Admit(recorded, bytes); {
	case err != nil:
		return Error("MISCONF Errors writing to the AOF file: " + FileErrorText(err))
	case wait:
		return ErrDelayed
	}
	return nil
}

// AwaitAdmission returns once AdmitWrite agrees, or ctx ends. It must not be called inside the gate.
func (e *Engine) AwaitAdmission(ctx context.Context, bytes int) error {
	for e.AdmitWrite(bytes) != nil {
		if !Sleep(ctx, admissionRetry) {
			return ctx.Err()
		}
	}
	return nil
}

// AdmitCommand is the Guard that asks the disk for a command that may write.
func AdmitCommand(c *Call) error {
	writes := c.Flags.Has(Write)
	if !writes && (!c.Flags.Has(MayReplicate) || c.Flags.Has(ReadOnly|PubSub)) {
		return nil
	}
	bytes := c.requestBytes()
	if c.Flags.Has(runsTransaction) {
		bytes += c.Session.transaction.size
	}
	switch err := c.admit(bytes); {
	case err == ErrDelayed && c.Origin == FromClient && c.CanBlock():
		c.Engine.resumeOnAdmission()
		return err
	case err == ErrDelayed || !writes: // A script is refused only when it comes to write.
		return nil
	default:
		return err
	}
}

// AdmitEffects is for a command whose effects can be far larger than its arguments. Call it before changing anything.
func (c *Call) AdmitEffects(bytes int) error {
	if err := c.admit(bytes); err != ErrDelayed && !c.Session.Replaying() {
		return err
	}
	return nil
}

func (c *Call) admit(bytes int) error {
	r := &c.worker.record
	if r.effects == 0 {
		return c.Engine.admitWrite(0, bytes)
	}
	if c.Origin != FromClient && len(r.buf)+bytes <= scriptGraceBytes {
		return nil
	}
	return c.Engine.admitWrite(len(r.buf), bytes)
}

func (c *Call) requestBytes() int {
	bytes := argumentOverhead * len(c.Args)
	for _, arg := range c.Args {
		bytes += len(arg)
	}
	return bytes
}

// resumeOnAdmission sees that delayed clients try again when the disk has caught up. It needs the gate.
func (e *Engine) resumeOnAdmission() {
	if e.resuming.Swap(true) {
		return
	}
	e.Go(func(ctx context.Context) {
		for Sleep(ctx, admissionRetry) && e.AdmitWrite(0) == ErrDelayed {
		}
		e.System(WholeKeyspace, func(*Call) {
			e.resuming.Store(false)
			e.ResumePostponed()
		})
	})
}

// FileErrorText words a failure of the file system as Redis does: capitalised, and without the file's path.
func FileErrorText(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		text := errno.Error()
		return strings.ToUpper(text[:1]) + text[1:]
	}
	return err.Error()
}
