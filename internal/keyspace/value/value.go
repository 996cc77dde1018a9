// Package value stores keys with their values, and is the ground that the
// package of each type stands on. It knows nothing of RESP, locks or clients.
//
// A key, its expiry and a small value are one allocation: the entry. A Cell is a
// handle on one key's entry. The value in it has one of two shapes:
//
//   - packed: bytes inside the entry, whose layout the type's package defines. Each
//     type has three Forms for different layouts.
//   - an Object: a small Go struct that refers to any amount of mapped memory.
//
// A type's package wraps a *Cell (as in hash.Of(cell)), treats a missing key as
// an empty value, creates the entry on the first addition and picks the shape.
// A packed collection of no bytes, or an Object of length zero, is empty, and the
// write path deletes it, unless the Traits of its type say otherwise.
package value

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
)

// A Form says how a value is laid out. 0, 1 and 2 are packed, with a meaning that depends on the type.
type Form uint8

// ObjectForm is the Form of an Object.
const ObjectForm Form = 3

// MaxPackedBytes is the longest value that fits in an entry.
const MaxPackedBytes = 1<<16 - 1

// An Object is a value too large or too complex to pack.
//
// It must not keep a Heap: a renamed key moves to another shard, and a deleted
// one is freed on another goroutine. What it holds on the Go heap, its own struct
// included, it reports with Heap.Charge.
type Object interface {
	// Len is the number of elements; for a string, of bytes.
	Len() int
	// Size is the bytes of memory that the object takes.
	Size() int
	// Encoding is the nearest name that Redis's OBJECT ENCODING has.
	Encoding() string
	// Clone returns a copy that changes, and is freed, independently.
	Clone(*mem.Heap) Object
	// Compact passes some of its Refs, at most a few thousand, to Heap.Relocate.
	// It starts at cursor zero and returns the next cursor, or zero when done.
	// The object may change between calls.
	Compact(heap *mem.Heap, cursor uint64) (next uint64)
	// Free frees all that the object holds.
	Free(*mem.Heap)
}

// A Hint is the state of the prefetching for one command, between its stages.
// Locks are released between stages, so what it holds may be stale: use it only
// to choose what to prefetch, or check it with Ref.Peekable before reading.
type Hint struct {
	Stage int // counts the calls, from zero
	// Probe, when a stage sets it, is followed to its record before the next
	// stage. Record is then that guess, or zero.
	Probe  table.Probe
	Record mem.Ref
	Word   uint64 // for the type's own use
	// Lines are loaded after the stage, together with those of the other commands.
	Lines [2]mem.Ref
}

// Want asks for the first and last of some bytes of a value.
func (h *Hint) Want(b []byte) {
	if len(b) > 0 {
		h.Lines = [2]mem.Ref{mem.RefOf(b), mem.RefOf(b) + mem.Ref(len(b)-1)}
	}
}

// ProbeMembers starts the lookups of every step-th of the first few members, and makes the first the Hint's Probe.
func (h *Hint) ProbeMembers(t *table.Table, members [][]byte, step int) {
	const most = 16
	if len(members) > 0 {
		h.Probe = t.Probe(table.Hash(members[0]))
	}
	for i := step; i < min(len(members), most*step); i += step {
		t.PrefetchBucket(table.Hash(members[i]))
	}
}
