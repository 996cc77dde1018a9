// Package cursor keeps results that clients read in pieces, until they are read or have been idle for too long.
package cursor

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// A Table holds cursors on things of type T, each of which belongs to an index. The zero value is ready for use.
type Table[T any] struct {
	mu      sync.Mutex
	cursors map[int64]*entry[T]
	counts  map[string]int // by index
	closed  bool
}

type entry[T any] struct {
	held    T
	index   string
	maxIdle time.Duration
	timer   *time.Timer
	inUse   bool
}

// Count returns how many cursors an index has, and all indexes together.
func (t *Table[T]) Count(index string) (own, all int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[index], len(t.cursors)
}

// Open returns the id of a new cursor, or 0 if the index has the most that it may.
func (t *Table[T]) Open(index string, most int, maxIdle time.Duration, held T) (id int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts[index] >= most || t.closed {
		return 0
	}
	if t.cursors == nil {
		t.cursors, t.counts = map[int64]*entry[T]{}, map[string]int{}
	}
	for id == 0 || t.cursors[id] != nil {
		id = rand.Int64N(math.MaxInt32) // as Redis's, which clients may keep in 32 bits
	}
	e := &entry[T]{held: held, index: index, maxIdle: maxIdle}
	e.timer = time.AfterFunc(maxIdle, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.cursors[id] == e && !e.inUse {
			t.remove(id)
		}
	})
	t.cursors[id] = e
	t.counts[index]++
	return id
}

func (t *Table[T]) remove(id int64) {
	e := t.cursors[id]
	e.timer.Stop()
	delete(t.cursors, id)
	if t.counts[e.index]--; t.counts[e.index] == 0 {
		delete(t.counts, e.index)
	}
}

// Use lends what a cursor holds to a function, which says whether to keep it. It reports false if there is no such cursor, or it is in use.
func (t *Table[T]) Use(id int64, use func(T) (keep bool)) (found bool) {
	t.mu.Lock()
	e := t.cursors[id]
	if found = e != nil && !e.inUse; found {
		e.inUse = true
	}
	if t.mu.Unlock(); !found {
		return false
	}
	keep := use(e.held)
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.inUse = false; keep && t.cursors[id] == e {
		e.timer.Reset(e.maxIdle)
	} else if t.cursors[id] == e {
		t.remove(id)
	}
	return true
}

// CloseAll removes the cursors of an index.
func (t *Table[T]) CloseAll(index string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, e := range t.cursors {
		if e.index == index {
			t.remove(id)
		}
	}
}

// Close removes all cursors, and lets none be opened.
func (t *Table[T]) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for id := range t.cursors {
		t.remove(id)
	}
}
