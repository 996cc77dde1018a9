package sysmem

import "github.com/redstartdb/redstart/internal/base/mem"

// An Allowance admits Brief memory as it is allocated, for work that cannot tell beforehand how
// much it needs. The first refusal sticks: the work should stop, and its outcome must be dropped.
// A nil Allowance admits everything.
type Allowance struct {
	Budget *Budget

	unasked, taken int
	refused        bool
}

// Take reports whether that much may be allocated now.
func (a *Allowance) Take(bytes int) bool {
	if a == nil {
		return true
	}
	if a.unasked += bytes; a.unasked >= SmallBytes && !a.refused {
		a.refused = !a.Budget.Admit(Brief, int64(a.unasked))
		if !a.refused {
			a.taken += a.unasked
		}
		a.unasked = 0
	}
	return !a.refused
}

// End says that the work is over, and its memory garbage.
func (a *Allowance) End() {
	if a.taken > 0 {
		a.Budget.Discarded(int64(a.taken))
	}
}

// Refused reports whether anything has been refused.
func (a *Allowance) Refused() bool { return a != nil && a.refused }

// Grow makes room in a slice for n more items, by doubling it if need be, and reports false if that is refused.
func Grow[T any](a *Allowance, s *[]T, n int) bool {
	return cap(*s)-len(*s) >= n || GrowTo(a, s, len(*s)+max(len(*s), n, 8))
}

// GrowTo is Grow to a capacity. It does not touch the spare pages.
func GrowTo[T any](a *Allowance, s *[]T, capacity int) bool {
	if capacity <= cap(*s) {
		return true
	}
	if !a.Take(capacity * mem.SizeOf[T]()) {
		return false
	}
	*s = append(make([]T, 0, capacity), *s...)
	return true
}
