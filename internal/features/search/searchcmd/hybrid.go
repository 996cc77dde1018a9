package searchcmd

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A document's rank depends on those of every group of a cluster. So each makes a row for all that could be in either
// window: the score of its text, the distance of its vector, and whatever the steps may ask of it. The rest needs only those rows.
var hybrid = spreadQuery{hybridPart, hybridMerger}

func (h *handlers) hybridCommand() *engine.Command {
	return &engine.Command{
		Name: "ft.hybrid", Arity: -3, Flags: reads, Run: h.query(hybrid.alone),
		Syntax: "index SEARCH query [SCORER scorer] [YIELD_SCORE_AS name] VSIM field vector [KNN count K k [EF_RUNTIME breadth] | RANGE count RADIUS radius]" +
			" [FILTER filter] [YIELD_SCORE_AS name] [COMBINE <RRF | LINEAR> count [option value ...]] [LOAD count field [field ...]] [step ...]" +
			" PARAMS count name value [name value ...] [TIMEOUT milliseconds]",
		Summary:    "Fuses the best matches of a text query with the nearest to a vector.",
		Complexity: "That of FT.SEARCH for each of the two",
	}
}

// The kinds of score.
const (
	textScore = iota
	vectorScore
	fusedScore
	scoreKinds
)

// A candidate has NaN for the scores that it lacks. Until it is fused, its vectorScore is a distance.
type candidate struct {
	scores [scoreKinds]float64
	inputs []expression.Value
}

func hybridPart(r *request) (part pipeline.Part, err error) {
	h, err := newHybridQuery(r)
	if err != nil {
		return part, err
	}
	inputs := h.loadedInputs()
	err = r.run(true, func(v *index.View, m *index.Matcher) error {
		similar, err := r.findNearest(v, h.similar, h.window)
		best, _ := m.Top(r.scoring, 0, min(h.window, v.Len()))
		if err = cmp.Or(err, r.call.Reserve(4*mem.SizeOf[candidate]()*(len(best)+len(similar)))); err != nil {
			return err
		}
		scores := map[index.Doc][fusedScore]expression.Value{}
		for kind, hits := range [...][]index.Hit{textScore: best, vectorScore: similar} {
			for _, hit := range hits {
				both := scores[hit.Doc]
				both[kind] = expression.NumberValue(hit.Score)
				scores[hit.Doc] = both
			}
		}
		documents, row := r.newDocuments(v, m), make([]expression.Value, fusedScore+len(inputs))
		texts := pipeline.NewTexts(documents)
		for _, doc := range slices.Sorted(maps.Keys(scores)) {
			row[textScore], row[vectorScore] = scores[doc][textScore], scores[doc][vectorScore]
			documents.Load(pipeline.Doc(doc), inputs, row[fusedScore:], texts)
			if err := cmp.Or(documents.Check(), part.Rows.Append(row, r.call.Reserve)); err != nil {
				return err
			}
		}
		return nil
	})
	return part, err
}

func (h *hybridQuery) loadedInputs() []pipeline.Input {
	return slices.DeleteFunc(h.program.Inputs(), func(in pipeline.Input) bool { return in.Kind == pipeline.Supplied })
}

// A fusion is the options of COMBINE.
type fusion struct {
	linear   bool
	window   int
	constant float64
	weights  [fusedScore]float64
	distance schema.Metric
}

// similarity is Redis's score for a distance.
func (f *fusion) similarity(distance float64) float64 {
	switch f.distance {
	case schema.L2:
		return 1 / (1 + distance)
	case schema.InnerProduct:
		return (1 + distance) / 2
	}
	return (1 + (1 - distance)) / 2
}

// fuse returns the candidates that are in the window of the text or among the nearest few, best first.
func (f *fusion) fuse(all []*candidate, nearest int) []*candidate {
	for kind, window := range [...]int{textScore: f.window, vectorScore: min(f.window, nearest)} {
		direction := 2*kind - 1
		ranked := slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool { return math.IsNaN(c.scores[kind]) })
		slices.SortStableFunc(ranked, func(a, b *candidate) int { return direction * cmp.Compare(a.scores[kind], b.scores[kind]) })
		for rank, c := range ranked {
			if kind == vectorScore {
				c.scores[kind] = f.similarity(c.scores[kind])
			}
			switch {
			case rank >= window:
				c.scores[kind] = math.NaN()
			case f.linear:
				c.scores[fusedScore] += float64(f.weights[kind] * c.scores[kind])
			default:
				c.scores[fusedScore] += 1 / (f.constant + float64(rank+1))
			}
		}
	}
	all = slices.DeleteFunc(all, func(c *candidate) bool { return math.IsNaN(c.scores[textScore]) && math.IsNaN(c.scores[vectorScore]) })
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(b.scores[fusedScore], a.scores[fusedScore]) })
	return all
}

