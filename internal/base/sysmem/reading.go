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

	held, used      int64 // by the pool
	goBytes, goLive int64 // all that Go's runtime holds; what its last collection found in use
	// Under a limit on the address space, data and Go's heap have a share each, and cannot use the other's.
	arenaRoom, goRoom int64
}

func read(pool *mem.Pool, limit int64) *Reading {
	r := &Reading{Limit: limit, held: pool.Held(), used: pool.Used()}
	r.Data, r.arenaRoom = mem.Occupancy()
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/gc/heap/live:bytes"},
	}
	metrics.Read(samples)
	r.goBytes = int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) - mem.BytesOnGoHeap()
	r.goLive = max(int64(samples[2].Value.Uint64())-mem.BytesOnGoHeap(), 0)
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
	return r.Occupied - r.Data - max(r.goBytes-r.easyGoLimit(), 0)
}

// ClientBytes is the most that all clients' buffers may hold. It is under half of
// what the data leaves, as a buffer is copied when it grows and when it is queued.
func (r *Reading) ClientBytes() int64 {
	return min(max((r.Line(Brief)-r.Data)/5*2, r.Limit/64), goCapacity()/4)
}
