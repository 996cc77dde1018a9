package arraycmd

import (
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/array"
)

func prefetchIndex(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
	index, ok := parseUnsigned(args[2])
	return ok && cell.Type() == array.Type && array.Of(cell).Prefetch(index, 1, hint)
}

// prefetchIndexes takes the first few of every step-th argument through the stages together.
func prefetchIndexes(step int) func(*value.Cell, [][]byte, *value.Hint) bool {
	const most = 16
	return func(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
		before := *hint
		for i := 2 + step; i < min(len(args), most*step) && cell.Type() == array.Type; i += step {
			index, _ := parseUnsigned(args[i])
			other := before
			array.Of(cell).Prefetch(index, 1, &other)
			other.Lines[0].Prefetch()
			other.Lines[1].Prefetch()
		}
		return prefetchIndex(cell, args, hint)
	}
}

func prefetchDeletion(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
	index, ok := parseUnsigned(args[2])
	return ok && cell.Type() == array.Type && array.Of(cell).Prefetch(index, array.WholeLeaf, hint)
}

func prefetchRange(cell *value.Cell, args [][]byte, hint *value.Hint) (again bool) {
	span, err := parseSpan(args)
	return err == nil && cell.Type() == array.Type && array.Of(cell).Prefetch(span.Start, max(span.End, span.Start)-span.Start+1, hint)
}

func prefetchCursor(cell *value.Cell, _ [][]byte, hint *value.Hint) (again bool) {
	if cell.Type() != array.Type {
		return false
	}
	a := array.Of(cell)
	return a.Prefetch(a.Cursor(), 1, hint)
}
