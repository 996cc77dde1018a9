package vector

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
)

const (
	// minWidth and maxWidth bound the beam. Beyond that a scan does better.
	minWidth, maxWidth = 8, 4096
	// A walk costs about as much as scanning scanRatio vectors for each place in its beam.
	scanRatio = 16
	// A filter that passes less than minWalkShare gets a scan, and so the true nearest.
	minWalkShare = 1.0 / 32
	scanBatch    = 64
	// openingLen is how many vectors a scan measures before it ranks any.
	openingLen = 2048
	// checkBytes is how much a scan reads between calls of MayGoOn.
	checkBytes = 256 << 10
)

// A Query asks for the vectors nearest to one.
type Query struct {
	Vector *Vector
	// Count is the most that are wanted.
	Count int
	// Radius is the greatest distance that is wanted, if Bounded.
	Radius  float64
	Bounded bool
	// Breadth is HNSW's ef: how many candidates a walk keeps.
	Breadth int
	// Exact asks for a scan.
	Exact bool

	// Accept, if set, is a filter.
	Accept func(ID) bool
	// Candidates, if set, yields at least the vectors that Accept passes, each once. Only a scan calls it.
	Candidates iter.Seq[ID]
	// Share is about the part of the vectors that Accept passes. If it is zero, a sample is taken.
	Share float64

	// MayGoOn, if set, is asked now and then during a scan. If it says no, the answer is incomplete.
	MayGoOn func() bool
}

// A Hit is a vector that was found.
type Hit struct {
	ID       ID
	Distance float64
}

func compareHits(a, b Hit) int {
	switch {
	case a.Distance < b.Distance:
		return -1
	case a.Distance > b.Distance:
		return 1
	}
	return cmp.Compare(a.ID, b.ID)
}

// A Searcher reads an Index from any goroutine. Until its End, IDs and tags keep their meaning, and that goroutine must not change the Index.
type Searcher struct{ w *walker }

// Begin returns a Searcher.
func (x *Index) Begin() Searcher {
	x.layout.RLock()
	return Searcher{x.newWalker()}
}

// End ends the use of a Searcher, and of all that it returned.
func (s Searcher) End() {
	s.w.x.layout.RUnlock()
	s.w.release()
}

// Distance is that between two vectors of the Index.
func (s Searcher) Distance(a, b ID) float64 {
	w := s.w
	w.space, w.exact, w.ids = w.x.Config, !w.x.lossy(), append(w.ids[:0], b)
	return w.x.clamp(w.measureFrom(a, w.ids)[0])
}

// clamp keeps the distance between Quantized vectors within that between unit vectors.
func (c Config) clamp(distance float32) float64 {
	if c.Element == Quantized {
		distance = min(max(distance, 0), 2)
	}
	return float64(distance)
}

// Search returns the nearest vectors in order. They are valid until the next call.
func (s Searcher) Search(q *Query) []Hit {
	w, n := s.w, s.w.x.Len()
	if n == 0 || q.Count <= 0 {
		return nil
	}
	w.space = w.x.Config
	found := !q.Exact && w.x.Links > 0 && w.searchGraph(q, n)
	if !found {
		w.scan(q, n)
	}
	slices.SortFunc(w.hits, compareHits)
	return w.hits
}

// searchGraph walks with no regard for the filter, and widens the beam until the answer lies well inside it.
// It reports false if a scan is needed, or would be quicker.
func (w *walker) searchGraph(q *Query, n int) bool {
	share, count := 1.0, min(q.Count, n)
	if q.Bounded {
		count = min(count, minWidth)
	}
	width := max(min(q.Breadth, n), count, minWidth)
	if n <= scanRatio*width {
		return false
	}
	if q.Accept != nil {
		if share = q.Share; share == 0 {
			share = sampleShare(q.Accept, n)
		}
		if share < minWalkShare {
			return false
		}
		likelyEnough := float64(count) + 2*math.Sqrt(float64(count)*max(1-share, 0))
		width = max(width, int(likelyEnough/min(share, 1)/innerShare(q)))
	}
	scanned := n
	if q.Candidates != nil {
		scanned = int(float64(n) * share)
	}
	for w.exact = false; width <= maxWidth && scanRatio*width < scanned; {
		w.descend(q.Vector, 0, width, min(max(q.Count, minWidth/2), width))
		w.walk(q.Vector, 0, width)
		switch {
		case len(w.beam) < width: // The graph has come apart, or the walk is among copies.
			return false
		case w.tooCoarse(q.Vector, w.beam):
			w.exact = true
		default:
			switch enough, refused := w.pickFromBeam(q); {
			case w.droppedTies && refused: // The filter might have passed those.
				return false
			case enough:
				return true
			}
			width *= 3
		}
	}
	return false
}

