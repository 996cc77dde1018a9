package searchcmd

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// documents is the part of a pipeline.Source that reads the documents of a view.
type documents struct {
	*request
	view    *index.View
	matcher *index.Matcher // nil if there is no text query
	loader  loader
	sources map[pipeline.Input]*source

	// The Load in progress.
	inputs []pipeline.Input
	values []expression.Value
	texts  *pipeline.Texts
	visit  func(key []byte, cell *value.Cell)
}

func (r *request) newDocuments(v *index.View, m *index.Matcher) *documents {
	d := &documents{request: r, view: v, matcher: m, loader: r.newLoader(), sources: map[pipeline.Input]*source{}}
	d.visit = d.loadFromKey
	return d
}

func (d *documents) Reserve(bytes int) error {
	d.view.Reserve(bytes)
	return d.view.Err()
}

func (d *documents) Check() error {
	d.view.Check()
	return d.view.Err()
}

// needsKey reports whether an input is not in the index. Of several values in JSON that has only the first.
func (r *request) needsKey(in pipeline.Input) bool {
	switch in.Kind {
	case pipeline.Supplied, pipeline.MatchedTerms:
		return false
	case pipeline.Field, pipeline.SortValue:
		f := &r.index.Fields[in.Number]
		stored := f.Type == schema.Numeric || f.Type == schema.Tag || f.Type == schema.Text && f.Sortable
		return !stored || r.index.JSON && (in.Kind == pipeline.Field || f.Type == schema.Tag && f.Separator != 0)
	}
	return true
}

// valueOf converts what the index has of a field.
func (d *documents) valueOf(in pipeline.Input, stored index.Value) (v expression.Value) {
	switch stored.Kind {
	case index.Number:
		return expression.NumberValue(stored.Number)
	case index.Text:
		return d.folded(in, expression.TextValue(stored.Text))
	}
	return v
}

func (d *documents) folded(in pipeline.Input, v expression.Value) expression.Value {
	if in.Kind == pipeline.SortValue && !d.index.Fields[in.Number].Unnormalized {
		v.Text = analysis.SortKey(v.Text)
	}
	return v
}

func (d *documents) Prefetch(docs []pipeline.Doc, inputs []pipeline.Input) {
	if !slices.ContainsFunc(inputs, d.needsKey) {
		return
	}
	var hits [pipeline.PrefetchDocs]index.Hit
	for i, doc := range docs {
		hits[i].Doc = index.Doc(doc)
	}
	d.view.PrefetchKeys(hits[:len(docs)])
}

func (d *documents) Load(doc pipeline.Doc, inputs []pipeline.Input, values []expression.Value, texts *pipeline.Texts) {
	visits := false
	for i, in := range inputs {
		switch {
		case d.needsKey(in):
			values[i], visits = expression.Value{}, true
		case in.Kind == pipeline.MatchedTerms:
			values[i] = d.matchedTerms(index.Doc(doc))
		default:
			values[i] = d.valueOf(in, d.view.Value(index.Doc(doc), in.Number))
		}
	}
	if visits {
		d.inputs, d.values, d.texts = inputs, values, texts
		d.view.Key(index.Doc(doc), d.visit)
	}
}

func (d *documents) matchedTerms(doc index.Doc) expression.Value {
	var terms []expression.Value
	if d.matcher != nil {
		for _, term := range d.matcher.Matched(doc) {
			terms = append(terms, expression.TextValue(term))
		}
	}
	return expression.ListValue(terms)
}

func (d *documents) loadFromKey(key []byte, cell *value.Cell) {
	for i, in := range d.inputs {
		switch {
		case in.Kind == pipeline.Key:
			d.values[i] = d.texts.Keep(key)
		case in.Kind == pipeline.Everything:
			d.values[i] = d.everything(key, cell)
		case d.needsKey(in):
			d.values[i] = d.folded(in, d.kept(d.loader.load(d.sourceOf(in), key, cell)))
		}
	}
}

