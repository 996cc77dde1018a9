package segment

import (
	"math"
	"slices"
)

// A Part is some documents of a segment, in ascending order.
type Part struct {
	*Segment
	Docs []uint16
}

type input struct {
	Part
	// renumbered has the new number of each of the segment's documents, or dropped.
	renumbered []uint16
}

const dropped = math.MaxUint16

// Merge returns a segment with the documents of some parts, in their order. It is for a Builder that has no documents.
func (b *Builder) Merge(parts []Part) *Segment {
	defer b.release()
	inputs, docs, whole := make([]input, len(parts)), 0, true
	for i, part := range parts {
		renumbered := make([]uint16, part.Segment.Docs)
		for doc := range renumbered {
			renumbered[doc] = dropped
		}
		for _, doc := range part.Docs {
			renumbered[doc] = uint16(docs)
			docs++
		}
		inputs[i], whole = input{part, renumbered}, whole && len(part.Docs) == len(renumbered)
	}
	s := newSegment(b.memory, docs, len(b.numbers), len(b.strings))
	for _, in := range inputs {
		for _, doc := range in.Docs {
			s.ids[in.renumbered[doc]], s.shards[in.renumbered[doc]] = in.ids[doc], in.shards[doc]
		}
	}
	column := &b.numbers[0]
	for i := range s.Numbers {
		column.reset()
		for j := range inputs {
			inputs[j].Numbers[i].copyTo(column, &inputs[j])
		}
		b.pause()
		b.fillNumbers(s, i, column)
	}
	for i := range s.Strings {
		column.reset()
		b.mergeStrings(s, i, inputs, column)
		b.pause()
	}
	before := s.Bytes
	b.mergeWords(s, inputs)
	b.mergeDerived(s, inputs, whole)
	s.TextBytes = s.Bytes - before
	return s
}

// mergeDictionaries returns the union of one dictionary of each input, and begins the Builder's with room for what is likely to stay.
func (b *Builder) mergeDictionaries(inputs []input, byPayload bool, of func(*Segment) *Dictionary) *union {
	dictionaries, keys, payloads := make([]*Dictionary, len(inputs)), 0, 0
	for i, in := range inputs {
		dictionaries[i] = of(in.Segment)
		keys += len(dictionaries[i].keys) * len(in.Docs) / len(in.renumbered)
		payloads += len(dictionaries[i].payloads) * len(in.Docs) / len(in.renumbered)
	}
	w := &b.dictionary
	w.reset()
	w.keys, w.payloads = slices.Grow(w.keys, keys+keys/8), slices.Grow(w.payloads, payloads+payloads/8)
	return newUnion(dictionaries, byPayload)
}

func (b *Builder) mergeStrings(s *Segment, column int, inputs []input, merged *cells) {
	// The codes of all inputs are made distinct by an offset. Their new ones are at first 1 for those that are used.
	offsets, codes := make([]int, len(inputs)), 0
	for i := range inputs {
		offsets[i], codes = codes, codes+inputs[i].Strings[column].Dictionary.Len
	}
	b.counts = zeroed(b.counts, codes+1)
	for i := range inputs {
		for _, added := range inputs[i].Strings[column].copyTo(merged, &inputs[i]) {
			for j, code := range added {
				if code != 0 {
					added[j] += uint64(offsets[i])
					b.counts[added[j]] = 1
				}
			}
		}
	}
	u := b.mergeDictionaries(inputs, true, func(s *Segment) *Dictionary { return &s.Strings[column].Dictionary })
	for c, n := u.next(), 0; c != nil; c, n = u.next(), n+1 {
		var used uint32
		for _, i := range u.here {
			code := &b.counts[offsets[i]+u.cursors[i].Ordinal+1]
			used, *code = used|*code, uint32(b.dictionary.Len+1)
		}
		if used != 0 {
			b.dictionary.addWith(c.Key, c.Payload)
		}
		if n%pauseEntries == 0 {
			b.pause()
		}
	}
	translate(merged.both(), b.counts)
	b.fillStrings(s, column, merged)
}

func (b *Builder) mergeWords(s *Segment, inputs []input) {
	var block Block
	u := b.mergeDictionaries(inputs, false, func(s *Segment) *Dictionary { return &s.Words })
	for c, n := u.next(), 0; c != nil; c, n = u.next(), n+1 {
		for _, i := range u.here {
			for payload := u.cursors[i].Payload; payload != nil; {
				var list List
				list, payload = NextList(payload)
				b.copyList(&list, inputs[i].renumbered, &block)
			}
		}
		if len(b.word.lists) > 0 {
			b.dictionary.payloads = b.word.flush(b.dictionary.payloads, s)
			b.dictionary.add(c.Key)
		}
		if n%pauseEntries == 0 {
			b.pause()
		}
	}
	s.Words = b.dictionary.finish(s)
}

func (b *Builder) copyList(list *List, renumbered []uint16, block *Block) {
	var p *postings
	for i := range list.Blocks() {
		block.Read(list, i)
		var at uint32
		for j, count := range block.Counts() {
			if doc := renumbered[block.Docs[j]]; doc != dropped {
				if p == nil {
					p = b.word.listOf(list.Place)
				}
				p.docs, p.counts, p.positions = append(p.docs, doc), append(p.counts, count), withRoom(p.positions, int(count))
				for k := range count {
					p.positions = append(p.positions, block.Position(at+k))
				}
			}
			at += count
		}
	}
	if list.Len > BlockLen {
		b.pause()
	}
}

// mergeDerived leaves out the entries of words that are gone, which cannot be if the inputs are whole.
func (b *Builder) mergeDerived(s *Segment, inputs []input, whole bool) {
	var words Cursor
	var word []byte
	u := b.mergeDictionaries(inputs, true, func(s *Segment) *Dictionary { return &s.Derived })
	for c, n := u.next(), 0; c != nil; c, n = u.next(), n+1 {
		if word, _ = c.Origin(word[:0]); whole || words.Find(&s.Words, word) {
			b.dictionary.addWith(c.Key, c.Payload)
		}
		if n%pauseEntries == 0 {
			b.pause()
		}
	}
	s.Derived = b.dictionary.finish(s)
}
