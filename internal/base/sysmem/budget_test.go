package sysmem

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const megabyte = 1 << 20

// withRoom returns a Budget that has about that much room for a use.
func withRoom(t *testing.T, use Use, bytes int64) (*Budget, *mem.Heap) {
	pool, err := mem.NewPool()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	Collect()
	b := NewBudget(pool, 0)
	b.Configure((b.Last().Occupied + bytes) / linePercent[use] * 100)
	return b, pool.NewHeap()
}

func TestReservationsAddUpUntilReleased(t *testing.T) {
	b, _ := withRoom(t, Brief, 100*megabyte)
	var (
		granted atomic.Int32
		held    [8]Reservation
		all     sync.WaitGroup
	)
	for i := range held {
		all.Go(func() {
			if held[i].Grow(b, Brief, 30*megabyte) {
				granted.Add(1)
			}
		})
	}
	all.Wait()
	if granted.Load() != 3 {
		t.Errorf("%d were granted", granted.Load())
	}
	for i := range held {
		held[i].Release()
	}
	if !b.Admit(Brief, 90*megabyte) {
		t.Errorf("only %d bytes came back", b.Room(Brief))
	}
}

func TestReservedWorkDoesNotCountTwice(t *testing.T) {
	b, _ := withRoom(t, Brief, 100*megabyte)
	var r Reservation
	defer r.Release()
	if !r.Grow(b, Brief, 60*megabyte) {
		t.Fatal("refused")
	}
	work := make([]byte, 60*megabyte)
	if b.Admit(Brief, 50*megabyte) || !b.Admit(Brief, 30*megabyte) {
		t.Errorf("the room is %d", b.Room(Brief))
	}
	runtime.KeepAlive(work)
}

var garbage []byte

func TestGarbageAndFreePagesAreRoom(t *testing.T) {
	b, heap := withRoom(t, Brief, 100*megabyte)
	for range 5 {
		if !b.Admit(Brief, 70*megabyte) {
			t.Fatal("garbage counted as used")
		}
		garbage = make([]byte, 70*megabyte)
		garbage = nil
		if !b.Admit(Brief, 70*megabyte) {
			t.Fatal("free pages counted as used")
		}
		heap.Free(heap.Alloc(70 * megabyte))
	}
}

func TestDataCountsAtOnceThoughUnwritten(t *testing.T) {
	b, heap := withRoom(t, Data, 100*megabyte)
	zeros := heap.AllocZeroed(102 * megabyte)
	if b.Room(Data) >= 0 || b.HasRoom(Data) || !b.HasRoom(Lasting) {
		t.Errorf("the room is %d", b.Room(Data))
	}
	heap.Free(zeros)
	if !b.HasRoom(Data) {
		t.Error("freeing made no room")
	}
}

// Freed pages stay resident, and may not suit what comes next.
func TestFreeingDoesNotHideGrowth(t *testing.T) {
	b, heap := withRoom(t, Data, 100*megabyte)
	first := heap.Alloc(60 * megabyte)
	b.Measure()
	heap.Free(first)
	heap.AllocZeroed(30 * megabyte)
	if estimate := b.Room(Data); estimate > 15*megabyte {
		t.Errorf("the room is estimated at %d", estimate)
	}
}

func TestLimitOnData(t *testing.T) {
	b, _ := withRoom(t, Data, 100*megabyte)
	b.LimitData(10 * megabyte)
	var r Reservation
	defer r.Release()
	if !r.Grow(b, Data, 6*megabyte) || r.Grow(b, Data, 6*megabyte) || !r.Grow(b, Brief, 20*megabyte) {
		t.Error("the limit did not apply to data alone")
	}
}

func TestAbsurdSizesAreRefused(t *testing.T) {
	b, _ := withRoom(t, Brief, 100*megabyte)
	for _, bytes := range []int64{-1, math.MinInt64, math.MaxInt64} {
		if b.Admit(Brief, bytes) || new(Meter).Admit(b, Brief, bytes) {
			t.Errorf("%d bytes were admitted", bytes)
		}
	}
}

func TestAnAllowanceStaysRefused(t *testing.T) {
	b, _ := withRoom(t, Brief, 50*megabyte)
	a, items := &Allowance{Budget: b}, []int64(nil)
	for Grow(a, &items, 1) {
		items = items[:cap(items)]
	}
	if bytes := 8 * len(items); bytes < 8*megabyte || bytes > 50*megabyte || !a.Refused() || a.Take(1) {
		t.Errorf("it stopped at %d bytes", bytes)
	}
}

func TestRoomReturnsAsSoonAsRefusedWorkEnds(t *testing.T) {
	b, _ := withRoom(t, Brief, 50*megabyte)
	a := &Allowance{Budget: b}
	var pieces [][]byte
	for a.Take(SmallBytes) {
		pieces = append(pieces, make([]byte, SmallBytes))
	}
	for b.Admit(Brief, SmallBytes) {
		pieces = append(pieces, make([]byte, SmallBytes))
	}
	runtime.KeepAlive(pieces)
	b.collector.restUntil = time.Now().Add(time.Hour)
	a.End()
	for range 100 {
		if !b.Admit(Brief, SmallBytes) {
			t.Fatal("garbage counted as used")
		}
		garbage = make([]byte, SmallBytes)
	}
}

func TestARefusalEndsWhenMemoryIsDiscarded(t *testing.T) {
	b, _ := withRoom(t, Brief, 20*megabyte)
	garbage = make([]byte, 40*megabyte)
	if b.Measure(); b.HasRoom(Brief) {
		t.Fatal("there is room beyond the line")
	}
	b.refusals[Brief].at = time.Now().Add(time.Hour) // It stays fresh, however slow the test is.
	garbage = nil
	if b.Discarded(40 * megabyte); !b.HasRoom(Brief) {
		t.Error("the refusal still stands")
	}
}
