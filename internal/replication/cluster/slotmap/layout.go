package slotmap

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/base/slot"
)

// A Layout gives every slot to one group. Its spans are in order, and as long as they can be.
type Layout []Span

// A Span is a range of slots with its group.
type Span struct {
	slot.Range
	Group string
}

// Of returns the ranges of a group.
func (l Layout) Of(group string) (ranges []slot.Range) {
	for _, span := range l {
		if span.Group == group {
			ranges = append(ranges, span.Range)
		}
	}
	return ranges
}

// Shares returns the number of slots of each group that has any.
func (l Layout) Shares() map[string]int {
	shares := map[string]int{}
	for _, span := range l {
		shares[span.Group] += span.Len()
	}
	return shares
}

func (l Layout) bySlot() []string {
	owners := make([]string, slot.Count)
	for _, span := range l {
		for s := span.First; s <= span.Last; s++ {
			owners[s] = span.Group
		}
	}
	return owners
}

func layoutOf(owners []string) (l Layout) {
	for s, group := range owners {
		if s == 0 || group != owners[s-1] {
			l = append(l, Span{slot.Range{First: s}, group})
		}
		l[len(l)-1].Last = s
	}
	return l
}

// with returns the layout in which a range belongs to a group.
func (l Layout) with(r slot.Range, group string) Layout {
	return layoutOf(append(slices.Clone(l), Span{r, group}).bySlot())
}

// balanced returns the layout that gives the groups equal shares and others none, by moving the fewest slots.
func (l Layout) balanced(groups []string) Layout {
	shares, room := l.Shares(), map[string]int{}
	richestFirst := slices.SortedStableFunc(slices.Values(groups), func(a, b string) int { return cmp.Compare(shares[b], shares[a]) })
	for i, group := range richestFirst {
		if room[group] = slot.Count / len(groups); i < slot.Count%len(groups) {
			room[group]++
		}
	}
	owners := l.bySlot()
	var spare []int
	for s, group := range owners {
		if room[group] > 0 {
			room[group]--
		} else {
			spare = append(spare, s)
		}
	}
	for _, group := range groups {
		for _, s := range spare[:room[group]] {
			owners[s] = group
		}
		spare = spare[room[group]:]
	}
	return layoutOf(owners)
}

// Gives reports whether a slot belongs to a group.
func (l Layout) Gives(s int, group string) bool {
	return slices.ContainsFunc(l, func(span Span) bool { return span.Has(s) && span.Group == group })
}