// pickFromBeam reports whether the beam reaches beyond what is wanted, and whether the filter refused any of it.
func (w *walker) pickFromBeam(q *Query) (enough, refused bool) {
	r := w.newRanking(q, w.x.likelyShare())
	r.offerBeam()
	inner := w.beam[int(float64(len(w.beam)-1)*innerShare(q))].distance()
	return r.cutoff <= float64(inner) || len(w.hits) == q.Count && (!r.refused || innerShare(q) == 1), r.refused
}

// innerShare is the part of the beam in which the answer must lie, as the end of a beam has gaps.
func innerShare(q *Query) float64 {
	if q.Breadth <= q.Count && !q.Bounded {
		return 1
	}
	return 0.75
}

// sampleShare asks about vectors from all over the index, and about few if many pass.
func sampleShare(accept func(ID) bool, n int) float64 {
	const enoughPassed, goldenRatio = 16, 0x9E3779B9
	passed, asked := 0, 0
	for ; passed < enoughPassed && asked < enoughPassed/minWalkShare; asked++ {
		if accept(ID(uint64(uint32(asked)*goldenRatio) * uint64(n) >> 32)) {
			passed++
		}
	}
	return float64(passed) / float64(asked)
}

func (w *walker) scan(q *Query, n int) {
	w.exact, w.ids, w.ranked = false, w.ids[:0], w.ranked[:0]
	r, opening := w.newRanking(q, 1), true
	flush := func(last bool) {
		distances := w.measure(q.Vector, w.ids)
		if opening {
			for i, distance := range distances {
				w.ranked = append(w.ranked, candidateOf(w.ids[i], distance))
			}
		} else {
			r.offerMeasured(w.ids, distances)
		}
		if w.ids = w.ids[:0]; opening && (last || len(w.ranked) >= openingLen) {
			opening = false
			r.offerBestFirst(w.ranked)
		}
	}
	unchecked := 0
	next := func() (more bool) {
		flush(false)
		if unchecked += scanBatch * len(q.Vector.codes); unchecked < checkBytes || q.MayGoOn == nil {
			return true
		}
		unchecked = 0
		return q.MayGoOn()
	}
	if q.Candidates != nil {
		q.Candidates(func(id ID) bool {
			w.ids = append(w.ids, id)
			return len(w.ids) < scanBatch || next()
		})
	} else {
		w.consecutive = true
		for from, more := 0, true; from < n && more; from += scanBatch {
			ids := slices.Grow(w.ids, scanBatch)[:min(scanBatch, n-from)]
			for i := range ids {
				ids[i] = ID(from + i)
			}
			w.ids = ids
			more = len(ids) == scanBatch && next()
		}
	}
	flush(true)
	w.consecutive = false
}

// offerMeasured takes the vectors that were measured last. The widest margin among them rules out most with one comparison.
func (r *ranking) offerMeasured(ids []ID, distances []float32) {
	beyond := float32(math.Inf(1))
	if !r.final {
		var errorBits, normBits uint32 // Floats that are not negative are in the order of their bits.
		for _, ref := range r.heads[:len(ids)] {
			h := mem.As[head](ref)
			errorBits, normBits = max(errorBits, math.Float32bits(h.error)), max(normBits, math.Float32bits(h.norm))
		}
		beyond = r.hopeless(&head{error: math.Float32frombits(errorBits), norm: math.Float32frombits(normBits)})
	}
	for i, distance := range distances {
		if !(distance > beyond) {
			r.offer(ids[i], distance)
		}
	}
}

