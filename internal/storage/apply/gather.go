package apply

import (
	"context"
	"runtime"
)

// maxGatheredBytes is the largest piece that Add copies.
const maxGatheredBytes = 4 * BatchBytes

// Add is Apply, some time before Flush returns. Small pieces are faster together, and with a
// second core the caller can read on while they are applied. Until Flush, call nothing but Add, Stop and Close.
func (a *Applier) Add(ctx context.Context, commands []byte) error {
	if len(commands) > maxGatheredBytes {
		if err := a.Flush(ctx); err != nil {
			return err
		}
		return a.Apply(ctx, commands)
	}
	a.gathered = append(a.gathered, commands...)
	if len(a.gathered) < BatchBytes {
		return nil
	}
	if runtime.GOMAXPROCS(0) == 1 {
		return a.Flush(ctx)
	}
	if err := a.awaitHanded(); err != nil {
		return err
	}
	batch, done := a.gathered, make(chan error, 1)
	a.gathered, a.handed, a.applying = a.handed[:0], batch, done
	go func() { done <- a.Apply(ctx, batch) }()
	return nil
}

// Flush returns once all that was added has been applied.
func (a *Applier) Flush(ctx context.Context) error {
	if err := a.awaitHanded(); err != nil {
		return err
	}
	commands := a.gathered
	a.gathered = commands[:0]
	return a.Apply(ctx, commands)
}

func (a *Applier) awaitHanded() (err error) {
	if a.applying != nil {
		err, a.applying = <-a.applying, nil
	}
	return err
}
