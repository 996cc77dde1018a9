package index

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
)

// A Batch is up to 65,536 matches. What its methods return is valid until the next Batch.
type Batch struct {
	matcher *Matcher
	part    int
	set     roaring.View
	room    *level
	// listed is all of the set or, as a limit often wants no more, what fits in first.
	listed []uint16
	first  [16]uint16
}

// Batches yields all matches, in the order of the documents.
func (m *Matcher) Batches(yield func(*Batch) bool) {
	var b Batch
	m.each(func(part int, set roaring.View, room *level) bool {
		if part >= m.countedParts {
			m.countedParts, m.countedDocs = part+1, m.countedDocs+set.Len
		}
		b = Batch{matcher: m, part: part, set: set, room: room}
		depth := m.view.depth
		more := yield(&b)
		m.view.depth = depth // Its columns have taken a level each.
		return more
	})
}

// Len is the number of documents.
func (b *Batch) Len() int { return b.set.Len }

// Doc returns one of them.
func (b *Batch) Doc(i int) Doc {
	switch {
	case i < len(b.listed):
	case i < len(b.first) && b.set.Bits != nil:
		b.listed = b.first[:0]
		b.set.Each(0, func(id int64) bool {
			b.listed = append(b.listed, uint16(id))
			return len(b.listed) < len(b.first)
		})
	default:
		b.docs()
	}
	return docOf(b.part, b.listed[i])
}

func (b *Batch) docs() []uint16 {
	if len(b.listed) < b.set.Len {
		b.listed = b.room.list(b.set)
	}
	return b.listed
}

// Scores returns that of each document.
func (b *Batch) Scores(how Scoring) []float64 {
	scores := b.matcher.scores(how, b.part, b.set, b.docs(), b.room)
	for i := 0; i < len(scores) && how.Scorer == BM25StdNorm; i++ {
		scores[i] = normalized(scores[i], b.matcher.bestScore())
	}
	return scores
}

// Numbers returns the Value of a NUMERIC field for each document, and NaN where it is missing.
func (b *Batch) Numbers(field int) []float64 {
	v := b.matcher.view
	f, room := &v.fields[field], v.push()
	room.scores = v.parts[b.part].Numbers[f.numbers].Values(room.scores, b.docs(), math.NaN())
	b.eachExpired(f, func(i int) { room.scores[i] = math.NaN() })
	return room.scores
}

// Codes returns a code below n for the Value of a stored field in each document: zero where it is missing,
// and the same for equal ones within the batch. It reports false if the field has no such codes here.
func (b *Batch) Codes(field int) (codes []uint32, n int, ok bool) {
	v := b.matcher.view
	f := &v.fields[field]
	if !v.Stores(field) {
		return nil, 0, false
	}
	column := v.parts[b.part].columnOf(f)
	if column.MaxCode > segment.MaxDocs || f.Type == schema.Tag && f.Separator != 0 && len(column.RestDocs) > 0 {
		return nil, 0, false
	}
	room := v.push()
	room.codes = segment.Gather(room.codes, column, b.docs())
	b.eachExpired(f, func(i int) { room.codes[i] = 0 })
	return room.codes, int(column.MaxCode) + 1, true
}

// Decode returns the Value of one of the Codes.
func (b *Batch) Decode(field int, code uint32) Value {
	v := b.matcher.view
	return v.decode(v.parts[b.part], &v.fields[field], uint64(code))
}

func (p *part) columnOf(f *field) *segment.Column {
	if f.Type == schema.Numeric {
		return &p.Numbers[f.numbers].Column
	}
	return &p.Strings[f.strings].Column
}

func (b *Batch) eachExpired(f *field, visit func(i int)) {
	v := b.matcher.view
	expired := v.parts[b.part].expired(f.deadlines, v.now)
	for i := 0; i < b.Len() && expired.Len > 0; i++ {
		if expired.Has(b.docs()[i]) {
			visit(i)
		}
	}
}
