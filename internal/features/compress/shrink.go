package compress

import (
	"context"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/upkeep"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/cold"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Files and replication carry values as they are. So data that has fitted only
// because it was compressed must be compressed again while it arrives, used or not.
type shrinker struct {
	mu      sync.Mutex
	sweeper sweeper
	// Neither is tried again until the data has grown to this much.
	keysAgainAt, valueAgainAt int64
}

// isShort reports whether data is to be compressed as it arrives, and has grown since the last time.
func (p *Policy) isShort(wanted int64, againAt *int64) bool {
	e := p.engine
	if e.Memory.Room(sysmem.Data) >= wanted || e.Config.Load().ValueCompression == off {
		*againAt = 0
		return false
	}
	return e.Keyspace.Pool.Used() >= *againAt
}

func (p *Policy) nextShrinking() int64 {
	budget := p.engine.Memory
	return p.engine.Keyspace.Pool.Used() + max(budget.Room(sysmem.Data)/4, budget.Last().Limit/128)
}

// ShrinkKeys implements engine.Compression.
func (p *Policy) ShrinkKeys(ctx context.Context, wanted int64) {
	e, x := p.engine, &p.shrinker
	x.mu.Lock()
	defer x.mu.Unlock()
	if !p.isShort(wanted, &x.keysAgainAt) {
		return
	}
	s, pacer, limit := &x.sweeper, pace.Urgent(ctx), e.Memory.Last().Limit
	s.Policy, s.takesAll = p, true
	goal, lapEnd := max(wanted-e.Memory.Room(sysmem.Data), limit/32), s.partsPassed+keyspace.Shards*len(e.Keyspace.Used())
	for saved, packedAt := int64(0), int64(0); saved < goal && s.partsPassed < lapEnd && pacer.Step(); {
		gain, _ := s.visit()
		if saved += int64(gain); p.library.HasTrialDue() {
			p.library.Train(pacer.Step)
		}
		if saved > packedAt+limit/32 {
			packedAt = saved
			p.pack(ctx)
		}
	}
	p.pack(ctx)
	x.keysAgainAt = p.nextShrinking()
}

// pack gives back the gaps that compression has left, if memory is nearly used up. Otherwise what arrives next can fill them.
func (p *Policy) pack(ctx context.Context) {
	e := p.engine
	if limit := e.Memory.Measure().Limit; e.Memory.Room(sysmem.Data) > limit/8 {
		return
	} else if e.Keyspace.Pool.Reclaimable() > limit/128 {
		upkeep.CompactUrgently(ctx, e)
	}
	mem.ReleaseAll()
	e.Memory.Measure()
}

// ShrinkValue implements engine.Compression.
func (p *Policy) ShrinkValue(c *engine.Call, cell *value.Cell, wanted int64) {
	x := &p.shrinker
	if cell.Form() != value.ObjectForm || !p.isShort(wanted, &x.valueAgainAt) {
		return
	}
	with := p.compressor(c, cold.Leisurely)
	defer p.compressors.Put(with)
	for more := cell.WantsCompressing(with); more; with.WorkBytes = 0 {
		if more = cell.Compress(with); p.library.HasTrialDue() {
			p.library.Train(func() bool { return true })
		}
	}
	cell.Heap().Settle()
	mem.ReleaseAll()
	p.engine.Memory.Measure()
	x.valueAgainAt = p.nextShrinking()
}
