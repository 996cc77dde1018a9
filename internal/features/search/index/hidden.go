package index

import (
	"math"
	"slices"
	"sync"

	"github.com/redstartdb/redstart/internal/base/roaring"
	"github.com/redstartdb/redstart/internal/base/slot"
)

// What has expired may stay in the keyspace for a while, and on a replica until its primary
// says otherwise. A view hides it by the deadlines in the segments, and deletes nothing.

// expiries remembers, for each column of deadlines in a segment, which had passed when it was last asked.
type expiries struct {
	mu       sync.Mutex
	byColumn map[int]expiry
}

type expiry struct {
	// The documents are those that have expired at any time after from, up to until.
	from, until float64
	docs        roaring.View
}

// expired returns the documents, live or not, whose deadline in a column is before now.
func (p *part) expired(column int, now int64) roaring.View {
	deadlines, time := &p.Numbers[column], float64(now)
	if deadlines.MaxCode == 0 || deadlines.Least >= time {
		return roaring.View{}
	}
	x := p.expiries
	x.mu.Lock()
	defer x.mu.Unlock()
	if known, ok := x.byColumn[column]; ok && known.from < time && time <= known.until {
		return known.docs
	}
	fresh := expiry{from: math.Inf(-1), until: never}
	fresh.docs = setOf(ascending[:p.Docs], func(low uint16) bool {
		at := deadlines.At(low, never)
		if at < time {
			fresh.from = max(fresh.from, at)
		} else if at < fresh.until {
			fresh.until = at
		}
		return at < time
	})
	if x.byColumn == nil {
		x.byColumn = map[int]expiry{}
	}
	x.byColumn[column] = fresh
	return fresh.docs
}

// setOf returns a new set of the documents that pass a test.
func setOf(docs []uint16, test func(low uint16) bool) roaring.View {
	set := roaring.View{Bits: new(roaring.Words)}
	for _, low := range docs {
		if test(low) {
			set.Bits[low/64] |= 1 << (low % 64)
			set.Len++
		}
	}
	if set.Len <= roaring.MaxArrayLen {
		return roaring.View{Len: set.Len, Lows: set.LowsIn(make([]uint16, set.Len))}
	}
	return set
}

func cloneSet(set roaring.View) roaring.View {
	if set.Bits != nil {
		set.Bits = new(*set.Bits)
	}
	set.Lows = slices.Clone(set.Lows)
	return set
}

type slotDocs struct {
	slots slot.Set
	docs  roaring.View
}

// within returns the live documents whose keys are in some slots.
func (p *part) within(slots *slot.Set, room *level) roaring.View {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inSlots == nil || p.inSlots.slots != *slots {
		column := &p.Numbers[slotColumn]
		p.inSlots = &slotDocs{*slots, setOf(room.list(p.live), func(low uint16) bool { return slots.Has(int(column.At(low, 0))) })}
	}
	return p.inSlots.docs
}

// hide leaves out of the view the keys that have expired or have an unsuitable field that has not, and those on their way to or from another group.
func (v *View) hide() {
	var slots *slot.Set
	if native := v.engine.NativeSlots; native != nil {
		slots = native()
	}
	if v.docs = v.snapshot.docs; slots == nil && v.earliest >= float64(v.now) {
		return
	}
	room := v.push()
	defer v.pop()
	v.docs, v.shown = 0, make([]roaring.View, len(v.parts))
	for i, p := range v.parts {
		set := p.live
		if slots != nil {
			set = p.within(slots, room)
		}
		if left := room.without(set, p.expired(deadlineColumn, v.now)); left.Len < set.Len {
			set = cloneSet(left)
		}
		mended := &p.Numbers[mendedColumn]
		if first, last := mended.Codes(float64(v.now), never); first <= last {
			set = cloneSet(mended.Between(&room.sieve, set, 0, first-1))
		}
		v.shown[i], v.docs = set, v.docs+set.Len
	}
}

// visible returns the documents of a part that the view has.
func (v *View) visible(part int) roaring.View {
	if v.shown != nil {
		return v.shown[part]
	}
	return v.parts[part].live
}

// unexpired returns those of some documents whose field has not expired.
func (v *View) unexpired(p *part, f *field, docs roaring.View, room *level) roaring.View {
	return room.without(docs, p.expired(f.deadlines, v.now))
}
