package nearest

import (
	"iter"
	"math"

	"github.com/redstartdb/redstart/internal/base/vector"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
)

// A Question asks for the documents that are nearest to a vector.
type Question struct {
	Blob []byte
	// Count is the most that are wanted, and Radius the greatest distance, if it is Bounded.
	Count   int
	Radius  float64
	Bounded bool
	Effort

	// Wanted says whether a serial may be in the answer.
	Wanted func(serial uint64) bool
	// Matches, if there is a filter, yields runs of the serials that are wanted, of which there are Matched.
	Matches iter.Seq[[]uint64]
	Matched int
	// MayGoOn is asked now and then during a long search, and may cut that short.
	MayGoOn func() bool
	// Reserve is asked for the memory of the answer.
	Reserve func(bytes int) error
}

// A Hit is a document, and the distance of its nearest vector.
type Hit struct {
	Serial   uint64
	Distance float64
}

// hitBytes allows for a hit here, in the index's growing list, and in what the caller makes of it.
const hitBytes = 160

const badQuestion = "Error parsing vector similarity query: "

// Search returns the answer in order of distance.
func (f *Field) Search(question *Question) ([]Hit, error) {
	config := f.index.Config
	if len(question.Blob) != config.Bytes() {
		return nil, fault.BadQuery.Errorf(badQuestion+"query vector blob size (%d) does not match index's expected size (%d).", len(question.Blob), config.Bytes())
	}
	if question.Radius < 0 {
		return nil, fault.BadQuery.Errorf(badQuestion+"negative radius (%g) given in a range query", question.Radius)
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	if err := w.vector.SetBytes(config, question.Blob); err != nil {
		return nil, fault.BadQuery.Errorf(badQuestion+"%v", err)
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	searcher, q := f.index.Begin(), f.queryFor(question, &w.vector)
	defer searcher.End()
	// It asks for more when several of the nearest vectors are one document's, or a range holds many.
	for {
		if err := question.Reserve(hitBytes * q.Count); err != nil {
			return nil, err
		}
		found := searcher.Search(&q)
		if hits := f.documents(found, question); len(hits) == question.Count || len(found) < q.Count || q.Count == f.index.Len() {
			return hits, nil
		}
		q.Count = min(8*q.Count, f.index.Len())
	}
}

func (f *Field) queryFor(question *Question, v *vector.Vector) vector.Query {
	const firstRangeCount = 4096
	q := vector.Query{
		Vector: v, Count: min(question.Count, f.index.Len()), Radius: question.Radius, Bounded: question.Bounded,
		Breadth: question.Breadth, Exact: question.Exact, Share: 1, MayGoOn: question.MayGoOn,
		Accept: func(id vector.ID) bool {
			_, ok := f.wantedSerial(id, question)
			return ok
		},
	}
	if q.Bounded {
		q.Count = min(q.Count, firstRangeCount)
	}
	if f.options.Element != schema.Float64 && q.Radius < math.MaxFloat32 {
		q.Radius = float64(float32(q.Radius))
	}
	if question.Matches != nil {
		q.Share = float64(max(question.Matched, 1)) / float64(max(f.index.Len(), 1))
		q.Candidates = func(yield func(vector.ID) bool) {
			for serials := range question.Matches {
				for _, serial := range serials {
					if !f.vectorsOf(serial, yield) {
						return
					}
				}
			}
		}
	}
	return q
}

func (f *Field) wantedSerial(id vector.ID, question *Question) (serial uint64, ok bool) {
	for serial, ok = f.index.Tag(id), true; ok && !question.Wanted(serial); {
		serial, ok = f.older[serial]
	}
	return serial, ok
}

func (f *Field) vectorsOf(serial uint64, yield func(vector.ID) bool) (more bool) {
	if id, found := f.shortcuts.find(serial); found {
		return yield(id)
	}
	for newer, shared := f.newer[serial]; shared; newer, shared = f.newer[serial] {
		serial = newer
	}
	for place := uint64(0); place == 0 || f.options.Multi; place++ {
		id, found := f.find(serial, place)
		if !found {
			break
		}
		if !yield(id) {
			return false
		}
	}
	return true
}

// documents keeps the first of each document's vectors.
func (f *Field) documents(found []vector.Hit, question *Question) []Hit {
	hits, seen := make([]Hit, 0, min(len(found), question.Count)), map[uint64]bool{}
	for _, hit := range found {
		if serial, _ := f.wantedSerial(hit.ID, question); !seen[serial] && len(hits) < question.Count {
			if hits = append(hits, Hit{serial, hit.Distance}); f.options.Multi {
				seen[serial] = true
			}
		}
	}
	return hits
}
