package compress

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A sweeper goes round all keys and compresses those that have gone unused.
//
// It lives on credit. Each round brings a little, which is all that data that does not
// compress ever costs, and each byte that it saves earns more. Clients' traffic bounds what it may spend.
type sweeper struct {
	*Policy
	credit time.Duration
	work   time.Duration // that clients had caused when the last round ended
	dirty  bool          // it has left garbage on Go's heap

	takesAll    bool // values, used or not
	partsPassed int

	turn   int // in Keyspace.Used
	shard  keyspace.ShardID
	cursor keyspace.Cursor
	// wanted has the hashes of keys that the walk has passed, and that are yet to be compressed.
	wanted    []uint64
	vainSteps int // on the last of those
	cell      value.Cell
}

const (
	interval = 100 * time.Millisecond

	creditPerRound = 300 * time.Microsecond
	creditPerByte  = 200 * time.Nanosecond
	maxCredit      = 20 * time.Millisecond

	// A round may take this long on an idle server, half of it once clients have caused lightWork, and always the least.
	longestRound, shortestRound = time.Second, 2500 * time.Microsecond
	lightWork, workPerCall      = 200 * time.Microsecond, 5 * time.Microsecond

	// maxVainSteps is how long a large value that gains nothing may hold up the others.
	maxVainSteps = 8
)

func (s *sweeper) run(ctx context.Context) {
	e := s.engine
	s.library.Tend(e.Clock().Unix())
	if mode := e.Config.Load().ValueCompression; mode != off && s.canWork() {
		s.train(ctx)
		s.sweep(ctx)
	}
	// Encoders and samples take megabytes of Go's heap. As much garbage again would be a large part of a small cache.
	const smallCacheBytes = 128 << 20
	encoding, maxMemory := s.library.Stats().Encoders > 0, e.Config.Load().MaxMemory
	e.Memory.SpareGarbage(encoding && maxMemory > 0 && maxMemory <= smallCacheBytes)
	work := e.Stats.Work(workPerCall)
	if s.dirty && work-s.work < lightWork && !encoding {
		s.dirty = false
		s.returnGarbage()
	}
	s.work = work
}

func (s *sweeper) train(ctx context.Context) {
	if !s.library.HasTrialDue() {
		return
	}
	if renewed := s.library.Train(pace.New(ctx).Step); renewed {
		s.credit = maxCredit
	}
	s.dirty = true
	s.returnGarbage()
}

func (s *sweeper) sweep(ctx context.Context) {
	e, pacer, start := s.engine, pace.Urgent(ctx), time.Now()
	s.credit = min(s.credit+creditPerRound, maxCredit)
	allowed, sliced := shortestRound, time.Duration(-1)
	for last, saved := start, 0; s.credit > 0 && last.Sub(start) < allowed && len(e.Keyspace.Used()) > 0; {
		gain, lapEnded := s.visit()
		s.credit = min(s.credit-time.Since(last)+time.Duration(gain)*creditPerByte, maxCredit)
		if saved += gain; gain > 0 {
			s.dirty = true
		}
		if lapEnded || !pacer.Step() {
			return
		}
		if worked := pacer.Worked(); worked != sliced {
			sliced = worked
			work := max(e.Stats.Work(workPerCall)-s.work, 0)
			allowed = max(longestRound*lightWork/(lightWork+work), shortestRound)
			if !s.canWork() || saved > 0 && s.library.HasTrialDue() {
				return
			}
		}
		last = time.Now()
	}
}

func (s *sweeper) visit() (saved int, lapEnded bool) {
	s.engine.System(engine.ShardByShard, func(c *engine.Call) {
		c.Visit(s.shard, func() { saved, lapEnded = s.step(c) })
	})
	return saved, lapEnded
}

// step works on the shard for a few hundred microseconds at most. It returns the bytes that it has saved.
func (s *sweeper) step(c *engine.Call) (saved int, lapEnded bool) {
	with := s.compressor(c, cold.Leisurely)
	defer s.compressors.Put(with)
	if c.Settings.ValueCompression == always {
		with.Urgency = cold.Total
	}
	used := c.Engine.Keyspace.Used()
	part := c.Part(used[s.turn], s.shard)
	if len(s.wanted) == 0 {
		part.Walk(&s.cursor, 2*keyspace.WalkBatch, func(cell *value.Cell) {
			if s.wants(c, cell, with) {
				s.wanted = append(s.wanted, table.Hash(cell.Name()))
			}
		})
	}
	for len(s.wanted) > 0 && !with.Spent() {
		last, before := len(s.wanted)-1, with.SavedBytes
		more := find(part, s.wanted[last], &s.cell) && s.wants(c, &s.cell, with) && s.cell.Compress(with)
		if s.vainSteps++; with.SavedBytes > before {
			s.vainSteps = 0
		}
		if !more || s.vainSteps > maxVainSteps && !s.takesAll {
			s.wanted, s.vainSteps = s.wanted[:last], 0
		}
	}
	s.cell = value.Cell{}
	if len(s.wanted) == 0 && s.cursor == keyspace.EndCursor {
		lapEnded = s.nextPart(len(used))
	}
	return max(with.SavedBytes, 0), lapEnded
}

func (s *sweeper) nextPart(databases int) (lapEnded bool) {
	s.cursor = 0
	s.partsPassed++
	if s.shard++; s.shard != 0 {
		return false
	}
	s.turn = (s.turn + 1) % databases
	return s.turn == 0
}

// find points a cell at a key with the hash, if there still is one.
func find(part *keyspace.Part, hash uint64, cell *value.Cell) bool {
	return part != nil && part.Find(hash, func(entry value.Entry) bool {
		part.Peek(cell, entry)
		return table.Hash(cell.Name()) == hash
	}) != 0
}

// wants describes a key to the Compressor, and reports whether there is work on it.
func (s *sweeper) wants(c *engine.Call, cell *value.Cell, with *cold.Compressor) bool {
	if !s.takesAll {
		with.Idle = c.Access().LeastIdleOf(cell.Access())
		with.Unused = with.Idle >= unusedSeconds || with.Urgency == cold.Total
	}
	return cell.WantsCompressing(with)
}

// returnGarbage is only for a process with little on Go's heap. Elsewhere a few megabytes are not worth a collection, which delays requests.
func (s *sweeper) returnGarbage() {
	const littleBytes = 48 << 20
	if r := s.engine.Memory.Last(); r.Occupied-r.Data < littleBytes {
		sysmem.ReturnGarbage()
	}
}
