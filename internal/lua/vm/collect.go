package vm

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// Collect frees the objects that the script can no longer reach. A native function that calls it is calling back into Lua.
func (L *State) Collect() {
	clear(L.stack[L.top : L.used+1]) // The caller's registers above the arguments are dead.
	L.collect()
}

func (L *State) collect() {
	L.closeGap()
	L.markRoots()
	L.traceAll()
	if L.anyUntidy {
		L.anyUntidy = false
		for p := range L.objects() {
			if mem.Ptr[header](p).Get().mark == untidy {
				mem.Ptr[Table](p).Get().forgetDead()
			}
		}
	}
	if cap(L.gray) > 2*shortGray {
		L.gray = nil
	}
	L.sweep()
	L.pace(L.used * 8)
	L.attention.And(^uint32(wantsCollection))
}

// CollectSoon is one step of an incremental collector, as far as a script can tell: enough of them make a collection.
func (L *State) CollectSoon() (collected bool) {
	const step = 16 << 10
	L.threshold -= step
	collected = L.allocated > L.threshold
	if collected {
		L.Collect()
	}
	return collected
}

// pace lets the heap double before the next collection, or grow by less if memory is short.
// The stack counts too, as every collection goes through it.
func (h *heap) pace(stackBytes int) {
	inUse := h.survived + stackBytes
	h.allocated, h.threshold = 0, max(inUse, minCollectBytes)
	if h.meter != nil && h.threshold > minCollectBytes {
		h.threshold = max(min(h.threshold, h.meter.Room()/2), inUse/16, minCollectBytes)
	}
	for len(h.spare) > h.threshold/blockBytes+2 {
		pop(&h.spare)
	}
}

func (L *State) markRoots() {
	L.markThread(&L.thread)
	for c := L.running; c != nil; c = c.resumer {
		L.mark(c.self)
	}
	if L.globals != 0 {
		L.traceTable(L.globals.Get()) // It may be frozen, and yet hold what SetGlobal has put there.
	}
	L.markAll(L.pinned)
}

// markThread also wipes the slots above those in use, which a later call takes over without setting them.
func (h *heap) markThread(t *thread) {
	top := t.top
	if t.pc != 0 {
		top = max(top, t.frameEnd())
	}
	h.markAll(t.stack[:top])
	clear(t.stack[top : t.used+1])
}

func (h *heap) markAll(values []Value) {
	for _, v := range values {
		if v.isObject() {
			h.mark(v)
		}
	}
}

func (h *heap) mark(v Value) {
	if !v.isObject() || v.header().mark != unmarked {
		return
	}
	v.header().mark = marked
	switch {
	case v.IsString():
	case len(h.gray) < shortGray || len(h.gray) < cap(h.gray):
		h.gray = append(h.gray, v)
	case 2*len(h.gray) < (h.survived+h.allocated)/bytesPerGray:
		h.gray = append(slices.Grow(h.gray, (h.survived+h.allocated)/bytesPerGray), v)
	default:
		v.header().mark, h.anyWaiting = waiting, true
	}
}

// A collection cannot ask for memory, so the list of objects that are yet to be traced is either short or
// a small share of the heap. That share also bounds how often the list can overflow.
const (
	shortGray    = 1 << 12
	bytesPerGray = 512
)

// traceAll empties that list, and then searches the heap for the objects that it had no room for.
func (h *heap) traceAll() {
	drain := func() {
		for len(h.gray) > 0 {
			h.trace(pop(&h.gray))
		}
	}
	drain()
	for h.anyWaiting {
		h.anyWaiting = false
		for p := range h.objects() {
			if object := mem.Ptr[header](p).Get(); object.mark == waiting {
				object.mark = marked
				h.trace(Value(p))
				drain()
			}
		}
	}
}

// trace marks what an object refers to. It ignores the tag.
func (h *heap) trace(v Value) {
	switch v.header().kind {
	case kindTable:
		t := v.table()
		markStorage(uintptr(t.items))
		markStorage(uintptr(t.entries))
		if leftSome := h.traceTable(t); leftSome {
			t.mark, h.anyUntidy = untidy, true
		}
	case kindFunction:
		f := v.function()
		h.markAll(f.captures())
		if f.body == 0 {
			h.mark(f.proto.Get().Chunk.handle)
		}
	case kindBox:
		h.mark(v.box().value)
	case kindHandle:
		switch object := h.foreign[v.handle().index].object.(type) {
		case *Chunk:
			h.markAll(object.strings)
		case *Coroutine:
			if object.Status != Dead {
				h.markThread(&object.thread)
			}
		}
	}
}

