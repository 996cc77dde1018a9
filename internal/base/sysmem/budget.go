// Package sysmem keeps the process within the memory that it is allowed: by its
// settings, its container, the machine, and the limits on its address space.
//
// There is one Budget. What the process occupies is measured, so nothing has to be
// given back to it. Whoever is about to allocate much asks first, and what it is
// granted counts as occupied until a measurement has seen it.
package sysmem

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Use is what memory is wanted for. Each has its own line, so that a server that is
// full of data can still take subscribers, and one that is full of both can still answer.
type Use uint8

// The uses, by rising line.
const (
	// Data is keys and values.
	Data Use = iota
	// Lasting is whatever else outlives a command, such as subscriptions, users and indexes.
	Lasting
	// Brief is buffers, and the work of one command or script.
	Brief
)

// linePercent is the share of the limit that the process may occupy after a grant. The rest
// is for the kernel, and for what is too small to ask for.
var linePercent = [...]int64{Data: 80, Lasting: 84, Brief: 90}

// SmallBytes is the size below which Brief memory is not worth asking for. Only as many
// commands run at once as there are cores, so the memory above the lines covers it.
const SmallBytes = 64 << 10

// A Budget grants memory. It is safe for concurrent use.
type Budget struct {
	pool            *mem.Pool
	configuredLimit atomic.Int64
	systemLimit     atomic.Int64
	dataLimit       atomic.Int64 // zero for none

	last atomic.Pointer[Reading]
	// promised is what has been granted and is not in the last Reading: the sum of the fields below.
	promised atomic.Int64

	mu sync.Mutex
	// Admitted memory is allocated at once, but a Reading may come between. So it counts until the second.
	admitted, admittedEarlier int64
	// Reserved data counts until it is released. Reserved work counts less as far as Go's heap has grown, which unseenWork follows.
	reservedData, reservedWork, unseenWork int64

	refusals  [len(linePercent)]refusal
	steering  steering
	collector collector
}

// NewBudget returns the Budget of a server.
func NewBudget(pool *mem.Pool, configuredLimit int64) *Budget {
	b := &Budget{pool: pool}
	b.ReadLimit()
	b.Configure(configuredLimit)
	return b
}

// Configure sets a limit that, unless it is zero, applies as well as the system's.
func (b *Budget) Configure(limit int64) {
	b.configuredLimit.Store(limit)
	b.Measure()
}

// ReadLimit asks the system for the limit, which may change while a container runs.
func (b *Budget) ReadLimit() {
	limit := uint64(min(Machine(), mem.Capacity()))
	if container, err := memlimit.FromCgroup(); err == nil {
		limit = min(limit, container)
	}
	b.systemLimit.Store(int64(limit))
}

// Last returns the latest Reading.
func (b *Budget) Last() *Reading { return b.last.Load() }

// Measure takes a Reading, which costs some microseconds.
func (b *Budget) Measure() *Reading {
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := b.systemLimit.Load()
	if configured := b.configuredLimit.Load(); configured > 0 {
		limit = min(limit, configured)
	}
	r := read(b.pool, limit)
	if before := b.Last(); before != nil {
		grown := r.goBytes - before.goBytes - b.admitted
		b.unseenWork = min(max(b.unseenWork-grown, 0), b.reservedWork)
	}
	b.admitted, b.admittedEarlier = 0, b.admitted
	b.last.Store(r)
	b.publish()
	return r
}

// publish needs mu.
func (b *Budget) publish() {
	b.promised.Store(b.admitted + b.admittedEarlier + b.reservedData + b.unseenWork)
	b.steering.follow(b.Last(), b.reservedData)
}

// Room estimates how much more a use may have, from a few loads. It is negative beyond the line.
// It errs on the safe side: garbage, and data freed since the last Reading, count as occupied.
func (b *Budget) Room(use Use) int64 {
	r := b.Last()
	grown := max(b.pool.Taken()-r.taken, b.pool.Used()-r.used)
	return r.room(use, grown) - b.promised.Load()
}

// Reserved is what Reservations hold for work that is under way.
func (b *Budget) Reserved() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reservedData + b.reservedWork
}

// Freeable is how much Room would grow if all data were deleted. Like Room, it still counts what has been freed since the last Reading.
func (b *Budget) Freeable() int64 { return max(b.Last().freeable, b.pool.Held()) }

// A refusal is the last time that HasRoom found none.
type refusal struct {
	at             time.Time
	used, discards int64
}

// HasRoom reports whether the process is within the line of a use. It is quick enough to ask before each command.
func (b *Budget) HasRoom(use Use) bool { return b.Room(use) >= 0 || b.findRoom(use) }

