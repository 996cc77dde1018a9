package index

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

const (
	defaultMaxExpansions = 200
	// maxExpandedTerms bounds all the patterns of a query together, unless one alone may stand for more.
	maxExpandedTerms = 250_000
)

// A pattern stands for keys of a dictionary.
type pattern struct {
	// All of them begin with the prefix.
	prefix []byte
	// test, unless it is nil, picks among those. If hopeless is not zero, no key matches that begins with so many of this one's bytes.
	test func(key []byte) (matches bool, hopeless int)
}

func patternOf(n *tree.Node) pattern {
	text := mem.StringBytes(n.Text)
	switch n.Op {
	case tree.Suffix:
		return pattern{test: func(key []byte) (bool, int) { return bytes.HasSuffix(key, text), 0 }}
	case tree.Infix:
		return pattern{test: func(key []byte) (bool, int) { return bytes.Contains(key, text), 0 }}
	case tree.Wildcard:
		w := newWildcard(text)
		return pattern{w.prefix, w.test}
	case tree.Fuzzy:
		return pattern{test: newSpeller(n.Text, n.Distance).test}
	}
	return pattern{prefix: text}
}

// scan moves the cursor to each key that matches, until visit reports false.
func (v *View) scan(d *segment.Dictionary, p pattern, visit func(*segment.Cursor) bool) {
	const checkWork = 1 << 13
	c, work := &v.cursor, 0
	for more := c.Seek(d, p.prefix); more && bytes.HasPrefix(c.Key, p.prefix); {
		matches, hopeless := true, 0
		if p.test != nil {
			matches, hopeless = p.test(c.Key)
		}
		if matches && !visit(c) {
			return
		}
		if work += 16 + len(c.Key); work >= checkWork {
			if work = 0; !v.Check() {
				return
			}
		}
		if hopeless > 0 {
			more = v.skipPast(d, c.Key[:hopeless])
		} else {
			more = c.Next()
		}
	}
}

// skipPast moves the cursor past the keys that have a prefix.
func (v *View) skipPast(d *segment.Dictionary, prefix []byte) (more bool) {
	v.text = append(v.text[:0], prefix...)
	if !v.cursor.IsFarFromEndOf(v.text) {
		for more = true; more && bytes.HasPrefix(v.cursor.Key, v.text); {
			more = v.cursor.Next()
		}
		return more
	}
	for len(v.text) > 0 && v.text[len(v.text)-1] == math.MaxUint8 {
		v.text = v.text[:len(v.text)-1]
	}
	if len(v.text) == 0 {
		return false
	}
	v.text[len(v.text)-1]++
	return v.cursor.Seek(d, v.text)
}

// foundTermBytes is a term's share of the map and the lists that grow during an expansion.
const foundTermBytes = 192

// expand returns words or tags that match a pattern and are in live documents, in no order.
// It may stop once it has the first limit of them and another.
func (v *View) expand(p pattern, tag *field, fields schema.TextMask, limit int) (terms []*term) {
	found := map[string]*term{}
	for i := 0; i < len(v.parts) && v.Check(); i++ {
		d, counted := &v.parts[i].Words, 0
		if tag != nil {
			d = &v.parts[i].Strings[tag.strings].Dictionary
		}
		v.scan(d, p, func(c *segment.Cursor) bool {
			t := found[string(c.Key)]
			if t == nil {
				t = v.newTerm(string(c.Key), tag)
				v.Reserve(foundTermBytes)
				found[t.text] = t
			}
			isNew := t.spans[i].to == 0
			if tag == nil {
				v.addLists(t, i, c.Payload, fields, v.weightOf)
			} else if len(c.Key) > 0 || tag.IndexEmpty {
				v.addEntry(t, i, c.Ordinal)
			}
			if isNew && t.estimate > 0 {
				counted++
			}
			return counted <= limit && v.err == nil
		})
	}
	for _, t := range found {
		if t.estimate > 0 {
			terms = append(terms, t)
		}
	}
	return terms
}

// expandDerived is expand for stems and sounds. Redis lets patterns match those too, with their marks.
func (v *View) expandDerived(p pattern, fields schema.TextMask, limit int) (terms []*term) {
	var texts []string
	for i := 0; i < len(v.parts) && v.Check(); i++ {
		first := len(texts)
		v.scan(&v.parts[i].Derived, p, func(c *segment.Cursor) bool {
			if len(texts) == first || texts[len(texts)-1] != string(c.Key) {
				texts = append(texts, string(c.Key))
			}
			// Some may be in no document of the fields.
			return (len(texts)-first)/4 <= limit && v.Reserve(len(c.Key)+mem.SizeOf[string]())
		})
	}
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		if len(terms) > limit || !v.Check() {
			break
		}
		if t := v.findDerived(text, fields); t.estimate > 0 {
			terms = append(terms, t)
		}
	}
	return terms
}

func byText(a, b *term) int { return cmp.Compare(a.text, b.text) }

// Similar yields, in order, the words within an edit distance of one, and how many documents have each.
func (v *View) Similar(word string, distance int, yield func(word string, docs int) bool) {
	terms := v.expand(pattern{test: newSpeller(word, distance).test}, nil, schema.AllText, math.MaxInt)
	slices.SortFunc(terms, byText)
	for _, t := range terms {
		if !v.Check() || !yield(t.text, v.docsWith(t)) {
			return
		}
	}
}

// WordDocs returns how many documents have a word.
func (v *View) WordDocs(word string) int { return v.docsWith(v.findWord(word, schema.AllText)) }
