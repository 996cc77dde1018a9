package lz

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
)

// Train returns a Model with the content, and codes for texts like the samples, which the content should not have been taken from.
// It calls goOn after each sample and each step of about that size, and returns nil once that has returned false.
func Train(content []byte, samples [][]byte, goOn func() bool) *Model {
	const passes = 3 // Codes are fitted to matches, and those are chosen by their codes.
	e, f := NewEncoder(Untrained(content)), fitter{goOn: goOn, pairs: make([]int32, 1<<16)}
	for range passes {
		f.texts = nil
		for i := 0; i < len(samples) && f.step(); i++ {
			e.parse(samples[i])
			f.texts = append(f.texts, parsed{slices.Clone(e.literals), slices.Clone(e.sequences)})
		}
		if e.model = f.fit(content); f.stopped {
			return nil
		}
	}
	return e.model
}

// A fitter makes codes for parsed texts.
type fitter struct {
	goOn    func() bool
	stopped bool
	texts   []parsed
	pairs   []int32 // counts of two bytes
}

func (f *fitter) step() bool {
	f.stopped = f.stopped || !f.goOn()
	return !f.stopped
}

// each visits the texts for as long as it may go on.
func (f *fitter) each(visit func(parsed)) {
	for i := 0; i < len(f.texts) && f.step(); i++ {
		visit(f.texts[i])
	}
}

func (f *fitter) fit(content []byte) *Model {
	m := newModel(content)
	f.fitLiterals(m)
	f.fitSequences(&m.lengths, &m.lengthTable, sequence.lengthsItem)
	f.fitSequences(&m.sources, &m.sourceTable, sequence.sourceItem)
	return m
}

func (f *fitter) fitLiterals(m *Model) {
	clear(f.pairs)
	bytes := 0
	f.each(func(p parsed) {
		for i := 1; i < len(p.literals); i++ {
			f.pairs[binary.LittleEndian.Uint16(p.literals[i-1:])]++
		}
		bytes += len(p.literals)
	})
	c := &m.literals
	f.addFrequent(c, bytes, func(yield func(meaning, int) bool) {
		for pair, count := range f.pairs {
			if !yield(pairOf(byte(pair), byte(pair>>8)), int(count)) {
				return
			}
		}
	})
	counts := make([]int, len(c.symbols))
	var numbers []uint16
	f.each(func(p parsed) {
		numbers = c.spell(numbers[:0], p.literals)
		for _, number := range numbers {
			counts[number]++
		}
	})
	c.assign(counts, &m.literalTable)
	bits := 0
	for i, count := range counts {
		bits += count * int(c.symbols[i].codeBits)
	}
	m.literalCost = costPerBit * (bits + 8) / (bytes + 1)
}

func (f *fitter) fitSequences(c *code, t *table, itemOf func(sequence) item) {
	exact, total := map[meaning]int{}, 0
	f.each(func(p parsed) {
		for _, s := range p.sequences {
			exact[itemOf(s).exact]++
		}
		total += len(p.sequences)
	})
	delete(exact, 0)
	f.addFrequent(c, total, maps.All(exact))
	counts := make([]int, len(c.symbols))
	f.each(func(p parsed) {
		for _, s := range p.sequences {
			number, _ := c.find(itemOf(s))
			counts[number]++
		}
	})
	c.assign(counts, t)
}

// addFrequent gives symbols to the meanings that occur often enough to earn an entry of the table.
func (f *fitter) addFrequent(c *code, total int, counts iter.Seq2[meaning, int]) {
	const leastCount, mostSymbols = 4, tableEntries / 2
	type counted struct {
		meaning meaning
		count   int
	}
	var frequent []counted
	for m, count := range counts {
		if count >= leastCount && count*tableEntries >= total {
			frequent = append(frequent, counted{m, count})
		}
	}
	f.step()
	slices.SortFunc(frequent, func(a, b counted) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.meaning, b.meaning))
	})
	for i := 0; i < len(frequent) && len(c.symbols) < mostSymbols; i++ {
		c.add(frequent[i].meaning)
	}
}
