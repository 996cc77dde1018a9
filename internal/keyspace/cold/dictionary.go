package cold

import (
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/keyspace/cold/lz"
)

// A dictionary is what Blocks of similar bytes have in common.
type dictionary struct {
	library *Library
	number  int
	model   *lz.Model
	// size is the memory that counts as data. It is zero for the plain dictionary, which has learned nothing.
	size int

	// references counts its Blocks, and whoever may make more.
	references                 atomic.Int64
	holders                    atomic.Int64
	storedBytes, expandedBytes atomic.Int64
	retired                    atomic.Bool

	// An encoder takes much of a slice of work to make, so the collector must not be the one to drop it.
	mu           sync.Mutex
	encoders     []*encoder
	encodersUsed bool
}

// registry numbers the dictionaries of all servers in the process, as a Block is read with nothing else at hand.
var registry struct {
	mu       sync.Mutex
	byNumber [1 << 14]atomic.Pointer[dictionary]
}

// register gives a dictionary the lowest free number, which keeps Blocks short. It reports false if there is none.
func register(d *dictionary) bool {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	for i := range registry.byNumber {
		if place := &registry.byNumber[i]; place.Load() == nil {
			d.number = i
			place.Store(d)
			return true
		}
	}
	return false
}

func unregister(d *dictionary) { registry.byNumber[d.number].CompareAndSwap(d, nil) }

func (d *dictionary) release() {
	if d.references.Add(-1) == 0 {
		d.library.remove(d)
	}
}

// retire ends the making of Blocks with a dictionary, which may be nil.
func (d *dictionary) retire() {
	if d != nil {
		d.retired.Store(true)
		d.holders.Add(-1)
		d.release()
	}
}

func (d *dictionary) blocks() int64 { return max(d.references.Load()-d.holders.Load(), 0) }

// isDwindling reports whether the dictionary is retired, and large beside the Blocks that keep it.
func (d *dictionary) isDwindling() bool {
	return d.retired.Load() && d.storedBytes.Load() < 4*int64(d.size)
}

func (d *dictionary) takeEncoder() *encoder {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.encodersUsed = true
	last := len(d.encoders) - 1
	if last < 0 {
		return &encoder{dictionary: d}
	}
	e := d.encoders[last]
	d.encoders[last], d.encoders = nil, d.encoders[:last]
	return e
}

func (d *dictionary) returnEncoder(e *encoder) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.encoders = append(d.encoders, e)
}

// dropIdleEncoders drops the encoders if none has been taken since the last call.
func (d *dictionary) dropIdleEncoders() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.encodersUsed {
		d.encoders = nil
	}
	d.encodersUsed = false
}

func (d *dictionary) isPlain() bool { return d.size == 0 }
