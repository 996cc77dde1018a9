package hash

import (
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/value/dict"
)

// A Sampler picks fields at random. It is valid until the hash changes.
type Sampler struct {
	large  *large // if set, there is no list
	listed []listedField
}

type listedField struct {
	name    []byte
	content Content
}

// Sampler returns a Sampler for about so many picks.
func (h Hash) Sampler(picks int) Sampler {
	const pickCost = 8 // in steps of a walk
	if l := h.large(); l != nil && picks < l.Len()/pickCost && !h.HidesFields() {
		return Sampler{large: l}
	}
	listed := make([]listedField, 0, h.Len())
	for name, c := range h.All {
		listed = append(listed, listedField{name, c})
	}
	return Sampler{listed: listed}
}

// Len is the number of fields to pick from.
func (s Sampler) Len() int {
	if s.large != nil {
		return s.large.Len()
	}
	return len(s.listed)
}

// Pick returns any field. There must be one.
func (s Sampler) Pick() (name []byte, c Content) {
	if s.large != nil {
		r := s.large.fields.Random()
		return dict.Member(r), contentOf(r)
	}
	f := s.listed[rand.IntN(len(s.listed))]
	return f.name, f.content
}

// PickDistinct visits n different fields. n is at most Len.
func (s Sampler) PickDistinct(n int, visit func(name []byte, c Content)) {
	if s.large == nil {
		for i, f := range s.listed {
			if rand.IntN(len(s.listed)-i) < n {
				visit(f.name, f.content)
				n--
			}
		}
		return
	}
	for seen := make(map[dict.Record]bool, n); len(seen) < n; {
		if r := s.large.fields.Random(); !seen[r] {
			seen[r] = true
			visit(dict.Member(r), contentOf(r))
		}
	}
}