func markStorage(p uintptr) {
	if p != 0 {
		mem.Ptr[header](p - headerBytes).Get().mark = marked
	}
}

// traceTable reports whether it has left references unmarked: weak ones, or the keys of removed entries.
func (h *heap) traceTable(t *Table) (leftSome bool) {
	var weakKeys, weakValues bool
	if t.meta != 0 {
		h.mark(t.Metatable().Value())
		mode := t.Metatable().Field(nameMode).Text()
		weakKeys, weakValues = strings.Contains(mode, "k"), strings.Contains(mode, "v")
	}
	for _, v := range t.items.Slice(int(t.length)) {
		if v.isObject() && (!weakValues || v.IsString()) {
			h.mark(v)
		}
	}
	for _, e := range t.entries.Slice(int(t.used)) {
		if e.value != Nil && (!weakKeys || e.key.IsString()) {
			h.mark(e.key)
		}
		if !weakValues || e.value.IsString() {
			h.mark(e.value)
		}
	}
	return weakKeys || weakValues || t.live < t.used
}

func isDead(v Value) bool { return v.isObject() && v.header().mark == unmarked }

// forgetDead drops a table's references to objects that are about to be freed.
func (t *Table) forgetDead() {
	for i, v := range t.items.Slice(int(t.length)) {
		if isDead(v) {
			t.setItem(uint32(i), Nil)
		}
	}
	for i := range t.used {
		e := t.entry(i)
		if isDead(e.key) || isDead(e.value) {
			t.setEntry(i, Nil)
		}
		if isDead(e.key) {
			e.key = deadKey
		}
	}
}

func (h *heap) sweep() {
	h.survived, h.gaps = 0, h.gaps[:0]
	h.foreign = slices.DeleteFunc(h.foreign, func(f foreign) bool { return isDead(f.handle) })
	for i, f := range h.foreign {
		f.handle.handle().index = i
		h.survived += f.bytes
	}
	h.large = slices.DeleteFunc(h.large, func(b block) bool { return !h.survives(b.start()) })
	h.blocks = slices.DeleteFunc(h.blocks, func(b block) bool {
		empty := h.sweepBlock(b)
		if empty {
			h.recycle(b)
		}
		return empty
	})
}

// survives reports whether the object at p is marked, and makes it ready for the next collection.
func (h *heap) survives(p uintptr) bool {
	object := mem.Ptr[header](p).Get()
	if object.mark == unmarked {
		return false
	}
	object.mark = unmarked
	h.survived += int(object.size)
	return true
}

// sweepBlock joins neighbouring dead objects into gaps.
func (h *heap) sweepBlock(b block) (empty bool) {
	gap, end := b.start(), b.end()
	for p := gap; p < end; {
		next := p + uintptr(mem.Ptr[header](p).Get().size)
		if h.survives(p) {
			h.addGap(gap, p)
			gap = next
		}
		p = next
	}
	if gap == b.start() {
		h.poison(gap, end)
		return true
	}
	h.addGap(gap, end)
	return false
}

func (h *heap) addGap(start, end uintptr) {
	if start == end {
		return
	}
	h.poison(start, end)
	*mem.Ptr[header](start).Get() = header{size: uint32(end - start)}
	if end-start >= minGap {
		h.gaps = append(h.gaps, span{start, end})
	}
}

// poison makes the use of a freed object show, in a State that is under stress.
func (h *heap) poison(start, end uintptr) {
	if h.stressed {
		fill(mem.Ptr[Value](start).Slice(int(end-start)/8), tagged(tagTable, 0xdead))
	}
}

// CanChange reports whether the State holds anything that running code could change: a table, a coroutine, or a variable that is
// both captured and assigned. It collects the garbage first. If not, freezing the State makes no difference to its functions.
func (L *State) CanChange() bool {
	L.Collect()
	for p := range L.objects() {
		switch mem.Ptr[header](p).Get().kind {
		case kindTable, kindBox:
			return true
		case kindFunction:
			if mem.Ptr[function](p).Get().body != 0 { // A native function may change what is bound to it.
				return true
			}
		}
	}
	return slices.ContainsFunc(L.foreign, func(f foreign) bool { return f.handle>>tagShift == tagThread })
}

// Stress makes the State collect at every chance and overwrite what it frees, to expose objects that are used unmarked.
func (L *State) Stress() {
	L.stressed = true
	L.attention.Or(alwaysCollects)
}
