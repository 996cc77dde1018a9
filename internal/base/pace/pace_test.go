package pace

import (
	"context"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestYieldLetsInputInPastOtherWork(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = reader.Close(), writer.Close() }()
	var received atomic.Bool
	var tasks sync.WaitGroup
	tasks.Go(func() {
		_, err := reader.Read(make([]byte, 1))
		received.Store(err == nil)
	})
	tasks.Go(func() {
		for !received.Load() {
			Yield()
		}
	})
	Yield() // The reader is now waiting.
	if _, err := writer.Write([]byte{1}); err != nil {
		t.Fatal(err)
	}
	for turns := 0; !received.Load(); turns++ {
		if Yield(); turns > 100 {
			t.Fatal("the input is still waiting")
		}
	}
	tasks.Wait()
}

func TestPacerEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p := New(ctx)
	if p.sliceStart = time.Now().Add(-Slice); !p.Step() || p.Worked() < Slice {
		t.Fatalf("a finished slice counts as %v of work", p.Worked())
	}
	cancel()
	if p.sliceStart = time.Now().Add(-Slice); p.Step() {
		t.Fatal("the work goes on")
	}
}
