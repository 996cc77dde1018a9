package index

import (
	"bytes"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// A term is a word, a stem, a sound, a group of synonyms or a tag, as it is found in each part.
type term struct {
	termKey
	tag *field // nil unless it is one
	// spans say, for each part, which of the lists are its own, or for a tag which entries of the dictionary.
	spans []span
	lists []list
	// estimate is at least the number of its documents. It is zero if it matches none that is live.
	estimate int
	// docs is the number of live documents that have it in any field, or zero if that is not known yet.
	docs int
}

type termKey struct {
	text    string
	column  int // of a tag, or else noColumn
	derived bool
}

type span struct{ from, to int32 }

// A list is postings of a term. Those in fields that were not asked for do not match, but add to the score as on Redis.
type list struct {
	segment.List
	weight  uint32
	matches bool
}

func (v *View) newTerm(text string, tag *field) *term {
	t := &v.plannedTerms.take(1)[0]
	t.text, t.column, t.tag, t.spans = text, noColumn, tag, v.plannedSpans.take(len(v.parts))
	if tag != nil {
		t.column = tag.strings
	}
	v.Reserve(mem.SizeOf[term]() + len(text) + len(v.parts)*(mem.SizeOf[span]()+2*mem.SizeOf[list]()))
	return t
}

func (t *term) listsIn(part int) []list { return t.lists[t.spans[part].from:t.spans[part].to] }

// addLists adds those in a word's payload that weigh something. The parts must come in order.
func (v *View) addLists(t *term, part int, payload []byte, fields schema.TextMask, weigh func(segment.Place) uint32) {
	if t.spans[part].to == 0 {
		t.spans[part] = span{int32(len(t.lists)), int32(len(t.lists))}
	}
	for payload != nil {
		var l list
		l.List, payload = segment.NextList(payload)
		if l.weight, l.matches = weigh(l.Place), fields.Has(l.Place.Field()); l.weight == 0 {
			continue
		}
		if t.lists == nil {
			t.lists = v.plannedLists.take(2 * (len(v.parts) - part))[:0]
		}
		t.lists = append(t.lists, l)
		t.spans[part].to++
		if l.matches && (t.estimate > 0 || v.anyLive(v.parts[part], &l.List)) {
			t.estimate += l.Len
		}
	}
}

func (v *View) weightOf(place segment.Place) uint32 { return v.format.Text[place.Field()].Weight }

func (v *View) anyLive(p *part, l *segment.List) bool {
	if l.Len > p.Docs-p.live.Len {
		return true
	}
	for i := range l.Blocks() {
		v.block.Read(l, i)
		if slices.ContainsFunc(v.block.Docs, p.live.Has) {
			return true
		}
	}
	return false
}

func (v *View) findWord(word string, fields schema.TextMask) *term {
	t := v.newTerm(word, nil)
	for i, p := range v.parts {
		if v.cursor.Find(&p.Words, mem.StringBytes(word)) {
			v.addLists(t, i, v.cursor.Payload, fields, v.weightOf)
		}
	}
	return t
}

// findDerived takes a term that begins with a mark.
func (v *View) findDerived(text string, fields schema.TextMask) *term {
	t, key := v.newTerm(text, nil), mem.StringBytes(text)
	if t.derived = true; text[0] == analysis.SynonymMark {
		return v.findSynonyms(t, fields)
	}
	for i, p := range v.parts {
		for more := v.origins.Find(&p.Derived, key); more; more = v.origins.Next() && bytes.Equal(v.origins.Key, key) {
			var language analysis.Language
			if v.text, language = v.origins.Origin(v.text[:0]); !v.cursor.Find(&p.Words, v.text) {
				continue
			}
			v.addLists(t, i, v.cursor.Payload, fields, func(place segment.Place) uint32 { return v.format.WeightIn(place, key, language) })
			v.Reserve(mem.SizeOf[list]())
		}
	}
	return t
}

func (v *View) findSynonyms(t *term, fields schema.TextMask) *term {
	words := v.Definition.Synonyms.Members(t.text)
	for i := 0; i < len(v.parts) && v.Check(); i++ {
		for _, word := range words {
			if v.cursor.Find(&v.parts[i].Words, mem.StringBytes(word)) && v.Reserve(mem.SizeOf[list]()) {
				v.addLists(t, i, v.cursor.Payload, fields, v.weightOf)
			}
		}
	}
	return t
}

func (v *View) findTag(f *field, tag string) *term {
	t, key := v.newTerm(tag, f), mem.StringBytes(tag)
	for i := 0; i < len(v.parts) && (tag != "" || f.IndexEmpty); i++ {
		column := &v.parts[i].Strings[f.strings]
		for more := v.cursor.Find(&column.Dictionary, key); more; {
			v.addEntry(t, i, v.cursor.Ordinal)
			more = column.Spellings > 1 && v.cursor.Next() && bytes.Equal(v.cursor.Key, key)
		}
	}
	return t
}

// addEntry adds the next spelling of a tag in a part.
func (v *View) addEntry(t *term, part, ordinal int) {
	p := v.parts[part]
	if t.spans[part].to == 0 {
		t.spans[part].from = int32(ordinal)
	}
	t.spans[part].to = int32(ordinal + 1)
	docs := p.Strings[t.column].DocsOf(ordinal)
	if t.estimate > 0 || docs.Len > p.Docs-p.live.Len || !docs.Each(0, func(low int64) bool { return !p.live.Has(uint16(low)) }) {
		t.estimate += docs.Len
	}
}

// eachBlock decodes a list. It may leave out the blocks that have none of the wanted documents, unless that is nil.
func (v *View) eachBlock(l *segment.List, wanted []uint16, visit func(*segment.Block)) {
	const sparse = 4 // wanted documents for each block
	blocks := l.Blocks()
	skips := blocks > 1 && wanted != nil && len(wanted) < sparse*blocks
	for i := 0; i < blocks && (!skips || len(wanted) > 0); i++ {
		if skips {
			last := l.Last(i)
			if wanted[0] > last {
				continue
			}
			for len(wanted) > 0 && wanted[0] <= last {
				wanted = wanted[1:]
			}
		}
		v.block.Read(l, i)
		visit(&v.block)
	}
}

// collect adds the documents of a part that match a term, or at least those that are wanted.
func (v *View) collect(t *term, part int, wanted []uint16, into *collector) {
	p := v.parts[part]
	if t.tag != nil {
		for ordinal := t.spans[part].from; ordinal < t.spans[part].to; ordinal++ {
			v.addUnexpired(p, t.tag, p.Strings[t.column].DocsOf(int(ordinal)), into)
		}
		return
	}
	for i, lists := 0, t.listsIn(part); i < len(lists); i++ {
		if l := &lists[i]; l.matches {
			f := v.textFields[l.Place.Field()]
			v.eachBlock(&l.List, wanted, func(b *segment.Block) { v.addUnexpired(p, f, roaring.View{Len: len(b.Docs), Lows: b.Docs}, into) })
		}
	}
}

func (v *View) addUnexpired(p *part, f *field, docs roaring.View, into *collector) {
	if p.Numbers[f.deadlines].MaxCode > 0 {
		docs = v.unexpired(p, f, docs, v.push())
		defer v.pop()
	}
	into.addSet(docs)
}

// docsWith returns how many live documents have a term.
func (v *View) docsWith(t *term) int {
	for i, known := 0, t.docs > 0; i < len(v.parts) && !known; i++ {
		t.docs += v.docsIn(t, i)
	}
	return t.docs
}

func (v *View) docsIn(t *term, part int) int {
	const worthKeeping = 64
	p, s, postings := v.parts[part], t.spans[part], 0
	for i := int(s.from); i < int(s.to); i++ {
		if t.tag != nil {
			postings += p.Strings[t.column].DocsOf(i).Len
		} else {
			postings += t.lists[i].Len
		}
	}
	if postings == 0 || s.to-s.from == 1 && p.live.Len == p.Docs {
		return postings
	}
	if postings < worthKeeping || t.derived && t.text[0] == analysis.SynonymMark {
		return v.countLive(t, part)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	docs, known := p.termDocs[t.termKey]
	if !known {
		const maxKept = 1 << 12
		if p.termDocs == nil || len(p.termDocs) == maxKept {
			p.termDocs = map[termKey]int{}
		}
		docs = v.countLive(t, part)
		p.termDocs[termKey{strings.Clone(t.text), t.column, t.derived}] = docs
	}
	return docs
}

func (v *View) countLive(t *term, part int) int {
	p, room := v.parts[part], v.push()
	defer v.pop()
	room.collector.reset()
	for i := int(t.spans[part].from); i < int(t.spans[part].to); i++ {
		if t.tag != nil {
			room.collector.addSet(p.Strings[t.column].DocsOf(i))
		} else {
			v.eachBlock(&t.lists[i].List, nil, func(b *segment.Block) { room.collector.add(b.Docs) })
		}
	}
	docs := room.collector.result()
	if p.live.Len == p.Docs {
		return docs.Len
	}
	return room.sieve.Sift(docs, p.live, true).Len
}
