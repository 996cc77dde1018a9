// Package aggregate is the pipeline of FT.AGGREGATE: rows are pushed through
// steps that group, sort and limit them. It knows nothing of where they come from.
package aggregate

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/topk"
)

// A Row is borrowed by whoever it is passed to.
type Row struct {
	Values []Value
	// Weight is how many equal rows it stands for. Only Group takes more than one.
	Weight int
	// Origin is the source's own, until the rows are grouped.
	Origin uint64
}

// A Source passes rows to yield until that returns false.
type Source func(yield func(Row) bool)

// Limit passes at most count rows, after skipping some.
func Limit(rows Source, skip, count int) Source {
	return func(yield func(Row) bool) {
		seen := 0
		for row := range rows {
			if seen++; seen-skip > count || seen > skip && !yield(row) {
				return
			}
		}
	}
}

// growthFactor allows for the slices and maps that a step outgrows.
const growthFactor = 3

// A SortKey is a place in Row.Values, and a direction.
type SortKey struct {
	Property   int
	Descending bool
}

// Sort passes the first limit rows in the order of some keys. Rows that tie keep their order.
// It passes none if reserve refuses the memory for them.
func Sort(rows Source, keys []SortKey, limit int, reserve func(bytes int) bool) Source {
	compare := func(a, b Row) int {
		for _, key := range keys {
			if order := Compare(&a.Values[key.Property], &b.Values[key.Property], key.Descending); order != 0 {
				return order
			}
		}
		return 0
	}
	return func(yield func(Row) bool) {
		top := topk.Top[Row]{Limit: limit, Compare: compare}
		held := 0
		for row := range rows {
			if held/2 < limit {
				held++
				if !reserve(growthFactor*mem.SizeOf[Row]() + len(row.Values)*mem.SizeOf[Value]()) {
					return
				}
			}
			if cutoff := top.Cutoff(); cutoff == nil || compare(row, *cutoff) < 0 {
				row.Values = slices.Clone(row.Values)
				top.Add(row)
			}
		}
		slices.Values(top.Result())(yield)
	}
}
