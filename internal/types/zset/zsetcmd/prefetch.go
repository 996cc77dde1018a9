package zsetcmd

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// PrefetchMembers is the Prefetch of a command that looks up the members after its key.
func PrefetchMembers(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
	zset.Of(cell).PrefetchMembers(hint, args[2:], 1)
	return false
}

// prefetchPlace is for a command that also finds its first member in the tree.
func prefetchPlace(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
	if hint.Stage == 0 {
		return zset.Of(cell).PrefetchMembers(hint, args[2:], 1)
	}
	zset.Of(cell).PrefetchLeafOf(hint)
	return false
}

// prefetchAdd loads the place that the first member leaves, and the one that it takes.
func prefetchAdd(mode zset.Mode) func(*value.Cell, [][]byte, *value.Hint) bool {
	return func(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
		if hint.Stage == 2 {
			zset.PrefetchTies(hint)
			return false
		}
		s, o := zset.Of(cell), parseAddOptions(args, mode)
		if o.firstScore+1 >= len(args) {
			return false
		}
		if hint.Stage == 0 {
			return s.PrefetchMembers(hint, args[o.firstScore+1:], 2)
		}
		score, _ := number.ParseFloat(args[o.firstScore])
		if old := s.PrefetchLeafOf(hint); o.mode&zset.Increment != 0 {
			score += old
		}
		return s.PrefetchLeaf(hint, score)
	}
}

// prefetch loads the start of a range by score.
func (form rangeForm) prefetch(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
	if form.general {
		for _, option := range args[4:] {
			if form.reverse = form.reverse || engine.Is(option, "rev"); engine.Is(option, "byscore") {
				form.by = byScore
			}
		}
	}
	if hint.Stage > 0 {
		zset.PrefetchElements(hint, form.reverse)
		return false
	}
	var start bound
	return form.by == byScore && start.parse(byScore, args[2]) && zset.Of(cell).PrefetchLeaf(hint, start.score)
}
