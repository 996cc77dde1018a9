package index

import (
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/keyspace"
)

// Stats describe an index.
type Stats struct {
	// Docs leaves out those that failed or have expired. MaxDocID counts the writes that have been indexed.
	Docs, MaxDocID, Segments int
	// Terms counts words, stems and sounds. Records counts the values of documents, and each word of a field once.
	// Until their segments are merged, these and the sizes include documents that have been replaced.
	Terms, Records, Positions int
	// Bytes includes the other sizes. KeyBytes link keys and documents.
	Bytes, TextBytes, KeyBytes, TagBytes, SortableBytes, ShapeBytes, VectorBytes int
	// Built is the share of the keys that have been looked at. It is 1 only when the index is ready.
	Built        float64
	IndexingTime time.Duration

	Failures    int64
	LastFailure *Failure
	// FieldFailures has an item for each field.
	FieldFailures []FieldFailures
}

// FieldFailures are the Failures that one field caused.
type FieldFailures struct {
	Failures    int64
	LastFailure *Failure
}

// A Failure is a key that was left out, because a field of it does not suit its type.
type Failure struct{ Key, Reason string }

type failures struct {
	count atomic.Int64
	last  atomic.Pointer[Failure]
}

type counters struct {
	walked        atomic.Uint64 // the sum of the shards' cursors
	indexingNanos atomic.Int64
	failures      failures
	fieldFailures []failures
}

func (s *store) noteFailure(key []byte, field int, err error) {
	failure := &Failure{engine.Quotable(key), err.Error()}
	for _, f := range []*failures{&s.failures, &s.fieldFailures[field]} {
		f.count.Add(1)
		f.last.Store(failure)
	}
}

// Stats describes the index, which need not be ready. It is for the same commands as Read.
func (x *Index) Stats(c *engine.Call) (stats Stats, err error) {
	if stats.Built = 1; !x.ready.Load() {
		stats.Built = min(float64(x.walked.Load())/float64(keyspace.Shards*keyspace.EndCursor), 0.999)
	}
	err = x.read(c, Options{}, func(v *View) error {
		v.describe(&stats)
		return nil
	})
	stats.IndexingTime = time.Duration(x.indexingNanos.Load())
	stats.Failures, stats.LastFailure = x.failures.count.Load(), x.failures.last.Load()
	for i := range x.fieldFailures {
		stats.FieldFailures = append(stats.FieldFailures, FieldFailures{x.fieldFailures[i].count.Load(), x.fieldFailures[i].last.Load()})
	}
	return stats, err
}

func (v *View) describe(stats *Stats) {
	stats.Docs, stats.Segments, stats.Terms = v.Len(), len(v.parts), v.termCount()
	v.editing.Lock()
	for i := range v.tables {
		stats.KeyBytes += 4 * len(v.tables[i].slots)
	}
	v.editing.Unlock()
	v.mu.Lock()
	stats.MaxDocID = int(v.serials)
	v.mu.Unlock()
	for i := range v.fields {
		if vectors := v.fields[i].vectors; vectors != nil {
			stats.VectorBytes += vectors.Size()
		}
	}
	stats.Bytes = storeBytes + stats.KeyBytes + stats.VectorBytes
	for _, p := range v.parts {
		stats.Bytes, stats.TextBytes, stats.KeyBytes = stats.Bytes+p.Bytes, stats.TextBytes+p.TextBytes, stats.KeyBytes+segment.KeyBytes*p.Docs
		stats.Records, stats.Positions = stats.Records+p.Postings, stats.Positions+p.Positions
		for i := range v.fields {
			v.fields[i].describe(p, stats)
		}
	}
}

func (f *field) describe(p *part, stats *Stats) {
	switch {
	case f.Type == schema.Tag:
		stats.TagBytes, stats.Records = stats.TagBytes+p.Strings[f.strings].Bytes, stats.Records+p.Strings[f.strings].Count
	case f.Type == schema.GeoShape:
		stats.ShapeBytes += p.Strings[f.strings].Bytes
	case f.strings != noColumn:
		stats.SortableBytes += p.Strings[f.strings].Bytes
	case f.numbers != noColumn:
		stats.Records += p.Numbers[f.numbers].Count
	}
}

func (v *View) termCount() int {
	v.countTerms.Do(func() {
		var words, derived []*segment.Dictionary
		for _, p := range v.parts {
			words, derived = append(words, &p.Words), append(derived, &p.Derived)
		}
		v.terms = segment.CountKeys(words, v.call.TakeTurns) + segment.CountKeys(derived, v.call.TakeTurns)
	})
	return v.terms
}
