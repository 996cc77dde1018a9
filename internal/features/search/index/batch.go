package index

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/radix"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A queue has the records that have left their shards, and are not committed yet. store.mu guards it.
type queue struct {
	// gathered are in no batch yet.
	gathered []log
	batches  []*batch
	// backlog is the cost of the records that nobody has begun to index.
	backlog atomic.Int64

	lastCut  *batch
	cuts     uint64
	serials  uint64
	position uint64 // in the journal, of the latest write that a cut has seen
}

// A batch is records that are committed together.
type batch struct {
	logs        []log
	firstSerial uint64

	// cut is zero if the batch may end in the middle of a transaction, and so must not be published.
	cut, position uint64
	saved         []*generation
	// A private batch ends in the middle of a transaction or script, which alone gets the snapshot.
	private  bool
	snapshot *snapshot

	planned sync.Once
	// documents have the Refs of records, in the order of their writes. Only the last of each key counts.
	documents []radix.Item
	deletions []segment.Key
	chunks    []chunk
	// claimed counts the chunks that have been begun, and unbuilt those that have not been finished.
	claimed, unbuilt atomic.Int64
	committed        chan struct{}
}

type chunk struct {
	from, to int
	cost     int
	segment  *segment.Segment
}

func (q *queue) gather(l *log) {
	if l.records > 0 {
		q.gathered = append(q.gathered, *l)
		q.backlog.Add(int64(l.cost))
		*l = log{}
	}
}

// seal makes a batch of what is gathered.
func (q *queue) seal() *batch {
	b := &batch{logs: q.gathered, firstSerial: q.serials + 1, committed: make(chan struct{})}
	b.unbuilt.Store(1)
	for i := range b.logs {
		q.serials += uint64(b.logs[i].records)
	}
	q.gathered, q.batches = nil, append(q.batches, b)
	return b
}

func (q *queue) free(memory *segment.Memory, heap *mem.Heap) {
	q.seal()
	for _, b := range q.batches {
		b.freeLogs(memory)
		for _, c := range b.chunks {
			if c.segment != nil {
				c.segment.Free()
			}
		}
		for _, g := range b.saved {
			g.free(heap)
		}
	}
}

func (b *batch) freeLogs(memory *segment.Memory) {
	for i := range b.logs {
		b.logs[i].free(memory)
	}
	b.logs, b.documents, b.deletions = nil, nil, nil
}

// cut returns a batch after which nothing has been written, which may be an earlier one. It is nil if the call is refused.
// A private cut leaves the shards dirty, so that nobody else takes its snapshot for the latest.
func (s *store) cut(c *engine.Call, private bool) (b *batch) {
	c.VisitTogether(func(owned *keyspace.ShardSet) bool {
		// Writers mark their shards before they gather. So with this lock, no part of a transaction can slip in.
		s.mu.Lock()
		defer s.mu.Unlock()
		switch dirty := s.dirtyShards(); {
		case dirty == keyspace.ShardSet{}:
			b = s.lastCut
		case owned.HasAll(&dirty):
			b = s.takeLogs(&dirty, private)
		default:
			owned.AddAll(&dirty)
		}
		return b != nil
	})
	return b
}

func (s *store) takeLogs(shards *keyspace.ShardSet, private bool) *batch {
	for id := range shards.All {
		s.gather(&s.shards[id].log)
		s.position = max(s.position, s.engine.Keyspace.Shard(id).Position)
	}
	b := s.seal()
	s.cuts++
	if b.cut, b.position, b.private = s.cuts, s.position, private; private {
		return b
	}
	for id := range shards.All {
		if g := s.shards[id].closeGeneration(b.cut); g != nil {
			b.saved = append(b.saved, g)
		}
	}
	for i, word := range shards {
		s.dirty[i].And(^word)
	}
	s.lastCut = b
	return b
}

// await returns once a batch is committed, and meanwhile helps with it.
func (s *store) await(b *batch, pause func()) {
	for {
		select {
		case <-b.committed:
			return
		default:
		}
		if !s.buildChunk(b, pause) {
			<-b.committed
		}
	}
}

// catchUp indexes until the backlog is within a limit, or others are at all of it.
func (s *store) catchUp(limit int, pause func()) {
	for s.backlog.Load() > int64(limit) {
		if s.buildChunk(nil, pause) {
			continue
		}
		s.mu.Lock()
		idle := len(s.gathered) == 0
		if !idle {
			s.seal()
		}
		s.mu.Unlock()
		if idle {
			return
		}
	}
}

