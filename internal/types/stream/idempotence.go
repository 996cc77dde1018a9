package stream

import (
	"cmp"
	"maps"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Idempotence is a stream's settings and counts for idempotent additions.
type Idempotence struct {
	// DurationSeconds is how long a receipt is kept, from the time in its entry's ID.
	// MaxSize is how many are kept per producer.
	DurationSeconds, MaxSize int
	Added, Duplicates        uint64
}

// defaultIdempotence is Redis's, and takes no memory in a stream.
var defaultIdempotence = Idempotence{DurationSeconds: 100, MaxSize: 100}

// A Receipt ties a producer's own name for a message to the entry that it became.
type Receipt struct {
	IID string
	ID  ID
}

// A Producer is a source of idempotent additions.
type Producer struct {
	Name     string
	Receipts []Receipt // oldest first
	byIID    map[string]ID
}

type idempotence struct {
	Idempotence
	producers map[string]*Producer
	sweptAt   int64
	bytes     int
}

func (r Receipt) goBytes() int   { return mem.SizeOf[Receipt]() + len(r.IID) + mapSlotBytes }
func (p *Producer) goBytes() int { return mem.SizeOf[Producer]() + len(p.Name) + 8*mapSlotBytes }

func (m *idempotence) charge(heap *mem.Heap, bytes int) {
	m.bytes += bytes
	heap.Charge(bytes)
}

// Idempotence returns the settings and counts.
func (s *Stream) Idempotence() Idempotence {
	if s.idempotence == nil {
		return defaultIdempotence
	}
	return s.idempotence.Idempotence
}

// EditIdempotence returns the settings and counts, to be changed.
func (s *Stream) EditIdempotence(heap *mem.Heap) *Idempotence {
	if s.idempotence == nil {
		s.idempotence = &idempotence{Idempotence: defaultIdempotence, producers: map[string]*Producer{}}
		s.idempotence.charge(heap, mem.SizeOf[idempotence]()+8*mapSlotBytes)
	}
	return &s.idempotence.Idempotence
}

// Producers returns the producers that have receipts, in the order of their names.
func (s *Stream) Producers() []*Producer {
	if s.idempotence == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(s.idempotence.producers), func(a, b *Producer) int { return cmp.Compare(a.Name, b.Name) })
}

// Tracked counts the receipts that have not had their time, and their producers.
func (s *Stream) Tracked(now int64) (producers, receipts int) {
	if s.idempotence == nil {
		return 0, 0
	}
	expired := s.idempotence.expiredUpTo(now)
	for _, p := range s.idempotence.producers {
		if i := slices.IndexFunc(p.Receipts, func(r Receipt) bool { return r.ID.Ms > expired }); i >= 0 {
			producers++
			receipts += len(p.Receipts) - i
		}
	}
	return producers, receipts
}

func (m *idempotence) expiredUpTo(now int64) (ms uint64) {
	return uint64(max(now-1000*int64(m.DurationSeconds), 0))
}

// Recall returns the entry that a producer's message became, if there is a receipt for it.
func (s *Stream) Recall(producer, iid []byte) (id ID, found bool) {
	if s.idempotence != nil {
		if p := s.idempotence.producers[string(producer)]; p != nil {
			id, found = p.byIID[string(iid)]
		}
	}
	return id, found
}

// Remember keeps a receipt, in place of any other for the same message. It does not count it as added.
func (s *Stream) Remember(heap *mem.Heap, producer []byte, r Receipt) {
	s.EditIdempotence(heap)
	m := s.idempotence
	p := m.producers[string(producer)]
	if p == nil {
		p = &Producer{Name: string(producer), byIID: map[string]ID{}}
		m.producers[p.Name] = p
		m.charge(heap, p.goBytes())
	}
	if id, found := p.byIID[r.IID]; found {
		i := slices.Index(p.Receipts, Receipt{r.IID, id})
		p.Receipts = append(slices.Delete(p.Receipts, i, i+1), r)
	} else {
		p.Receipts = append(p.Receipts, r)
		m.charge(heap, r.goBytes())
	}
	p.byIID[r.IID] = r.ID
	if len(p.Receipts) > m.MaxSize {
		m.forgetOldest(heap, p)
	}
}

func (m *idempotence) forgetOldest(heap *mem.Heap, p *Producer) {
	m.charge(heap, -p.Receipts[0].goBytes())
	delete(p.byIID, p.Receipts[0].IID)
	if p.Receipts[0], p.Receipts = (Receipt{}), p.Receipts[1:]; len(p.Receipts) == 0 {
		delete(m.producers, p.Name)
		m.charge(heap, -p.goBytes())
	}
}

// ExpireReceipts drops the receipts that have had their time. It looks once a second at most.
func (s *Stream) ExpireReceipts(heap *mem.Heap, now int64) {
	if m := s.idempotence; m != nil && now/1000 != m.sweptAt/1000 {
		m.sweptAt = now
		m.forgetUpTo(heap, m.expiredUpTo(now))
	}
}

// ConfigureIdempotence sets those settings that are not zero. If that changes any, it drops all receipts and reports true.
func (s *Stream) ConfigureIdempotence(heap *mem.Heap, durationSeconds, maxSize int) (changed bool) {
	settings := s.Idempotence()
	settings.DurationSeconds, settings.MaxSize = cmp.Or(durationSeconds, settings.DurationSeconds), cmp.Or(maxSize, settings.MaxSize)
	if changed = settings != s.Idempotence(); changed {
		*s.EditIdempotence(heap) = settings
		s.idempotence.forgetUpTo(heap, MaxID.Ms)
	}
	return changed
}

func (m *idempotence) forgetUpTo(heap *mem.Heap, ms uint64) {
	for _, p := range m.producers {
		for len(p.Receipts) > 0 && p.Receipts[0].ID.Ms <= ms {
			m.forgetOldest(heap, p)
		}
	}
}