// A fusedSource gives candidates to the steps. It is its own only Chunk.
type fusedSource struct {
	*merging
	inputs     []pipeline.Input
	supplied   []int
	candidates []*candidate
}

func (s *fusedSource) read() error {
	for _, part := range s.parts {
		width := fusedScore + len(s.inputs)
		if err := s.Reserve(part.Rows.Count * (2*mem.SizeOf[candidate]() + width*mem.SizeOf[expression.Value]())); err != nil {
			return err
		}
		for row := make([]expression.Value, width); part.Rows.Take(row); row = make([]expression.Value, width) {
			c := &candidate{inputs: row[fusedScore:]}
			for kind, score := range row[:fusedScore] {
				if c.scores[kind] = score.Number; score.Kind != expression.Number {
					c.scores[kind] = math.NaN()
				}
			}
			s.candidates = append(s.candidates, c)
		}
	}
	return nil
}

func (s *fusedSource) Count() int                             { return len(s.candidates) }
func (s *fusedSource) Chunks(yield func(pipeline.Chunk) bool) { yield(s) }
func (s *fusedSource) Len() int                               { return len(s.candidates) }
func (s *fusedSource) Doc(i int) pipeline.Doc                 { return pipeline.Doc(i) }

func (s *fusedSource) Column(in pipeline.Input) (column pipeline.Column, ok bool) {
	if in.Kind != pipeline.Supplied {
		return column, false
	}
	column.Numbers = make([]float64, len(s.candidates))
	for i, c := range s.candidates {
		column.Numbers[i] = c.scores[s.supplied[in.Number]]
	}
	return column, true
}

// Prefetch has nothing to do, as the parts have loaded the documents.
func (s *fusedSource) Prefetch([]pipeline.Doc, []pipeline.Input) {}

func (s *fusedSource) Load(doc pipeline.Doc, inputs []pipeline.Input, values []expression.Value, _ *pipeline.Texts) {
	for i, in := range inputs {
		values[i] = s.candidates[doc].inputs[slices.Index(s.inputs, in)]
	}
}

func hybridMerger(r *request) (merger, error) {
	began := time.Now()
	h, err := newHybridQuery(r)
	if err != nil {
		return nil, err
	}
	fusion, program, format, nearest := h.fusion, h.program, r.newRowFormat(h.program), math.MaxInt
	if h.similar.Op == tree.Nearest {
		nearest = h.similar.Vector.K
	}
	source, keyAt := &fusedSource{inputs: h.loadedInputs(), supplied: h.supplied}, slices.Index(program.Names, pipeline.KeyProperty)
	format.names = withFirst(nil, program.Names, keyAt)
	return func(m *merging, w *resp.Writer) error {
		source.merging = m
		if err := source.read(); err != nil {
			return err
		}
		source.candidates = fusion.fuse(source.candidates, nearest)
		var shown []expression.Value
		start, results := w.Mark(), 0
		total, err := program.Run(source, func(row []expression.Value, _ pipeline.Doc) error {
			shown = withFirst(shown[:0], row, keyAt)
			format.writeProperties(w, shown)
			results++
			return nil
		}, nil)
		head := w.Mark()
		w.Map(4)
		label(w, "total_results").Int(total)
		label(w, "results").Array(results)
		w.MoveBack(head, start)
		statuses(label(w, "warnings"), m.warnings)
		label(w, "execution_time").Float(millis(began, time.Now()))
		return err
	}, nil
}

// withFirst appends a row with one of its items moved to the front, unless that is at -1.
func withFirst[T any](dst, row []T, at int) []T {
	if at < 0 {
		return append(dst, row...)
	}
	return append(append(append(dst, row[at]), row[:at]...), row[at+1:]...)
}