// buildChunk makes one segment, of a batch up to the last if that is not nil. It reports false if none was left to make.
func (s *store) buildChunk(last *batch, pause func()) bool {
	s.mu.Lock()
	batches := s.batches
	s.mu.Unlock()
	for _, b := range batches {
		start := time.Now()
		b.planned.Do(func() { s.plan(b, pause) })
		if i := int(b.claimed.Add(1)) - 1; i < len(b.chunks) {
			s.build(b, &b.chunks[i], pause)
			if b.unbuilt.Add(-1) == 0 {
				s.commitBuilt(pause)
			}
			s.indexingNanos.Add(int64(time.Since(start)))
			return true
		}
		if b == last {
			break
		}
	}
	return false
}

// plan orders the records of a batch, and deals them into at least one chunk.
func (s *store) plan(b *batch, pause func()) {
	records, logged := 0, 0
	for i := range b.logs {
		records, logged = records+b.logs[i].records, logged+b.logs[i].cost
	}
	items := make([]radix.Item, 0, records)
	for _, l := range b.logs {
		for at := l.ref; at < l.ref+mem.Ref(l.used); {
			h := mem.As[header](at)
			items = append(items, radix.Item{Key: uint64(h.tick), Value: uint64(at)})
			at += mem.Ref(paddedBytes(int(h.bytes)))
		}
		pause()
	}
	radix.Sort(items, nil, pause)
	cost := b.keepLatest(items, pause)
	s.backlog.Add(int64(cost - logged))

	even := cost/(cost/s.chunkCost()+1) + 1
	b.chunks = []chunk{{}}
	for i, item := range b.documents {
		c := &b.chunks[len(b.chunks)-1]
		if c.cost >= even || i-c.from == segment.MaxDocs {
			b.chunks = append(b.chunks, chunk{from: i})
			c = &b.chunks[len(b.chunks)-1]
		}
		c.to, c.cost = i+1, c.cost+int(item.Key)
	}
	b.unbuilt.Store(int64(len(b.chunks)))
}

// keepLatest sorts the last record of each key into documents and deletions. It gives the former their costs as Keys, and returns the sum.
func (b *batch) keepLatest(items []radix.Item, pause func()) (cost int) {
	const present = 1 << 63
	seen := make([]uint64, 2<<bits.Len(uint(len(items))))
	mask, kept := uint64(len(seen)-1), len(items)
	for i, item := range slices.Backward(items) {
		if i%pauseDocs == 0 {
			pause()
		}
		h := mem.As[header](mem.Ref(item.Value))
		key, at := wholeKey(h.key())|present, uint64(h.id>>1)&mask
		for seen[at] != 0 && seen[at] != key {
			at = (at + 1) & mask
		}
		switch {
		case seen[at] == key:
		case h.cost == 0:
			b.deletions = append(b.deletions, h.key())
		default:
			kept--
			items[kept], cost = radix.Item{Key: uint64(h.cost), Value: item.Value}, cost+int(h.cost)
		}
		seen[at] = key
	}
	b.documents = items[kept:]
	return cost
}

// pauseDocs is how many documents may have a few nanoseconds spent on each between pauses.
const pauseDocs = 1 << 10

func (s *store) build(b *batch, c *chunk, pause func()) {
	const lookAhead, pauseCost = 4, 8 << 10
	if c.from == c.to {
		return
	}
	s.backlog.Add(-int64(c.cost))
	s.churned.Add(int64(c.cost))
	builder, unpaused := segment.NewBuilder(&s.format, s.memory, pause), 0
	for i := c.from; i < c.to; i++ {
		mem.Ref(b.documents[min(i+lookAhead, c.to-1)].Value).PrefetchRange(2 * mem.LineBytes)
		h, record := recordAt(mem.Ref(b.documents[i].Value))
		s.replay(builder, h.key(), record, b.firstSerial+uint64(i))
		if unpaused += int(h.cost); unpaused >= pauseCost {
			unpaused = 0
			pause()
		}
	}
	c.segment = builder.Finish()
}

// commitBuilt commits the batches at the head of the queue that are built.
func (s *store) commitBuilt(pause func()) {
	s.editing.Lock()
	for b := s.takeBuilt(); b != nil; b = s.takeBuilt() {
		s.commit(b, pause)
		b.freeLogs(s.memory)
		close(b.committed)
	}
	s.editing.Unlock()
	s.collect()
}

func (s *store) takeBuilt() (b *batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.batches) > 0 && s.batches[0].unbuilt.Load() == 0 {
		b, s.batches = s.batches[0], slices.Clone(s.batches[1:])
	}
	return b
}
