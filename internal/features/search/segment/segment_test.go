package segment

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

var testFormat = &Format{
	Numbers: []NumbersFormat{FixedColumns: {Searchable: true}},
	Strings: []StringsFormat{{AppendKey: analysis.AppendFolded, Searchable: true}},
	Text:    []TextFormat{{Weight: 1, StemWeight: 1, Stemmed: true}, {Weight: 1}},
}

type document struct {
	id      uint32
	numbers []float64
	tags    []string
	fields  [2][]string
}

func randomDocuments(random *rand.Rand, n int) (docs []document) {
	scale := []float64{1, 100, 7, 1e-300}[random.IntN(4)]
	for range n {
		d := document{id: random.Uint32()}
		skewed := func() int { return random.IntN(1 + random.IntN(1+random.IntN(1<<random.IntN(18)))) }
		for range random.IntN(3) {
			d.numbers = append(d.numbers, float64(skewed()-5)/scale)
			d.tags = append(d.tags, fmt.Sprint([]string{"a long shared start ", "T", "t"}[random.IntN(3)], skewed()))
		}
		for range random.IntN(5) {
			field := random.IntN(2)
			d.fields[field] = append(d.fields[field], fmt.Sprint("w", skewed(), []string{"walk", "walks", "walking"}[random.IntN(3)]))
		}
		docs = append(docs, d)
	}
	return docs
}

func build(memory *Memory, docs []document) *Segment {
	b := NewBuilder(testFormat, memory, func() {})
	for _, d := range docs {
		b.Begin(Key{ID: d.id})
		for i := range d.numbers {
			b.AddNumber(FixedColumns, d.numbers[i])
			b.AddString(0, []byte(d.tags[i]))
		}
		for field, words := range d.fields {
			if len(words) > 0 {
				b.AddText(PlaceOf(field, analysis.English), []byte(strings.Join(words, " ")))
			}
		}
	}
	return b.Finish()
}

// read puts the documents together again, from columns and postings.
func read(t *testing.T, s *Segment) []document {
	docs, c := make([]document, s.Docs), new(Cursor)
	numbers, tags := &s.Numbers[FixedColumns], &s.Strings[0]
	add := func(doc uint16, number, tag uint64) {
		c.MoveTo(&tags.Dictionary, int(tag-1))
		docs[doc].numbers, docs[doc].tags = append(docs[doc].numbers, numbers.Decode(number)), append(docs[doc].tags, string(c.Written()))
		if first, last := numbers.Codes(numbers.Decode(number), numbers.Decode(number)); first != number || last != number || !tags.DocsOf(int(tag-1)).Has(doc) {
			t.Fatalf("document %d is not found by its values", doc)
		}
	}
	for doc := range uint16(s.Docs) {
		if docs[doc].id = s.Key(doc).ID; numbers.First(doc) != 0 {
			add(doc, numbers.First(doc), tags.First(doc))
		}
	}
	for i, doc := range numbers.RestDocs {
		add(doc, numbers.Rest(i), tags.Rest(i))
	}
	byPosition := make([][4]struct {
		word  string
		field int
	}, s.Docs)
	var block Block
	for c.Start(&s.Words); c.Next(); {
		if other := new(Cursor); !other.Find(&s.Words, c.Key) || other.Ordinal != c.Ordinal {
			t.Fatalf("%s is not found", c.Key)
		}
		for payload := c.Payload; payload != nil; {
			var list List
			list, payload = NextList(payload)
			for i := range list.Blocks() {
				block.Read(&list, i)
				at := uint32(0)
				for j, count := range block.Counts() {
					for end := at + count; at < end; at++ {
						p := &byPosition[block.Docs[j]][block.Position(at)-1]
						p.word, p.field = string(c.Key), list.Place.Field()
					}
				}
			}
		}
	}
	for doc := range docs {
		for _, p := range byPosition[doc] {
			if p.word != "" {
				docs[doc].fields[p.field] = append(docs[doc].fields[p.field], p.word)
			}
		}
	}
	return docs
}

func TestMergedSegmentsHoldTheirDocuments(t *testing.T) {
	pool, err := mem.NewPool()
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	random, memory := rand.New(rand.NewPCG(1, 2)), NewMemory(pool)
	for _, size := range []int{1, 2, 3, 10, 100, 129, 300, 3000, MaxDocs / 3} {
		var parts []Part
		var want []document
		for range 3 {
			docs, keptShare := randomDocuments(random, size), math.Min(2*random.Float64(), 1)
			part := Part{Segment: build(memory, docs)}
			for i, d := range docs {
				if i == 0 || random.Float64() < keptShare {
					part.Docs, want = append(part.Docs, uint16(i)), append(want, d)
				}
			}
			parts = append(parts, part)
		}
		merged, fresh := NewBuilder(testFormat, memory, func() {}).Merge(parts), build(memory, want)
		if got := read(t, merged); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("parts of %d documents have become\n%.500s\nwant\n%.500s", size, fmt.Sprint(got), fmt.Sprint(want))
		}
		if got, want := originsIn(merged), originsIn(fresh); !isSubset(want, got) || merged.Words.Len != fresh.Words.Len {
			t.Fatalf("parts of %d documents have other words than a fresh segment", size)
		}
		for _, part := range append(parts, Part{Segment: merged}, Part{Segment: fresh}) {
			part.Free()
		}
	}
	if memory.Close(); pool.Used() != 0 {
		t.Errorf("%d bytes are left", pool.Used())
	}
}

func originsIn(s *Segment) map[string]bool {
	origins, c := map[string]bool{}, new(Cursor)
	for c.Start(&s.Derived); c.Next(); {
		word, _ := c.Origin(nil)
		origins[string(c.Key)+" "+string(word)] = true
	}
	return origins
}

func isSubset(some, all map[string]bool) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(some)), func(key string) bool { return !all[key] })
}

func TestCountsOfEveryWidthAreReadAtRandom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := range 25 {
		counts := make([]uint32, 1+random.IntN(BlockLen))
		for i := range counts {
			counts[i] = random.Uint32N(1 << width)
		}
		gaps := slices.Repeat([]uint32{random.Uint32N(100)}, len(counts))
		var block Block
		block.Read(&List{Len: len(counts), data: append(appendBlock(nil, [...][]uint32{gaps, counts, {math.MaxInt32}}), make([]byte, 8)...)}, 0)
		for from := range counts {
			if got := block.Count(from); got != counts[from]+1 {
				t.Fatalf("width %d: count %d is %d, not %d", width, from, got, counts[from]+1)
			}
			for to, sum := from, uint32(0); to < len(counts); to, sum = to+1, sum+counts[to]+1 {
				if got := block.CountBetween(from, to); got != sum {
					t.Fatalf("width %d: the counts from %d to %d are %d, not %d", width, from, to, got, sum)
				}
			}
		}
	}
}
