// Package pace keeps long work from holding up requests.
//
// Go looks for network input only when it has no goroutine to run, or else every
// 10 ms. So when all cores are busy, yielding lets no new request in, and neither
// does sleeping while another task takes its turn.
package pace

import (
	"context"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Slice is how long work may go on without letting requests in.
const Slice = 500 * time.Microsecond

// A Pacer cuts background work into slices, with a rest after each.
type Pacer struct {
	ctx        context.Context
	sliceStart time.Time
	worked     time.Duration
	urgent     bool
}

// New returns a Pacer for work that ends with ctx.
func New(ctx context.Context) *Pacer { return &Pacer{ctx: ctx, sliceStart: time.Now()} }

// Urgent returns a Pacer that lets requests in between slices, but takes no rest.
func Urgent(ctx context.Context) *Pacer {
	return &Pacer{ctx: ctx, sliceStart: time.Now(), urgent: true}
}

// Step rests if the slice is over, and reports false if the work must end.
func (p *Pacer) Step() bool {
	elapsed := time.Since(p.sliceStart)
	if elapsed < Slice {
		return true
	}
	if !p.urgent {
		time.Sleep(Slice)
	}
	Yield()
	p.worked, p.sliceStart = p.worked+elapsed, time.Now()
	return p.ctx.Err() == nil
}

// Worked is the time that the finished slices took.
func (p *Pacer) Worked() time.Duration { return p.worked }

// Sleep waits for d. It returns the cause if ctx ends first, or has ended.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return context.Cause(ctx)
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Yield returns once Go has looked for network input. It does so by waiting for a byte that it sends itself.
func Yield() {
	defer runtime.Gosched() // Requests that were found along with the byte go first.
	echo.mu.Lock()
	defer echo.mu.Unlock()
	if echo.reader == nil && echo.open() != nil {
		return // With no descriptor to spare, requests wait their 10 ms.
	}
	sent := false
	_ = echo.reader.Read(func(fd uintptr) (done bool) { // The pipe is never closed.
		var b [1]byte
		if sent {
			_, _ = syscall.Read(int(fd), b[:]) // The byte is there.
			return true
		}
		_, err := echo.writer.Write(b[:])
		sent = true
		return err != nil
	})
}

// A pipe is opened on first use, and kept for the life of the process.
type pipe struct {
	mu     sync.Mutex
	reader syscall.RawConn
	writer *os.File
}

var echo pipe

func (p *pipe) open() error {
	reader, writer, err := os.Pipe()
	if err == nil {
		p.writer = writer
		p.reader, err = reader.SyscallConn()
	}
	return err
}
