package listcmd

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/list"
)

func prefetchEnd(end list.End) func(*value.Cell, [][]byte, *value.Hint) bool {
	return func(cell *value.Cell, _ [][]byte, hint *value.Hint) bool {
		if cell.Type() == value.List {
			list.Of(cell).PrefetchEnd(end, hint)
		}
		return false
	}
}

// trimmedEnd is where a range that starts at args[2] most likely leaves elements out.
func trimmedEnd(args [][]byte) list.End {
	if string(args[2]) == "0" {
		return list.Right
	}
	return list.Left
}

func prefetchTrim(cell *value.Cell, args [][]byte, hint *value.Hint) bool {
	if cell.Type() == value.List {
		list.Of(cell).PrefetchEnd(trimmedEnd(args), hint)
	}
	return false
}

func prefetchRange(cell *value.Cell, args [][]byte, _ *value.Hint) bool {
	if cell.Type() == value.List && string(args[2]) == "0" {
		list.Of(cell).PrefetchItems(list.Left, 8*mem.LineBytes)
	}
	return false
}
