package sysmem

import (
	"runtime/metrics"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Reading is the state of memory at one moment, in bytes.
type Reading struct {
	Limit int64
	// Occupied is the resident memory, and what has been allocated and will be resident once it is written.
	Occupied int64
	// Data is the part of Occupied that holds keys and values, or is free and kept for them.
	Data int64

	taken, used     int64 // by the pool
	freeable        int64 // the pool's pages, and free ones
	goBytes, goLive int64 // all that Go's runtime holds; what its last collection found in use
	garbage         int64 // the part of goBytes that a collection may free
	collections     int64 // that Go has begun by itself
	// Under a limit on the address space, data and Go's heap have a share each, and cannot use the other's.
	arenaRoom, goRoom int64
}

func read(pool *mem.Pool, limit int64) *Reading {
	r := &Reading{Limit: limit, taken: pool.Taken(), used: pool.Used()}
	r.Data, r.freeable, r.arenaRoom = mem.Occupancy()
	r.freeable += pool.Held()
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/gc/heap/live:bytes"},
		{Name: "/gc/cycles/automatic:gc-cycles"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	total, released, objects, free, live := bytes(0), bytes(1), bytes(2), bytes(3), max(bytes(4), mem.BytesOnGoHeap())
	r.goBytes, r.goLive = total-released-mem.BytesOnGoHeap(), live-mem.BytesOnGoHeap()
	r.collections = bytes(5)
	r.garbage = max(objects-live, 0) + free
	r.goRoom = goCapacity() - r.goBytes
	r.Occupied = r.Data + r.goBytes
	if !mem.Checked { // Otherwise the whole arena may be resident, and the race detector's own memory too.
		r.Occupied = occupied(r.Occupied)
	}
	return r
}

// goCapacity is half of the addresses that Go may map. It never unmaps any, and a large buffer needs them in one piece.
func goCapacity() int64 { return mem.SpareAddressBytes() / 2 }

func (r *Reading) share(percent int64) int64 { return r.Limit / 100 * percent }

// Line is the most that the process may occupy after a grant for that use.
func (r *Reading) Line(use Use) int64 { return r.share(linePercent[use]) }

// room is what a use may have, once the data has grown by that much.
func (r *Reading) room(use Use, grown int64) int64 {
	room := r.Line(use) - r.Occupied - grown
	if use == Data {
		return min(room, r.arenaRoom-grown-r.Limit/32)
	}
	return min(room, r.goRoom, r.arenaRoom-grown)
}

// Needed estimates the part of Occupied that is not Data and that no collection would free for long.
func (r *Reading) Needed() int64 {
	return r.Occupied - r.Data - max(r.garbage-r.collectorSlack(), 0)
}

// ClientBytes is the most that all clients' buffers may hold. It is under half of
// what the data leaves, as a buffer is copied when it grows and when it is queued.
func (r *Reading) ClientBytes() int64 {
	return min(max((r.Line(Brief)-r.Data)/5*2, r.Limit/64), goCapacity()/4)
}

// QueueBytes is the most that a queue of data on its way to or from the disk may hold. Nobody can be
// refused what is in it, so it must fit above the lines, even while it is copied to grow.
func (b *Budget) QueueBytes() int64 { return b.Last().Limit / 32 }
