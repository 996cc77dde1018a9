package hash

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// A Sampler picks fields at random. It is valid until the hash changes.
type Sampler struct {
	// Only one of these is used.
	large  *large
	packed packed
	listed []listedField

	source *large // of those listed, if they come from one
}

// A listedField has the record of a large hash, or else its name.
type listedField struct {
	record  dict.Record
	name    []byte
	content Content
}

// read returns a listed field, which is listed as it is stored.
func (s Sampler) read(f listedField) (name []byte, c Content) {
	if s.source == nil {
		return f.name, f.content
	}
	return s.source.nameOf(f.record), f.content.expanded()
}

// pickCost is that of a random field, in steps of a walk.
const pickCost = 8

// SamplerBytes is about the memory that so many picks take.
func (h Hash) SamplerBytes(picks int) int {
	if picks < h.Len()/pickCost && !h.HidesFields() {
		return picks * mem.SizeOf[listedField]()
	}
	return h.Len() * mem.SizeOf[listedField]()
}

// Sampler returns a Sampler for about so many picks.
func (h Hash) Sampler(picks int) Sampler {
	if l := h.large(); l != nil && picks < l.Len()/pickCost && !h.HidesFields() {
		return Sampler{large: l}
	} else if l == nil && h.Len() > 0 && picks <= pickCost && !h.HidesFields() {
		return Sampler{packed: h.cell.Packed()}
	}
	listed := make([]listedField, 0, h.Len())
	if l := h.large(); l != nil {
		for r := range l.fields.All {
			if c := contentOf(r); !c.DueBefore(h.now) {
				listed = append(listed, listedField{record: r, content: c})
			}
		}
		return Sampler{listed: listed, source: l}
	}
	for name, c := range h.All {
		listed = append(listed, listedField{name: name, content: c})
	}
	return Sampler{listed: listed}
}

// Len is the number of fields to pick from.
func (s Sampler) Len() int {
	if s.large != nil {
		return s.large.Len()
	}
	return s.packed.len() + len(s.listed)
}

// Pick returns any field. There must be one.
func (s Sampler) Pick() (name []byte, c Content) {
	if s.large != nil {
		r := s.large.fields.Random()
		return s.large.nameOf(r), contentOf(r).expanded()
	}
	if s.packed != nil {
		s.PickDistinct(1, func(picked []byte, content Content) { name, c = picked, content })
		return name, c
	}
	return s.read(s.listed[rand.IntN(len(s.listed))])
}

// PickDistinct visits n different fields. n is at most Len.
func (s Sampler) PickDistinct(n int, visit func(name []byte, c Content)) {
	if s.packed != nil {
		s.packed.pickDistinct(n, visit)
		return
	}
	if s.large == nil {
		for i, f := range s.listed {
			if rand.IntN(len(s.listed)-i) < n {
				visit(s.read(f))
				n--
			}
		}
		return
	}
	for seen := make(map[dict.Record]bool, n); len(seen) < n; {
		if r := s.large.fields.Random(); !seen[r] {
			seen[r] = true
			visit(s.large.nameOf(r), contentOf(r).expanded())
		}
	}
}

// pickDistinct draws the fields' numbers by Floyd's method, and then walks as far as the last.
func (p packed) pickDistinct(n int, visit func(name []byte, c Content)) {
	var picked [maxPackedFields]bool
	for count, last := p.len(), p.len()-n; last < count; last++ {
		if i := rand.IntN(last + 1); picked[i] {
			picked[last] = true
		} else {
			picked[i] = true
		}
	}
	for i, at := 0, firstField; n > 0; i++ {
		name, content := p.nameAt(at)
		if at = content + contentSize(p[content:]); picked[i] {
			visit(name, Content(p[content:at]))
			n--
		}
	}
}