func (d *documents) sourceOf(in pipeline.Input) *source {
	s := d.sources[in]
	if s == nil {
		switch {
		case in.Kind != pipeline.Path:
			s = new(sourceOf(d.index.Definition, d.index.Fields[in.Number].Name))
		case d.index.JSON:
			s = new(sourceOf(d.index.Definition, in.Path))
		default:
			s = &source{identifier: in.Path}
		}
		d.sources[in] = s
	}
	return s
}

// kept returns a value of the loader that outlasts the visit to its key.
func (d *documents) kept(v expression.Value) expression.Value {
	if v.Kind == expression.Text {
		v.Text = d.texts.Keep(mem.StringBytes(v.Text)).Text
	}
	if shown, is := v.Shown(); is {
		return v.ShownAs(d.texts.Keep(mem.StringBytes(shown)).Text)
	}
	return v
}

func (d *documents) everything(key []byte, cell *value.Cell) expression.Value {
	if d.index.JSON {
		root := d.sourceOf(pipeline.Input{Kind: pipeline.Path, Path: "$"})
		return expression.ListValue([]expression.Value{expression.TextValue("$"), d.kept(d.loader.load(root, key, cell))})
	}
	fields := hash.At(cell, d.call.Now)
	pairs := d.texts.List(2 * fields.Len())
	for name, content := range fields.All {
		if len(pairs) < cap(pairs) {
			pairs = append(pairs, d.texts.Keep(name), d.texts.Keep(d.loader.textOf(content.Value())))
		}
	}
	return expression.ListValue(pairs)
}

// A matchSource has the documents that a query matches. It is its own Chunk, for one batch at a time.
type matchSource struct {
	*documents
	supplied []string
	batch    *index.Batch
}

func (s *matchSource) Count() int { return s.matcher.Count() }

func (s *matchSource) Chunks(yield func(pipeline.Chunk) bool) {
	for s.batch = range s.matcher.Batches {
		if !yield(s) {
			return
		}
	}
}

func (s *matchSource) Len() int { return s.batch.Len() }

func (s *matchSource) Doc(i int) pipeline.Doc { return pipeline.Doc(s.batch.Doc(i)) }

func (s *matchSource) Column(in pipeline.Input) (column pipeline.Column, ok bool) {
	switch b := s.batch; {
	case in.Kind == pipeline.Supplied:
		return pipeline.Column{Numbers: s.suppliedNumbers(s.supplied[in.Number])}, true
	case in.Kind == pipeline.MatchedTerms || s.needsKey(in):
		return column, false
	case s.index.Fields[in.Number].Type == schema.Numeric:
		return pipeline.Column{Numbers: b.Numbers(in.Number)}, true
	default:
		codes, size, ok := b.Codes(in.Number)
		decode := func(code uint32) expression.Value {
			stored := b.Decode(in.Number, code)
			s.view.Reserve(mem.SizeOf[expression.Value]() + len(stored.Text))
			return s.valueOf(in, stored)
		}
		return pipeline.Column{Codes: codes, Dictionary: pipeline.NewDictionary(len(codes), size, decode)}, ok
	}
}

func (s *matchSource) suppliedNumbers(name string) []float64 {
	m := s.metric(name)
	if m == nil && s.scorer != hammingScorer {
		return s.batch.Scores(s.scoring)
	}
	numbers, hits := make([]float64, s.Len()), make([]index.Hit, s.Len())
	for i := range hits {
		hits[i] = index.Hit{Doc: s.batch.Doc(i), Score: math.NaN()}
	}
	if m == nil {
		s.score(s.view, s.matcher, hits)
	}
	for i, hit := range hits {
		if numbers[i] = hit.Score; m != nil && m.of(hit.Doc).Kind == expression.Number {
			numbers[i] = m.of(hit.Doc).Number
		}
	}
	return numbers
}