// findRoom measures at most once a millisecond, unless data has been freed or garbage discarded.
func (b *Budget) findRoom(use Use) bool {
	b.mu.Lock()
	last := b.refusals[use]
	b.mu.Unlock()
	discards := b.collector.discards.Load()
	if time.Since(last.at) < time.Millisecond && discards == last.discards && b.pool.Used() > last.used-SmallBytes {
		return false
	}
	b.Measure()
	b.MakeRoom(use, 0)
	if b.Room(use) >= 0 {
		return true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals[use] = refusal{time.Now(), b.pool.Used(), discards}
	return false
}

// LimitData sets a second limit on grants for Data: on what the pool has allocated. Zero is none.
func (b *Budget) LimitData(bytes int64) { b.dataLimit.Store(bytes) }

// DataFits reports whether that much more data is within the limit that LimitData has set.
func (b *Budget) DataFits(bytes int64) bool {
	limit := b.dataLimit.Load()
	return limit == 0 || bytes <= limit-b.pool.Live()
}

// Admit reports whether the caller may allocate that much, right away. There is nothing to give back.
// It takes a lock, so add small amounts up first, as a Meter does.
func (b *Budget) Admit(use Use, bytes int64) bool {
	return b.grant(use, bytes, func() { b.admitted += bytes })
}

// grant calls note with mu held, if there is room or room can be made.
func (b *Budget) grant(use Use, bytes int64, note func()) bool {
	try := func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		if bytes > b.Room(use) || use == Data && !b.DataFits(bytes+b.reservedData) {
			return false
		}
		note()
		b.publish()
		return true
	}
	if bytes < 0 || bytes > b.Last().Limit || use == Data && !b.DataFits(bytes) {
		return false // A negative size has overflowed.
	}
	if try() {
		return true
	}
	b.Measure()
	if try() {
		return true
	}
	b.MakeRoom(use, bytes)
	return try()
}

// A Meter admits memory that comes in many small pieces, by asking for SmallBytes or more at
// a time. It is for one goroutine at a time. The zero value has no credit.
type Meter struct{ credit int64 }

// Admit is Budget.Admit.
func (m *Meter) Admit(b *Budget, use Use, bytes int64) bool {
	if uint64(bytes) <= uint64(m.credit) {
		m.credit -= bytes
		return true
	}
	return m.refill(b, use, bytes)
}

func (m *Meter) refill(b *Budget, use Use, bytes int64) bool {
	if bytes < 0 || !b.HasRoom(use) || !b.Admit(use, bytes+SmallBytes) {
		return false
	}
	m.credit = SmallBytes
	return true
}

// A Reservation keeps memory aside for work that allocates it bit by bit, until that is done.
// It is for one goroutine at a time. The zero value holds nothing.
type Reservation struct {
	budget      *Budget
	data, work  int64
	collections uint32 // that had been forced when it began
}

// Grow reserves that much more, or reports false and changes nothing.
func (r *Reservation) Grow(b *Budget, use Use, bytes int64) bool {
	return b.grant(use, bytes, func() {
		if r.budget == nil {
			r.budget, r.collections = b, b.collector.runs.Load()
		}
		if use == Data {
			r.data += bytes
			b.reservedData += bytes
		} else {
			r.addWork(bytes)
		}
	})
}

// Data is what has been reserved for Data.
func (r *Reservation) Data() int { return int(r.data) }

// Total is what has been reserved for any use.
func (r *Reservation) Total() int { return int(r.data + r.work) }

// TurnToWork makes that much of what was reserved for Data count as reserved for work.
func (r *Reservation) TurnToWork(bytes int64) {
	b := r.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	r.data -= bytes
	b.reservedData -= bytes
	r.addWork(bytes)
	b.publish()
}

// addWork needs the Budget's mu.
func (r *Reservation) addWork(bytes int64) {
	r.work += bytes
	r.budget.reservedWork += bytes
	r.budget.unseenWork += bytes
}

// ReleaseData is Release for that part alone.
func (r *Reservation) ReleaseData() {
	part := Reservation{budget: r.budget, data: r.data}
	r.data = 0
	part.Release()
}

// Release ends the Reservation. What was allocated under it and is still there goes on counting, as measured.
func (r *Reservation) Release() {
	b := r.budget
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if r.collections != b.collector.runs.Load() {
		b.Discarded(r.work)
	}
	b.reservedData -= r.data
	b.reservedWork -= r.work
	if surplus := b.unseenWork - b.reservedWork; surplus > 0 {
		// It may have been allocated since the last Reading.
		b.unseenWork -= surplus
		b.admittedEarlier += surplus
	}
	b.publish()
	*r = Reservation{}
}