// hopeless returns a coarse distance beyond which no vector with at most some error and norm is within the cutoff.
// A margin grows ever more slowly with the distance, so once a distance less its margin has passed the cutoff it stays past it.
func (r *ranking) hopeless(worst *head) float32 {
	const rounding = 1.0 / 1024
	margin := func(coarse float32) float32 { return r.x.margin(&r.query.Vector.head, worst, coarse, r.share) }
	cutoff := float32(r.cutoff + math.Abs(r.cutoff)*rounding)
	if r.x.Metric != InnerProduct {
		cutoff = max(cutoff, 0)
	}
	far := cutoff + 4*margin(cutoff)
	if near := cutoff + margin(far)*(1+rounding); near <= far {
		return near
	}
	return float32(math.Inf(1))
}

// offerBestFirst begins with the nearest few, so that the cutoff is tight before the others come.
func (r *ranking) offerBestFirst(candidates []candidate) {
	width := min(r.query.Count, scanBatch)
	r.beam = r.beam[:0]
	for _, c := range candidates {
		if len(r.beam) < width || c < r.beam[width-1] {
			r.admit(c, r.place(c), width)
		}
	}
	r.offerBeam()
	for _, c := range candidates {
		if c > r.beam[len(r.beam)-1] {
			r.offer(c.id(), c.distance())
		}
	}
}

func (r *ranking) offerBeam() {
	r.prefetch(r.beam)
	for _, c := range r.beam {
		r.offer(c.id(), c.distance())
	}
}

// A ranking collects the answer to a query in its walker's hits. Once there are enough, they are a heap with the worst first.
type ranking struct {
	*walker
	query *Query
	// cutoff is the distance beyond which nothing matters.
	cutoff  float64
	share   float32 // of the margin
	refused bool    // anything, by the filter
	final   bool    // the distances on offer are
}

func (w *walker) newRanking(q *Query, share float32) ranking {
	r := ranking{walker: w, query: q, cutoff: math.Inf(1), share: share, final: w.x.lossy()}
	if w.hits = w.hits[:0]; q.Bounded {
		r.cutoff = q.Radius
	}
	return r
}

// prefetch asks for what is read of the first few of a beam: their originals, and whatever their tags may refer to.
func (r *ranking) prefetch(beam []candidate) {
	const most, originalBytes = 48, 512
	x, count := r.x, min(r.query.Count, len(beam), most)
	if beam = beam[:min(len(beam), most)]; r.query.Accept == nil {
		beam = beam[:count]
	}
	r.refs = r.refs[:0]
	for _, c := range beam {
		r.refs = append(r.refs, x.nodes.At(c.id()))
	}
	mem.PrefetchEach(r.refs, mem.SizeOf[node]())
	for i, c := range beam {
		n := x.node(c.id())
		if r.refs[i] = mem.Ref(n.tag); !r.final && i < count {
			n.original.Get().PrefetchRange(min(x.Bytes(), originalBytes))
		}
	}
	mem.PrefetchEach(r.refs, mem.LineBytes)
}

// offer asks the filter and the original only about a vector that could be in the answer.
func (r *ranking) offer(id ID, coarse float32) {
	if !r.final || float64(min(coarse, 2)) <= r.cutoff {
		r.consider(id, coarse)
	}
}

func (r *ranking) consider(id ID, coarse float32) {
	x, q := r.x, r.query
	if !r.final && float64(coarse-x.margin(&q.Vector.head, x.head(id), coarse, r.share)) > r.cutoff {
		return
	}
	if q.Accept != nil && !q.Accept(id) {
		r.refused = true
		return
	}
	hit := Hit{id, x.clamp(coarse)}
	if !r.final {
		hit.Distance = r.exactDistance(q.Vector, id)
	}
	switch {
	case hit.Distance > r.cutoff:
	case len(r.hits) < q.Count:
		if r.hits = append(r.hits, hit); len(r.hits) == q.Count {
			for i := len(r.hits) / 2; i >= 0; i-- {
				r.sink(i)
			}
		}
	case compareHits(hit, r.hits[0]) < 0:
		r.hits[0] = hit
		r.sink(0)
	}
}

func (r *ranking) sink(i int) {
	hits := r.hits
	for child := 2*i + 1; child < len(hits); i, child = child, 2*child+1 {
		if child+1 < len(hits) && compareHits(hits[child+1], hits[child]) > 0 {
			child++
		}
		if compareHits(hits[child], hits[i]) < 0 {
			break
		}
		hits[i], hits[child] = hits[child], hits[i]
	}
	r.cutoff = hits[0].Distance
}
