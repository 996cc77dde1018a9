package lualib

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

func sortTable(L *vm.State) int {
	s := sorter{L: L, t: L.TableArg(1), order: L.Arg(2)}
	if s.order != vm.Nil {
		L.FunctionArg(2)
	}
	length := s.t.Len()
	if length < 2 {
		return 0
	}
	if items, ok := s.t.List(); ok && s.order == vm.Nil {
		L.CheckWritable(s.t)
		if sorted := sortPlain(L, items); sorted {
			return 0
		}
	}
	L.SetTop(pivotPlace)
	s.sort(1, length)
	return 0
}

// sortPlain sorts numbers or strings, among which equal ones cannot be told apart, and declines anything else.
func sortPlain(L *vm.State, items []vm.Value) (sorted bool) {
	switch {
	case !slices.ContainsFunc(items, func(v vm.Value) bool { return v.Float() != v.Float() || v == negativeZero }):
		slices.Sort(mem.Ptr[float64](mem.PtrTo(&items[0])).Slice(len(items)))
	case !slices.ContainsFunc(items, func(v vm.Value) bool { return !v.IsString() }):
		slices.SortFunc(items, func(a, b vm.Value) int {
			if len(a.Text()) > longString {
				L.Poll()
			}
			return strings.Compare(a.Text(), b.Text())
		})
	default:
		return false
	}
	return true
}

// longString is the length from which comparing takes far longer than looking for an interruption.
const longString = 256

const negativeZero vm.Value = 1 << 63

// pivotPlace is where on the stack the pivot is kept from the collector.
const pivotPlace = 3

// A sorter is Sedgewick's quicksort with the median of three. Lua's sort is not stable, but it is repeatable,
// and scripts come to rely on where ties end up. This variant leaves them in the same places.
// It goes through the table for every item, as the order function may change that.
type sorter struct {
	L     *vm.State
	t     *vm.Table
	order vm.Value
}

func (s *sorter) less(a, b vm.Value) bool {
	if s.order == vm.Nil {
		s.L.Poll()
		return s.L.Less(a, b)
	}
	return s.L.Call2(s.order, a, b).Truthy()
}

func (s *sorter) swap(i, j int) {
	a, b := s.t.At(i), s.t.At(j)
	s.L.SetAt(s.t, i, b)
	s.L.SetAt(s.t, j, a)
}

// arrange puts two items in order, and reports whether they were not.
func (s *sorter) arrange(i, j int) (swapped bool) {
	swapped = s.less(s.t.At(j), s.t.At(i))
	if swapped {
		s.swap(i, j)
	}
	return swapped
}

func (s *sorter) sort(low, high int) {
	for low < high {
		s.arrange(low, high)
		middle := (low + high) / 2
		if middle == low {
			return
		}
		if swapped := s.arrange(low, middle); !swapped {
			s.arrange(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recursion into the smaller part keeps the depth logarithmic.
		if split := s.partition(low, middle, high); split-low < high-split {
			s.sort(low, split-1)
			low = split + 1
		} else {
			s.sort(split+1, high)
			high = split - 1
		}
	}
}

// partition returns where the item in the middle belongs. The items at the ends stop its scans, if the order is consistent.
func (s *sorter) partition(low, middle, high int) int {
	pivot := s.t.At(middle)
	s.L.Values(pivotPlace)[0] = pivot
	s.swap(middle, high-1)
	for up, down := low+1, high-2; ; up, down = up+1, down-1 {
		for ; s.less(s.t.At(up), pivot); up++ {
			s.check(up <= high)
		}
		for ; s.less(pivot, s.t.At(down)); down-- {
			s.check(down >= low)
		}
		if down < up {
			s.swap(high-1, up)
			return up
		}
		s.swap(up, down)
	}
}

func (s *sorter) check(withinRange bool) {
	if !withinRange {
		s.L.Errorf("invalid order function for sorting")
	}
}
