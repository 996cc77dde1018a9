package set

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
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
// It visits none if the room has refused.
func (op Op) Each(sets []Set, room *sysmem.Allowance, visit func(value.Element)) {
	if op.sifts(sets) && !op.merges(sets) {
		op.sift(sets, output{
			member: func(e value.Element) bool { visit(e); return true },
			block: func(v roaring.View) bool {
				return v.Each(0, func(id int64) bool { visit(value.IntElement(id)); return true })
			},
		})
		return
	}
	r := op.build(sets[0].cell.Heap(), room, sets)
	if !room.Refused() {
		r.each(visit)
	}
	r.release()
}

// Store replaces whatever is under dst, which may be one of sets, with their
// combination, and returns its length. If that is zero it leaves dst alone.
// So it does if mayStore fails, which is told the size of the result, and must fail if the room has refused.
func (op Op) Store(dst *value.Cell, sets []Set, room *sysmem.Allowance, mayStore func(bytes int) error) (int, error) {
	r := op.build(dst.Heap(), room, sets)
	defer r.release()
	bytes := r.listedBytes()
	if r.large != nil {
		bytes += r.large.Size()
	}
	if err := mayStore(bytes); err != nil {
		return 0, err
	}
	n := r.len()
	if n > 0 {
		r.store(dst)
	}
	return n, nil
}

// Count returns the length of the combination of sets, which it may reorder, or limit if that is less.
// It is wrong if the room has refused.
func (op Op) Count(sets []Set, room *sysmem.Allowance, limit int) int {
	if op == Union {
		// With a limit, this also keeps the work from growing with the sets.
		largest := slices.MaxFunc(sets, func(a, b Set) int { return cmp.Compare(a.Len(), b.Len()) }).Len()
		if largest >= limit || len(sets) == 1 {
			return min(largest, limit)
		}
	}
	if op.merges(sets) || !op.sifts(sets) {
		r := op.build(sets[0].cell.Heap(), room, sets)
		defer r.release()
		return min(r.len(), limit)
	}
	n := 0
	op.sift(sets, output{
		member: func(value.Element) bool { n++; return n < limit },
		block:  func(v roaring.View) bool { n += v.Len; return n < limit },
	})
	return min(n, limit)
}

// merges reports whether to combine the sets as sorted lists. Each merge of a union passes all that came before, so only a few are merged.
func (op Op) merges(sets []Set) bool {
	const maxUnited = 16
	return (op != Union || len(sets) <= maxUnited) && !slices.ContainsFunc(sets, func(s Set) bool { return s.cell.Form() != intsForm })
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

func (op Op) build(heap *mem.Heap, room *sysmem.Allowance, sets []Set) *result {
	r := newResult(heap, room)
	switch {
	case op.merges(sets):
		r.merge(op, sets)
		return r
	case op == Union:
		r.unite(sets)
	case op.sifts(sets):
		op.sift(sets, output{member: r.add, block: r.addBlock})
	default:
		r.subtract(sets[0], sets[1:])
	}
	r.arrange()
	return r
}

// merge combines packed integers.
func (r *result) merge(op Op, sets []Set) {
	r.ints = sets[0].ints().appendTo(r.ints)
	for _, s := range sets[1:] {
		a, b := r.ints, s.ints().appendTo(r.operand[:0])
		r.ints, r.operand, r.spare = op.mergeInto(r.spare[:0], a, b), b, a
	}
}

// mergeInto writes each step's integer whether it is wanted or not, which saves a branch that could not be predicted.
func (op Op) mergeInto(dst, a, b []int64) []int64 {
	// Indexed by whether the integer is in a, plus twice whether it is in b.
	wanted := [...][4]int{Intersection: {3: 1}, Difference: {1: 1}, Union: {0, 1, 1, 1}}[op]
	dst = slices.Grow(dst, len(a)+len(b))[:len(a)+len(b)]
	i, j, n := 0, 0, 0
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		inA, inB := oneIf(x <= y), oneIf(y <= x)
		dst[n] = min(x, y)
		i, j, n = i+inA, j+inB, n+wanted[(inA+2*inB)&3]
	}
	return append(append(dst[:n], a[i:][:wanted[1]*(len(a)-i)]...), b[j:][:wanted[2]*(len(b)-j)]...)
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (r *result) subtract(from Set, others []Set) {
	r.unite([]Set{from})
	if !r.room.Take(r.listedBytes()) {
		return
	}
	o := r.settle()
	var digits value.Digits
	for _, other := range others {
		for member := range other.All {
			o.remove(r.heap, member.Bytes(&digits))
		}
	}
}

// unite merges the bitmaps first, block by block, and then adds the other members one by one.
// Sets may overlap entirely, so many are not given room for their sum at once.
func (r *result) unite(sets []Set) {
	const roomInSets = 3
	var views []roaring.View
	total, most, merged := 0, 0, map[*object]bool{}
	for _, s := range sets {
		total, most = total+s.lenOutsideBitmap(), max(most, s.lenOutsideBitmap())
		if o := s.object(); o != nil && o.ids.len > 0 && !merged[o] {
			if !sysmem.Grow(r.room, &views, len(o.ids.blocks)) {
				return
			}
			views, merged[o] = slices.AppendSeq(views, o.ids.views), true
		}
	}
	if len(views) > 0 {
		r.uniteBlocks(views)
	}
	room := min(total, roomInSets*most)
	for _, s := range sets {
		if r.room.Refused() || !r.expectRepeats(max(room, len(r.ends)+s.lenOutsideBitmap())) {
			return
		}
		if o := s.object(); o != nil {
			var spelled dict.Room
			o.table.All(func(record dict.Record) bool { return r.add(value.Element{Text: dict.MemberIn(&spelled, record)}) })
		} else {
			s.All(r.add)
		}
		if len(r.ints) > 2*room {
			r.dropRepeatedInts()
			room = max(room, len(r.ints))
		}
	}
	if r.dropRepeatedInts(); len(views) > 0 {
		r.ints = slices.DeleteFunc(r.ints, func(n int64) bool { return r.large.ids.has(n) })
	}
}

func (s Set) lenOutsideBitmap() int {
	if o := s.object(); o != nil {
		return o.table.Len()
	}
	return s.Len()
}

func (r *result) dropRepeatedInts() {
	slices.Sort(r.ints)
	r.ints = slices.Compact(r.ints)
}

func (r *result) uniteBlocks(views []roaring.View) {
	slices.SortFunc(views, func(a, b roaring.View) int { return cmp.Compare(a.Key, b.Key) })
	room := sieves.Get().(*sieve)
	for len(views) > 0 && !r.room.Refused() {
		n := 1
		for n < len(views) && views[n].Key == views[0].Key {
			n++
		}
		r.addBlock(room.blocks.Merge(views[:n]))
		views = views[n:]
	}
	sieves.Put(room)
}
