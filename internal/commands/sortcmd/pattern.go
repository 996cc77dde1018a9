package sortcmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/str"
)

// A pattern names a string, or after "->" a hash field, for each element. The element takes the place of its first star.
type pattern struct {
	itself, hasStar       bool
	prefix, suffix, field []byte
}

func starIn(pattern []byte) int { return bytes.IndexByte(untilNUL(pattern), '*') }

func parsePattern(text []byte) pattern {
	star := starIn(text)
	if star < 0 {
		return pattern{itself: string(untilNUL(text)) == "#"}
	}
	p := pattern{hasStar: true, prefix: text[:star], suffix: text[star+1:]}
	if visible := untilNUL(p.suffix); bytes.Contains(visible[:max(len(visible)-1, 0)], []byte("->")) {
		p.suffix, p.field, _ = bytes.Cut(p.suffix, []byte("->"))
	}
	return p
}

func (s *sorter) lookUp(p *pattern, element text) text {
	if p.itself {
		return element
	}
	if !p.hasStar {
		return missing
	}
	s.name = s.name[:0]
	if !sysmem.Grow(s.room, &s.name, len(p.prefix)+element.end-element.start+len(p.suffix)) {
		return missing
	}
	s.name = append(append(append(s.name, p.prefix...), s.bytes(element)...), p.suffix...)
	k := s.call.OpenNamed(s.call.DB, s.name, engine.ForRead)
	defer k.Close()
	if p.field == nil && k.Type() == value.String {
		return s.keep(str.Of(&k.Cell).Element())
	}
	if p.field != nil && k.Type() == value.Hash {
		if content := hash.At(&k.Cell, k.Call.FieldTime()).Get(p.field); content != nil {
			return s.keep(content.Value())
		}
	}
	return missing
}
