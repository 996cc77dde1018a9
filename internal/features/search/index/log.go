package index

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// A log is the records of one shard, each after a header and padded to a multiple of eight bytes.
type log struct {
	ref           mem.Ref
	used, room    int
	records, cost int
}

type header struct {
	// tick orders the records of all shards.
	tick  int64
	id    uint32
	bytes uint32
	// cost is zero if the key has no document any more.
	cost  uint32
	shard uint8
}

const headerBytes = 24

func (h *header) key() segment.Key { return segment.Key{Shard: h.shard, ID: h.id} }

func paddedBytes(record int) int { return headerBytes + (record+7)&^7 }

func recordAt(ref mem.Ref) (*header, []byte) {
	h := mem.As[header](ref)
	return h, (ref + headerBytes).Bytes(int(h.bytes))
}

func (l *log) reserve(memory *segment.Memory, bytes int) {
	const minBytes, growth, maxStepBytes = 256, 4, 18 << 10
	if l.used+bytes <= l.room {
		return
	}
	room := max(l.used+bytes, min(growth*l.room, l.room+maxStepBytes), minBytes)
	fresh := memory.Alloc(room)
	if l.room > 0 {
		copy(fresh.Bytes(room), l.ref.Bytes(l.used))
		memory.Free(l.ref)
	}
	l.ref, l.room = fresh, room
}

func (l *log) free(memory *segment.Memory) {
	if l.room > 0 {
		memory.Free(l.ref)
	}
	*l = log{}
}

// maxBacklog is the cost of the records that may wait to be indexed before writers must help. They count as used memory.
func (s *store) maxBacklog() int {
	const usual, least, shareOfLimit = 24 << 20, 256 << 10, 64
	limit := s.engine.Memory.Last().Limit
	if dataLimit := s.engine.Config.Load().MaxMemory; dataLimit > 0 {
		limit = min(limit, dataLimit)
	}
	return int(min(max(limit/shareOfLimit, least), usual))
}

// chunkCost is the most that one goroutine indexes at a time: at most a few tens of milliseconds of work.
func (s *store) chunkCost() int { return s.maxBacklog() / 12 }

// append logs a record for a key whose shard is owned.
func (s *store) append(key segment.Key, record []byte, cost int) {
	sh, size := &s.shards[key.Shard], paddedBytes(len(record))
	s.markDirty(keyspace.ShardID(key.Shard))
	l := &sh.log
	l.reserve(s.memory, size)
	sh.lastTick = max(ticks.Now(), sh.lastTick+1)
	at := l.ref + mem.Ref(l.used)
	*mem.As[header](at) = header{sh.lastTick, key.ID, uint32(len(record)), uint32(cost), key.Shard}
	copy((at + headerBytes).Bytes(len(record)), record)
	l.used, l.records, l.cost = l.used+size, l.records+1, l.cost+max(cost, headerBytes)

	// All shards together hold back another third of the limit at most.
	if limit := s.maxBacklog(); l.cost > limit/(3*keyspace.Shards) {
		s.mu.Lock()
		s.gather(l)
		s.mu.Unlock()
		s.catalog.wakeIndexer()
		if len(record) > limit/8 {
			limit = 0 // The memory for indexing it is granted only until its command ends.
		}
		s.catchUp(limit, func() {})
	}
}
