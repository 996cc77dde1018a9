package index

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
)

const upkeepInterval = 100 * time.Millisecond

func wake(sleeper chan struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}

func (t *Catalog) wakeIndexer() { wake(t.indexerWake) }
func (t *Catalog) wakeMerger()  { wake(t.mergerWake) }

// tend works on every index when it is woken, and at intervals. It sleeps while there are none.
func (t *Catalog) tend(ctx context.Context, woken chan struct{}, work func(s *store, due bool)) {
	var tick <-chan time.Time
	for {
		if tick == nil && len(t.All()) > 0 {
			tick = time.After(upkeepInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-woken:
		case <-tick:
			tick = nil
		}
		for _, x := range t.All() {
			if x.use() {
				work(x.store, tick == nil)
				x.release()
			}
		}
	}
}

// inParallel runs work on up to n cores. That must pause often, which lets requests in.
func inParallel(ctx context.Context, n int, work func(pause func())) {
	run := func() {
		pacer := pace.Urgent(ctx)
		work(func() { pacer.Step() })
	}
	var others sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		others.Go(run)
	}
	run()
	others.Wait()
}

// keepIndexing builds new indexes, and spares queries the indexing of what was written before them.
func (t *Catalog) keepIndexing(ctx context.Context) {
	t.tend(ctx, t.indexerWake, func(s *store, due bool) {
		if !s.ready.Load() {
			s.walkAll(ctx)
		}
		if t.guarding.Load() && s.ready.Load() && !s.announced {
			s.announced = true
			t.engine.System(engine.WholeKeyspace, func(*engine.Call) { t.reviewBuilds() })
		}
		// Larger batches are indexed at less cost.
		if s.dirtyShards() != (keyspace.ShardSet{}) && (due || s.backlog.Load() > 0) {
			t.engine.System(engine.ShardByShard, func(c *engine.Call) { s.cut(c, false) })
		}
		inParallel(ctx, int(s.backlog.Load())/s.chunkCost()+1, func(pause func()) {
			for more := true; more && ctx.Err() == nil && !s.dropped.Load(); {
				more = s.buildChunk(nil, pause)
			}
		})
	})
}

// walkAll stops where memory runs out, to go on next time. Queries then fail rather than wait.
func (s *store) walkAll(ctx context.Context) {
	var next atomic.Int64
	var stopped, starved atomic.Bool
	inParallel(ctx, keyspace.Shards, func(pause func()) {
		for id := next.Add(1) - 1; id < keyspace.Shards && !stopped.Load(); {
			var more bool
			var err error
			s.engine.System(engine.ShardByShard, func(c *engine.Call) { more, err = s.walkStep(c, keyspace.ShardID(id)) })
			if err == engine.ErrOutOfMemory {
				starved.Store(true)
			}
			if err != nil || ctx.Err() != nil {
				stopped.Store(true)
			}
			if !more {
				id = next.Add(1) - 1
			}
			s.catchUp(s.chunkCost()*3/4, pause)
			pause()
		}
	})
	if !stopped.Load() {
		s.ready.Store(true)
	} else if starved.Load() && !s.starved.Load() {
		s.engine.Log.Warn("there is no memory to finish building a search index")
		s.engine.System(engine.WholeKeyspace, func(*engine.Call) {
			s.starved.Store(true)
			s.engine.ResumePostponed()
		})
	}
}

// keepMerging merges more eagerly once an index has had no writes for a whole interval.
func (t *Catalog) keepMerging(ctx context.Context) {
	t.tend(ctx, t.mergerWake, func(s *store, due bool) {
		policy := busyMerges
		s.mu.Lock()
		cuts, idle := s.cuts, len(s.batches) == 0 && s.dirtyShards() == keyspace.ShardSet{}
		s.mu.Unlock()
		if due {
			if cuts == s.cutsTended && idle {
				policy = quietMerges
			}
			s.cutsTended = cuts
		}
		s.collect()
		inParallel(ctx, 1, func(pause func()) {
			for ctx.Err() == nil && !s.dropped.Load() && s.mergeOne(policy, pause) {
				s.collect()
			}
		})
		const worthReturning = 4 << 20
		if policy == quietMerges && s.churned.Load() > worthReturning && ctx.Err() == nil {
			s.churned.Store(0)
			sysmem.ReturnGarbage()
		}
	})
}
