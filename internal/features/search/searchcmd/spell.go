package searchcmd

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	maxSpellingEdits = 4
	// maxSpelledTerms bounds the terms of a query, and the dictionaries that it names.
	maxSpelledTerms = 1024
	// spellingBytes is what a suggested word takes besides its text.
	spellingBytes = 128
)

func (h *handlers) spellCommand() *engine.Command {
	return &engine.Command{
		Name: "ft.spellcheck", Arity: -3, Flags: reads, Run: h.query(spreadQuery{spellPart, h.spellMerger}.alone),
		Syntax:  "index query [DISTANCE edits] [TERMS <INCLUDE | EXCLUDE> dictionary] [DIALECT dialect]",
		Summary: "Suggests words for the terms of a query that the index does not have.", Complexity: "O(N) a term for N words within reach",
	}
}

// A spelling is a request of FT.SPELLCHECK.
type spelling struct {
	edits              int
	included, excluded []string
	terms              []*tree.Node
}

// readSpelling passes over arguments that it does not know, as Redis does.
func readSpelling(r *request) (s spelling, err error) {
	for s.edits = 1; r.More(); {
		switch {
		case r.Take("DISTANCE"):
			var problem words.Problem
			if s.edits, problem = r.TryInt(1, maxSpellingEdits); problem == words.Missing {
				return s, engine.Error("DISTANCE arg is given but no DISTANCE comes after")
			} else if problem != "" {
				return s, engine.Errorf("bad distance given, distance must be a natural number between 1 to %d", maxSpellingEdits)
			}
		case !r.Take("TERMS"):
			if !r.commonOption() {
				r.Next()
			}
		case len(r.Rest) < 2:
			return s, engine.Error("TERM arg is given but no TERM params comes after")
		case len(s.included)+len(s.excluded) == maxSpelledTerms:
			return s, fault.Limit.Errorf("A spell check may have %d dictionaries", maxSpelledTerms)
		case r.Take("INCLUDE"):
			s.included = append(s.included, r.Text())
		case r.Take("EXCLUDE"):
			s.excluded = append(s.excluded, r.Text())
		default:
			return s, engine.Error("bad format, exclude/include operation was not given")
		}
	}
	r.parsing.Verbatim = true
	if err = r.parse(mem.String(r.call.Args[2])); err != nil {
		return s, err
	}
	if s.collect(r.root); len(s.terms) > maxSpelledTerms {
		return s, fault.Limit.Errorf("A spell check may have %d terms", maxSpelledTerms)
	}
	return s, nil
}

func (s *spelling) collect(n *tree.Node) {
	if n.Op == tree.Term && !n.Expanded {
		s.terms = append(s.terms, n)
	}
	for _, child := range n.Children {
		if n.Op != tree.Tags {
			s.collect(child)
		}
	}
}

// spellPart has the number of documents as its total. A row has the number of a term, a word near it, the documents with that word, and
// whether any has it in the term's fields. The word is null if the term itself is in the index.
func spellPart(r *request) (part pipeline.Part, err error) {
	s, err := readSpelling(r)
	if err != nil {
		return part, err
	}
	err = r.read(false, func(v *index.View) (err error) {
		part.Total = v.Len()
		for i := 0; i < len(s.terms) && err == nil && v.Check(); i++ {
			term := s.terms[i]
			add := func(word expression.Value, docs, inFields int) bool {
				row := []expression.Value{intValue(i), word, intValue(docs), intValue(inFields)}
				err = part.Rows.Append(row, r.call.Reserve)
				return err == nil
			}
			if v.WordDocs(term.Text) > 0 {
				add(expression.NullValue, 0, 0)
				continue
			}
			v.Similar(term.Text, s.edits, func(word string, docs int) bool {
				inFields := docs
				if term.Fields != schema.AllText {
					near := *term
					near.Text = word
					inFields = v.Match(&near).Count()
				}
				return add(expression.TextValue(word), docs, inFields)
			})
		}
		return err
	})
	return part, err
}

func intValue(n int) expression.Value { return expression.NumberValue(float64(n)) }

// A misspelling is a term and its suggestions, unless it is known.
type misspelling struct {
	term  string
	known bool
	near  map[string]nearWord
}

type nearWord struct {
	docs      float64
	suggested bool
}

// consult looks the terms up in the dictionaries.
func (d *dictionaries) consult(r *request, s spelling) (terms []misspelling, err error) {
	d.RLock()
	defer d.RUnlock()
	for _, name := range slices.Concat(s.included, s.excluded) {
		if d.sets[name] == nil {
			return nil, engine.Errorf("Dict does not exist: %s", engine.Quotable([]byte(name)))
		}
	}
	for _, term := range s.terms {
		r.call.TakeTurns()
		m := misspelling{term: strings.Clone(term.Text), near: map[string]nearWord{}}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(s.excluded))) {
			d.sets[name].Near([]byte(m.term), 0, func([]byte) { m.known = true })
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(s.included))) {
			d.sets[name].Near([]byte(m.term), s.edits, func(word []byte) {
				if err = cmp.Or(err, r.call.Reserve(spellingBytes+len(word))); err == nil {
					m.near[string(word)] = nearWord{suggested: true}
				}
			})
		}
		terms = append(terms, m)
	}
	return terms, err
}

func (h *handlers) spellMerger(r *request) (merger, error) {
	s, err := readSpelling(r)
	if err != nil {
		return nil, err
	}
	terms, err := h.dictionaries.consult(r, s)
	return func(m *merging, w *resp.Writer) error {
		documents, row := 0, make([]expression.Value, 4)
		for _, part := range m.parts {
			if err := m.Reserve(spellingBytes * part.Rows.Count); err != nil {
				return err
			}
			for documents += part.Total; part.Rows.Take(row) && uint(row[0].Number) < uint(len(terms)); {
				term, word := &terms[int(row[0].Number)], row[1].Text
				term.known = term.known || row[1].Kind == expression.Null
				term.near[word] = nearWord{term.near[word].docs + row[2].Number, term.near[word].suggested || row[3].Number > 0}
			}
		}
		replyMisspellings(w, slices.DeleteFunc(terms, func(m misspelling) bool { return m.known }), float64(max(documents, 1)))
		return nil
	}, err
}

func replyMisspellings(w *resp.Writer, terms []misspelling, documents float64) {
	if w.RESP3 {
		w.Map(1)
		label(w, "results").Map(len(terms))
	} else {
		w.Array(len(terms))
	}
	for _, m := range terms {
		maps.DeleteFunc(m.near, func(_ string, word nearWord) bool { return !word.suggested })
		if !w.RESP3 {
			w.Array(3)
			w.Status("TERM")
		}
		w.Field(m.term).Array(len(m.near))
		best := func(a, b string) int {
			return cmp.Or(cmp.Compare(m.near[b].docs, m.near[a].docs), strings.Compare(a, b))
		}
		for _, word := range slices.SortedFunc(maps.Keys(m.near), best) {
			if w.Map(1); w.RESP3 {
				w.Field(word).Float(m.near[word].docs / documents)
			} else {
				w.Float(m.near[word].docs / documents)
				w.String(word)
			}
		}
	}
}
