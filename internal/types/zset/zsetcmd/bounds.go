package zsetcmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// A measure is what the ends of a range are given in.
type measure uint8

const (
	byRank measure = iota
	byScore
	byLex
)

var boundErrors = [...]error{
	byRank:  engine.ErrNotInteger,
	byScore: engine.Error("ERR min or max is not a float"),
	byLex:   engine.Error("ERR min or max not valid string range item"),
}

// A bound is one end of a range. Its measure says which fields count.
type bound struct {
	rank     int64
	score    float64
	member   []byte
	extreme  byte // '-' or '+' for a bound before or after every member
	excluded bool
}

func (b *bound) parse(by measure, text []byte) (ok bool) {
	if by == byRank {
		b.rank, ok = number.ParseInt(text)
		return ok
	}
	if b.excluded = len(text) > 0 && text[0] == '('; b.excluded {
		text = text[1:]
	}
	switch {
	case by == byScore:
		b.score, ok = number.ParseBound(text)
		return ok
	case b.excluded:
		b.member = text
		return true
	case len(text) > 0 && (text[0] == '-' || text[0] == '+'):
		b.extreme = text[0]
		return len(text) == 1 || text[1] == 0
	}
	b.member, ok = bytes.CutPrefix(text, []byte("["))
	return ok
}

// countBelow counts the elements before the bound, and with orEqual also those at it.
func (b *bound) countBelow(s zset.Set, by measure, orEqual bool) int {
	switch {
	case by == byScore:
		return s.CountBelowScore(b.score, orEqual)
	case b.extreme == '-':
		return 0
	case b.extreme == '+':
		return s.Len()
	}
	return s.CountBelowMember(b.member, orEqual)
}

// An interval is a range as a command gives it.
type interval struct {
	by        measure
	low, high bound
}

func (in *interval) parse(low, high []byte) error {
	if !in.low.parse(in.by, low) || !in.high.parse(in.by, high) {
		return boundErrors[in.by]
	}
	return nil
}

// span returns the ranks in the interval.
func (in *interval) span(s zset.Set) zset.Span {
	if in.by != byRank {
		return zset.Span{
			From: in.low.countBelow(s, in.by, in.low.excluded),
			To:   in.high.countBelow(s, in.by, !in.high.excluded),
		}
	}
	n, from, last := int64(s.Len()), in.low.rank, in.high.rank
	if from < 0 {
		from += n
	}
	if last < 0 {
		last += n
	}
	return zset.Span{From: int(min(max(from, 0), n)), To: int(max(min(last, n-1)+1, 0))}
}
