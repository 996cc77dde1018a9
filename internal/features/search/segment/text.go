package segment

import (
	"bytes"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/radix"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

// Stems and sounds have no postings, which would be half as many again. Derived lists the words
// that have each, and a query adds up theirs. So a word is stemmed once for each segment, not each time that it comes.

// A TextFormat says how a TEXT field is kept.
type TextFormat struct {
	// Weight is what a word counts for each time that it comes, and StemWeight what its stem does.
	Weight, StemWeight uint32
	Stemmed, Phonetic  bool
	IndexEmpty         bool
}

// WeightIn returns what a word in a Place counts for a term of Derived that has it as an Origin in a language. That may be nothing.
func (f *Format) WeightIn(place Place, term []byte, language analysis.Language) uint32 {
	switch field := &f.Text[place.Field()]; {
	case term[0] == analysis.StemMark && field.Stemmed && place.Language() == language:
		return field.StemWeight
	case term[0] == analysis.SoundMark && field.Phonetic:
		return field.Weight
	}
	return 0
}

// Origin appends the word of the entry at a Cursor in Derived. The payload is
//
//	language | bytes shared with the term | the others
func (c *Cursor) Origin(dst []byte) (word []byte, language analysis.Language) {
	return append(append(dst, c.Key[1:][:c.Payload[1]]...), c.Payload[2:]...), analysis.Language(c.Payload[0])
}

// valueGap keeps phrases from running from one value of a field into the next.
const valueGap = 99

// An occurrence is one time that a word comes.
type occurrence struct {
	doc      uint16
	place    Place
	position uint32
}

type textCells struct {
	words interner
	// occurrences are in the order of the text, and numbers has the word of each.
	occurrences []occurrence
	numbers     []uint32
	// The occurrences of word i are sorted[ends[i]:ends[i+1]].
	sorted []occurrence
	ends   []uint32
	// origins has the word of each derived entry.
	origins []uint32
	// lengths, maxFreqs and freqs have an item for each document.
	lengths, maxFreqs, freqs []float64

	position  int
	lastField int
	tokenizer analysis.Tokenizer
	stemmer   analysis.Stemmer
	sound     []byte
}

func (t *textCells) reset() {
	t.words.reset()
	t.occurrences, t.numbers, t.origins, t.lengths = t.occurrences[:0], t.numbers[:0], t.origins[:0], t.lengths[:0]
}

func (t *textCells) begin() { t.position, t.lastField, t.lengths = 0, -1, append(t.lengths, 0) }

// AddText gives the document a value of a TEXT field. Positions go on from the one before.
func (b *Builder) AddText(place Place, text []byte) {
	const pauseWords = 1 << 10
	t, field := &b.text, &b.format.Text[place.Field()]
	if t.lastField == place.Field() {
		t.position += valueGap
	}
	t.lastField = place.Field()
	before, mostWords := len(t.numbers), len(text)/2+1
	t.occurrences, t.numbers = withRoom(t.occurrences, mostWords), withRoom(t.numbers, mostWords)
	if len(text) == 0 && field.IndexEmpty {
		b.addWord(place, nil)
	} else if len(text) == 0 {
		t.position++
	}
	for t.tokenizer.Reset(text, b.format.StopWords); t.tokenizer.Next(); {
		b.addWord(place, t.tokenizer.Term)
		if len(t.numbers)%pauseWords == 0 {
			b.pause()
		}
	}
	t.lengths[len(t.lengths)-1] += float64(len(t.numbers)-before) * float64(field.Weight)
}

func (b *Builder) addWord(place Place, word []byte) {
	t := &b.text
	t.position++
	o := occurrence{doc: uint16(len(b.keys) - 1), place: place}
	if !b.format.NoPositions {
		o.position = uint32(min(t.position, MaxPosition))
	}
	t.occurrences, t.numbers = append(t.occurrences, o), append(t.numbers, uint32(t.words.numberOf(word)))
}

// sortByWord is a counting sort.
func (t *textCells) sortByWord(pause func()) {
	const pauseOccurrences = 1 << 14
	t.ends = zeroed(t.ends, len(t.words.ends)+2)
	for _, word := range t.numbers {
		t.ends[word+2]++
	}
	for i := 2; i < len(t.ends); i++ {
		t.ends[i] += t.ends[i-1]
	}
	t.sorted = slices.Grow(t.sorted[:0], len(t.numbers))[:len(t.numbers)]
	for i, word := range t.numbers {
		t.sorted[t.ends[word+1]] = t.occurrences[i]
		t.ends[word+1]++
		if i%pauseOccurrences == 0 {
			pause()
		}
	}
}

func (t *textCells) occurrencesOf(word uint32) []occurrence {
	return t.sorted[t.ends[word]:t.ends[word+1]]
}

func (b *Builder) finishText(s *Segment) {
	t, before := &b.text, s.Bytes
	if len(t.numbers) == 0 {
		return
	}
	t.sortByWord(b.pause)
	t.maxFreqs, t.freqs = zeroed(t.maxFreqs, s.Docs), zeroed(t.freqs, s.Docs)
	b.dictionary.reset()
	b.entries.reset()
	b.payloads.reset()
	for i, item := range b.sorter.sort(&t.words.texts, nil) {
		word := uint32(item.Value)
		b.collect(t.occurrencesOf(word))
		b.derive(word)
		b.dictionary.payloads = b.word.flush(b.dictionary.payloads, s)
		b.dictionary.add(t.words.at(int(word)))
		if i%pauseEntries == 0 {
			b.pause()
		}
	}
	s.Words = b.dictionary.finish(s)
	b.finishDerived(s)
	s.TextBytes = s.Bytes - before
	for doc, length := range t.lengths {
		b.numbers[LengthColumn].add(doc, Ordered(min(length, math.MaxUint32)))
		b.numbers[MaxFreqColumn].add(doc, Ordered(min(t.maxFreqs[doc], math.MaxUint32)))
	}
}

// collect makes the postings of a word.
func (b *Builder) collect(occurrences []occurrence) {
	var p *postings
	var doc uint16
	var freq, weight float64
	for _, o := range occurrences {
		if p == nil || p.place != o.place {
			p, weight = b.word.listOf(o.place), float64(b.format.Text[o.place.Field()].Weight)
		}
		if n := len(p.docs); n > 0 && p.docs[n-1] == o.doc {
			p.counts[n-1]++
		} else {
			p.docs, p.counts = append(p.docs, o.doc), append(p.counts, 1)
		}
		p.positions = append(withRoom(p.positions, 1), o.position)
		if o.doc != doc {
			doc, freq = o.doc, 0
		}
		if freq += weight; freq > b.text.maxFreqs[doc] {
			b.text.maxFreqs[doc] = freq
		}
	}
}

// derive notes the stems and the sound of the word whose postings have just been collected.
func (b *Builder) derive(number uint32) {
	t, word := &b.text, b.text.words.at(int(number))
	stemmedIn, sounded := -1, false
	for i := range b.word.lists {
		place := b.word.lists[i].place
		field, language := &b.format.Text[place.Field()], place.Language()
		if field.Stemmed && len(word) >= analysis.MinStemBytes && int(language) != stemmedIn {
			stemmedIn = int(language)
			b.addDerived(t.stemmer.Term(language, word), language, number)
		}
		if field.Phonetic && len(word) >= analysis.MinSoundBytes && !sounded {
			t.sound, sounded = analysis.AppendSound(t.sound[:0], word), true
			b.addDerived(t.sound, 0, number)
		}
	}
}

func (b *Builder) addDerived(term []byte, language analysis.Language, number uint32) {
	if len(term) == 0 {
		return
	}
	word := b.text.words.at(int(number))
	shared := min(sharedBytes(term[1:], word), math.MaxUint8)
	b.entries.add(term)
	b.payloads.bytes = append(b.payloads.bytes, byte(language), byte(shared))
	b.payloads.add(word[shared:])
	b.text.origins = append(b.text.origins, number)
}

func (b *Builder) finishDerived(s *Segment) {
	b.dictionary.reset()
	items, first := b.sorter.sort(&b.entries, &b.payloads), 0
	for i, item := range items {
		term := b.entries.at(int(item.Value))
		b.dictionary.addWith(term, b.payloads.at(int(item.Value)))
		if i+1 == len(items) || !bytes.Equal(term, b.entries.at(int(items[i+1].Value))) {
			b.weighDerived(term, items[first:i+1])
			first = i + 1
		}
		if i%pauseEntries == 0 {
			b.pause()
		}
	}
	s.Derived = b.dictionary.finish(s)
}

// weighDerived lets a term be a document's commonest. With one word it cannot be commoner than that.
func (b *Builder) weighDerived(term []byte, entries []radix.Item) {
	if len(entries) == 1 {
		return
	}
	t := &b.text
	for _, e := range entries {
		language := analysis.Language(b.payloads.at(int(e.Value))[0])
		for _, o := range t.occurrencesOf(t.origins[e.Value]) {
			t.freqs[o.doc] += float64(b.format.WeightIn(o.place, term, language))
		}
	}
	for _, e := range entries {
		for _, o := range t.occurrencesOf(t.origins[e.Value]) {
			if t.freqs[o.doc] > t.maxFreqs[o.doc] {
				t.maxFreqs[o.doc] = t.freqs[o.doc]
			}
			t.freqs[o.doc] = 0
		}
	}
}
