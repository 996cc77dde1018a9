package apply

import (
	"context"
	"io"
	"time"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
)

// Stream applies commands as they arrive, until there is an error. Of a command or
// transaction that is cut short nothing is applied. Before each read it calls caughtUp.
func (a *Applier) Stream(ctx context.Context, r io.Reader, caughtUp func() error) error {
	buf := make([]byte, 0, BatchBytes) // what has yet to take effect
	for {
		if cap(buf)-len(buf) < BatchBytes/4 {
			if err := a.awaitBuffer(ctx, 2*cap(buf)); err != nil {
				return err
			}
			buf = bulk.Clone(buf, 2*cap(buf))
		}
		n, err := r.Read(buf[len(buf):min(cap(buf), len(buf)+BatchBytes)])
		if n == 0 && err != nil {
			return err
		}
		buf = buf[:len(buf)+n]
		applied, err := a.applyPrefix(ctx, buf)
		if err != nil {
			return err
		}
		if rest := buf[applied:]; applied > 0 && cap(buf) > 4*BatchBytes && len(rest) < BatchBytes {
			buf = bulk.Clone(rest, 2*BatchBytes)
		} else if applied > 0 {
			buf = append(buf[:0], rest...)
		}
		if err := caughtUp(); err != nil {
			return err
		}
	}
}

// awaitBuffer asks for the memory of a buffer and, in a transaction, for the queue that copies it.
func (a *Applier) awaitBuffer(ctx context.Context, bytes int) error {
	_, queued := a.options.Session.Queued()
	for since := time.Now(); !a.engine.Memory.Admit(sysmem.Brief, int64(bytes+2*queued)); {
		if err := a.awaitRoom(ctx, engine.ErrOutOfMemory, since); err != nil {
			return err
		}
	}
	return nil
}
