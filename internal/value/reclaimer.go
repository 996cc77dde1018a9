package value

import (
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/mem"
)

// maxElementsFreedAtOnce keeps a deletion under about a millisecond.
const maxElementsFreedAtOnce = 64 << 10

// A Reclaimer frees large values on a goroutine of its own, so that deleting one holds no lock for long.
type Reclaimer struct {
	heap *mem.Heap
	done atomic.Int64

	mu    sync.Mutex
	idle  sync.Cond
	queue []func(*mem.Heap) // its first job is the one under way
}

// NewReclaimer returns a Reclaimer for memory from pool.
func NewReclaimer(pool *mem.Pool) *Reclaimer {
	r := &Reclaimer{heap: pool.NewHeap()}
	r.idle.L = &r.mu
	return r
}

func (r *Reclaimer) discard(heap *mem.Heap, o Object) {
	if o.Len() <= maxElementsFreedAtOnce || isFlat(o) {
		o.Free(heap)
		return
	}
	r.Later(o.Free)
}

// Flat marks an Object that is a few allocations however long it is, and so is quick to free.
type Flat interface{ Flat() }

func isFlat(o Object) bool {
	_, flat := o.(Flat)
	return flat
}

// Later runs free in the background.
func (r *Reclaimer) Later(free func(*mem.Heap)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.queue = append(r.queue, free); len(r.queue) == 1 {
		go r.run()
	}
}

func (r *Reclaimer) run() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		free := r.queue[0]
		r.mu.Unlock()
		free(r.heap)
		r.heap.Flush()
		r.done.Add(1)
		r.mu.Lock()
		r.queue[0], r.queue = nil, r.queue[1:]
	}
	r.idle.Broadcast()
}

// Jobs returns how many jobs are waiting and how many have been done.
func (r *Reclaimer) Jobs() (pending int, done int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.queue), r.done.Load()
}

// Wait returns when nothing is left to free.
func (r *Reclaimer) Wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		r.idle.Wait()
	}
}
