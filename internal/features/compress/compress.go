// Package compress decides which values are compressed, and when they are expanded again. The means are in packages cold and value.
//
//   - In the background, values that have gone unused (sweep.go).
//   - In a cache that is full, any values, before keys are evicted (relieve.go).
//   - Any values, when stored or replicated data would not fit otherwise (shrink.go).
//   - A value that is read often is expanded for good, as far as the limits on memory allow (here).
package compress

import (
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// unusedSeconds is how long a value must have gone unused.
const unusedSeconds = 40

// The values of the setting, but for the default.
const (
	off    = "no"
	always = "always"
)

// A Policy governs the compression of one server.
type Policy struct {
	engine      *engine.Engine
	library     *cold.Library
	compressors sync.Pool
	stopAlways  func() // ends the observing of every change

	shrinker shrinker

	// These are Relieve's.
	skips, nextSkips atomic.Int32
	unfinished       atomic.Pointer[place]
}

// New returns a Policy, which works until the engine stops.
func New(e *engine.Engine) *Policy {
	p := &Policy{engine: e, library: e.Keyspace.Library}
	p.compressors.New = func() any { return new(cold.Compressor) }
	e.Compression = p
	e.Observe(&engine.Observer{Flushing: p.flushing})
	p.configure(e.Config.Load())
	e.Config.OnChange(func(_, next *config.Settings) error {
		p.configure(next)
		return nil
	})
	e.Every(interval, (&sweeper{Policy: p}).run)
	return p
}

func (p *Policy) configure(settings *config.Settings) {
	switch wanted := settings.ValueCompression == always; {
	case wanted && p.stopAlways == nil:
		p.stopAlways = p.engine.Observe(&engine.Observer{Changed: func(k *engine.Key, _ engine.Event) {
			if k.Exists() {
				k.Revisit()
			}
		}})
	case !wanted && p.stopAlways != nil:
		p.stopAlways()
		p.stopAlways = nil
	}
}

// flushing drops the dictionaries along with the last of the data, of which they hold fragments.
func (p *Policy) flushing(c *engine.Call, flushed int) {
	space := c.Engine.Keyspace
	for _, db := range space.Used() {
		if d := space.Existing(db); flushed != engine.AllDatabases && db != flushed && d != nil && d.Len() > 0 {
			return
		}
	}
	p.library.Forget()
}

// compressor returns one for the caller to put back in the pool.
func (p *Policy) compressor(c *engine.Call, urgency cold.Urgency) *cold.Compressor {
	with := p.compressors.Get().(*cold.Compressor)
	with.Library, with.Urgency, with.Now, with.Idle, with.Unused = p.library, urgency, c.Access().Seconds, 0, true
	with.WorkBytes, with.SavedBytes, with.Sampled = 0, 0, 0
	return with
}

// canWork reports whether there is memory to compress in.
func (p *Policy) canWork() bool {
	const encoderBytes = 4 << 20
	return p.engine.Memory.Room(sysmem.Brief) > encoderBytes
}

// room returns how much the data may grow, and the limit that decides it.
func (p *Policy) room(settings *config.Settings) (room, limit int64) {
	budget := p.engine.Memory
	room, limit = budget.Room(sysmem.Data), budget.Last().Limit
	applies := settings.MaxMemory > 0 && settings.ReplicaOf.Host == ""
	if left := settings.MaxMemory - p.engine.Keyspace.Pool.Used(); applies && left < room {
		return left, settings.MaxMemory
	}
	return room, limit
}

// Picks implements engine.Compression.
//
// To expand a value for good costs about as much as four reads of it, in fresh pages and in the gap that it leaves.
// So that is done at one read in four, by chance: what is read often is soon picked, and little else, with no record kept.
func (p *Policy) Picks(c *engine.Call, idle int64) bool {
	const odds = 4
	if c.Access().OnlyChanges {
		return rand.IntN(4*odds) == 0 // Reads leave no time of use.
	}
	return idle < unusedSeconds && rand.IntN(odds) == 0 // One use may be a client's scan.
}

// Revisit implements engine.Compression.
func (p *Policy) Revisit(c *engine.Call, cell *value.Cell, picked bool) {
	cell.Heap().Settle()
	room, limit := p.room(c.Settings)
	if cell.IsCompressed() {
		cell.Warm(int(warmingRoom(c.Settings, picked, room, limit)))
		cell.Heap().Settle()
	}
	switch {
	case c.Settings.ValueCompression == always:
		p.compressNow(c, cell, cold.Total)
	case room < 0 && (c.Flags.Has(engine.Write) || !cell.IsCompressed()) && !c.Flags.Has(engine.DenyOOM):
		// Such a command runs at any level of memory, as it only removes, or like PFCOUNT counts as a read. So it must not leave a value expanded.
		p.compressNow(c, cell, cold.Needed)
	}
}

// warmingRoom returns the memory that a key may take to stay expanded.
func warmingRoom(settings *config.Settings, picked bool, room, limit int64) int64 {
	// The last of the memory is left for writes, unless those can make room. Then one of them will have to compress another value.
	const cacheOdds = 8
	if spare := room - limit/8; spare > 0 || !strings.HasPrefix(settings.MaxMemoryPolicy, "allkeys-") {
		room = spare
	} else if picked {
		picked = rand.IntN(cacheOdds) == 0
	}
	if !picked {
		return 0
	}
	const roundingShare = 16 // Allocations are rounded up by one part in this many at most.
	return max(room-room/roundingShare, 0)
}

func (p *Policy) compressNow(c *engine.Call, cell *value.Cell, urgency cold.Urgency) {
	with := p.compressor(c, urgency)
	defer p.compressors.Put(with)
	for more := cell.WantsCompressing(with); more; with.WorkBytes, with.SavedBytes = 0, 0 {
		more = cell.Compress(with) && urgency == cold.Total && with.SavedBytes != 0
	}
	cell.Heap().Settle()
}
