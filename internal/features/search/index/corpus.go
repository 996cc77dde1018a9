package index

import "strconv"

// A Corpus is what scores depend on beyond the document. The sum of those of several servers lets each score as one with all documents would.
type Corpus struct {
	Docs   int
	Length float64
	// Terms has the number of documents with each term of a query, under a name that is the same on every server.
	Terms map[string]int
}

// Corpus returns that of the view's own documents, for the query.
func (m *Matcher) Corpus() *Corpus {
	const entryBytes = 96
	v := m.view
	corpus := &Corpus{Docs: v.snapshot.docs, Length: v.length, Terms: map[string]int{}}
	var visit func(*condition)
	visit = func(c *condition) {
		if c.term != nil && v.Check() && v.Reserve(entryBytes+len(c.term.text)) {
			corpus.Terms[c.term.name()] = v.docsWith(c.term)
		}
		for _, child := range c.children {
			visit(child)
		}
	}
	visit(m.root)
	return corpus
}

func (k termKey) name() string {
	return strconv.Itoa(k.column) + strconv.FormatBool(k.derived) + k.text
}

func (v *View) averageLength() float64 {
	if c := v.options.Corpus; c != nil && c.Length > 0 {
		return c.Length / float64(c.Docs)
	}
	return v.length / float64(v.snapshot.docs)
}

// frequency returns how many documents there are, and how many of them have a term.
func (v *View) frequency(t *term) (all, with float64) {
	if c := v.options.Corpus; c != nil && c.Docs > 0 {
		return float64(c.Docs), float64(max(c.Terms[t.name()], 1)) // The term may have been written since.
	}
	return float64(v.snapshot.docs), float64(v.docsWith(t))
}
