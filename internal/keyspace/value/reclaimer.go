package value

import (
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
)

// How many elements a value may have and still be freed at once: when it is
// deleted or replaced, which then takes under a millisecond, and when it is unlinked.
const (
	maxDeletedAtOnce  = 16 << 10
	maxUnlinkedAtOnce = 64
)

// A Reclaimer frees large values on a goroutine of its own, so that deleting one holds no lock for long.
type Reclaimer struct {
	heap       *mem.Heap
	sliceStart time.Time

	mu      sync.Mutex
	idle    sync.Cond
	queue   []job // the first is under way
	pending int
	done    int64
}

type job struct {
	values int
	free   func(*mem.Heap)
}

// NewReclaimer returns a Reclaimer for memory from pool.
func NewReclaimer(pool *mem.Pool) *Reclaimer {
	r := &Reclaimer{heap: pool.NewHeap()}
	r.idle.L, r.heap.Pause = &r.mu, r.pause
	return r
}

// pause cuts the work into slices. It takes no rest, as writes may be waiting for the memory.
func (r *Reclaimer) pause() {
	if time.Since(r.sliceStart) > pace.Slice {
		pace.Yield()
		r.sliceStart = time.Now()
	}
}

func (r *Reclaimer) discard(heap *mem.Heap, o Object, maxAtOnce int) {
	if o.Len() <= maxAtOnce || isFlat(o) {
		o.Free(heap)
		return
	}
	r.Later(1, o.Free)
}

// Flat marks an Object that is a few allocations however long it is, and so is quick to free.
type Flat interface{ Flat() }

func isFlat(o Object) bool {
	_, flat := o.(Flat)
	return flat
}

// Later runs free, which frees that many values, in the background.
func (r *Reclaimer) Later(values int, free func(*mem.Heap)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending += values
	if r.queue = append(r.queue, job{values, free}); len(r.queue) == 1 {
		go r.run()
	}
}

func (r *Reclaimer) run() {
	r.sliceStart = time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		next := r.queue[0]
		r.mu.Unlock()
		next.free(r.heap)
		r.heap.Flush()
		r.mu.Lock()
		r.pending, r.done = r.pending-next.values, r.done+int64(next.values)
		r.queue[0], r.queue = job{}, r.queue[1:]
	}
	r.idle.Broadcast()
}

// Jobs returns how many values are waiting and how many have been freed.
func (r *Reclaimer) Jobs() (pending int, done int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pending, r.done
}

// Wait returns when nothing is left to free.
func (r *Reclaimer) Wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		r.idle.Wait()
	}
}
