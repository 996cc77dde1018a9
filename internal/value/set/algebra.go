package set

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/mem"
	"github.com/redstartdb/redstart/internal/roaring"
	"github.com/redstartdb/redstart/internal/value"
)

// An Op combines sets.
type Op uint8

// The operations. Difference takes all later sets from the first.
const (
	Intersection Op = iota
	Difference
	Union
)

// Each visits the members of the combination of sets, which it may reorder. If
// they are all integers and come from packed sets, they are in ascending order.
func (op Op) Each(sets []Set, visit func(value.Element)) {
	if op.sifts(sets) {
		op.sift(sets, output{
			member: func(e value.Element) bool { visit(e); return true },
			block: func(v roaring.View) bool {
				return v.Each(0, func(id int64) bool { visit(value.IntElement(id)); return true })
			},
		})
		return
	}
	heap := sets[0].cell.Heap()
	result := op.build(heap, sets)
	result.inPackedOrder(visit)
	result.Free(heap)
}

// Store replaces whatever is under dst, which may be one of sets, with their
// combination, and returns its length. If that is zero it leaves dst alone.
func (op Op) Store(dst *value.Cell, sets []Set) int {
	result := op.build(dst.Heap(), sets)
	n := result.Len()
	if n > maxPackedInts {
		dst.PutObject(value.Set, result)
		return n
	}
	if n > 0 {
		Of(dst).Clear()
		var digits value.Digits
		result.inPackedOrder(func(e value.Element) { Of(dst).Add(e.Bytes(&digits)) })
	}
	result.Free(dst.Heap())
	return n
}

// CountCommon returns the length of the intersection of sets, which it may reorder, or limit if that is less.
func CountCommon(sets []Set, limit int) int {
	n := 0
	Intersection.sift(sets, output{
		member: func(value.Element) bool { n++; return n < limit },
		block:  func(v roaring.View) bool { n += v.Len; return n < limit },
	})
	return min(n, limit)
}

// sifts reports whether to look each member of one set up in the others. A
// difference with many small sets is cheaper by removing their members from a copy.
func (op Op) sifts(sets []Set) bool {
	if op != Difference {
		return op == Intersection
	}
	total := 0
	for _, s := range sets {
		total += s.Len()
	}
	const copyCost = 8 // in lookups
	return sets[0].Len()*(len(sets)-1) <= copyCost*total
}

func (op Op) sift(sets []Set, out output) {
	if op == Intersection {
		slices.SortStableFunc(sets, func(a, b Set) int { return cmp.Compare(a.Len(), b.Len()) })
	}
	s := sieves.Get().(*sieve)
	s.run(sets[0], sets[1:], op == Intersection, out)
	sieves.Put(s)
}

func (op Op) build(heap *mem.Heap, sets []Set) *object {
	if op == Union {
		return unite(heap, sets)
	}
	if !op.sifts(sets) {
		return subtract(heap, sets[0], sets[1:])
	}
	result := newObject(heap)
	op.sift(sets, output{
		member: func(e value.Element) bool { result.addElement(heap, e); return true },
		block:  func(v roaring.View) bool { result.ids.put(heap, v); return true },
	})
	return result
}

func subtract(heap *mem.Heap, from Set, others []Set) *object {
	result := unite(heap, []Set{from})
	var digits value.Digits
	for _, other := range others {
		for member := range other.All {
			result.remove(heap, member.Bytes(&digits))
		}
	}
	return result
}

// unite merges the bitmaps first, block by block, and then adds the other members one by one.
func unite(heap *mem.Heap, sets []Set) *object {
	result := newObject(heap)
	var views []roaring.View
	for _, s := range sets {
		if o := s.object(); o != nil {
			views = slices.AppendSeq(views, o.ids.views)
		}
	}
	slices.SortFunc(views, func(a, b roaring.View) int { return cmp.Compare(a.Key, b.Key) })
	room := sieves.Get().(*sieve)
	for len(views) > 0 {
		n := 1
		for n < len(views) && views[n].Key == views[0].Key {
			n++
		}
		result.ids.put(heap, room.blocks.Merge(views[:n]))
		views = views[n:]
	}
	sieves.Put(room)
	for _, s := range sets {
		s.outsideBitmap(func(e value.Element) bool { result.addElement(heap, e); return true })
	}
	return result
}

// outsideBitmap yields the members that are packed or in the table.
func (s Set) outsideBitmap(yield func(value.Element) bool) {
	if o := s.object(); o != nil {
		o.table.All(func(r mem.Ref) bool { return yield(elementOf(r)) })
	} else {
		s.All(yield)
	}
}

// inPackedOrder visits every member, in ascending order if they could be packed as integers.
func (o *object) inPackedOrder(visit func(value.Element)) {
	if o.table.Len() > 0 && o.Len() <= maxPackedInts {
		ints := make([]int64, 0, maxPackedInts)
		o.all(func(e value.Element) bool {
			n, ok := e.Integer()
			if ok {
				ints = append(ints, n)
			}
			return ok
		})
		if len(ints) == o.Len() {
			slices.Sort(ints)
			for _, n := range ints {
				visit(value.IntElement(n))
			}
			return
		}
	}
	o.all(func(e value.Element) bool { visit(e); return true })
}
