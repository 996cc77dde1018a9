package vm

import (
	"iter"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
)

// A header starts every object, and every gap between objects, so that a block can be walked.
type header struct {
	kind     kind
	mark     uint8
	readOnly bool // for tables
	hasItems bool // for tables: whole numbers may be among the keys of the entries
	size     uint32
}

type kind uint8

const (
	kindPlain kind = iota // a gap, or the storage of a table, which marks it
	kindString
	kindTable
	kindFunction
	kindBox
	kindHandle
)

// Marks.
const (
	unmarked = iota
	marked
	waiting // marked, but neither traced nor on the list for that
	untidy  // a marked table that may refer to dead objects
	frozen  // never written to or freed
)

const (
	headerBytes = 8
	// A State's blocks double up to blockBytes, as a small library of functions needs little.
	firstBlockBytes = 256 - 8
	blockBytes      = 32<<10 - 8
	maxSmallObject  = 16 << 10
	maxObject       = 1 << 31
	minGap          = 128 // smaller ones wait for a neighbour to die

	// minCollectBytes is the least that is allocated between two collections.
	minCollectBytes = 256 << 10
	// idleBlocks are kept between runs.
	idleBlocks = minCollectBytes/blockBytes + 2
)

// A Meter limits the memory of States.
type Meter interface {
	// Admit reports whether that many bytes may be allocated now.
	Admit(bytes int) bool
	// Room estimates how many more would be admitted.
	Room() int
}

// A block is memory that Go's collector does not look into.
type block []uint64

// size leaves a word spare, so that the address after the last object is still inside the block.
func (b block) size() uintptr  { return uintptr(len(b)-1) * 8 }
func (b block) end() uintptr   { return b.start() + b.size() }
func (b block) start() uintptr { return uintptr(mem.PtrTo(&b[0])) }

type span struct{ start, end uintptr }

// A heap allocates by advancing through gaps: whole blocks at first, and after a collection the room between survivors.
type heap struct {
	next, end uintptr
	gaps      []span
	lastBlock uintptr // the size of the newest block
	blocks    []block
	spare     []block
	large     []block // of one object each
	foreign   []foreign

	meter    Meter
	unasked  int // bytes taken from Go that the meter has not heard of
	admitted int // by the meter, since TakeAdmitted

	allocated, threshold  int // a collection is due when the first passes the second
	survived              int // bytes that the last collection left
	anyWaiting, anyUntidy bool
	gray                  []Value
	stressed              bool
}

// A handle stands for a Go object, which lives as long as it does.
type handle struct {
	_     header
	index int
}

type foreign struct {
	handle Value
	object any
	bytes  int
}

// allocate returns the address of an object of which only the header is set. The size is a multiple of 8.
func (L *State) allocate(k kind, size uintptr) uintptr {
	p := L.next
	if size > L.end-p {
		p = L.findRoom(size)
	} else {
		L.next = p + size
	}
	*mem.Ptr[header](p).Get() = header{kind: k, size: uint32(size)}
	return p
}

func (L *State) findRoom(size uintptr) uintptr {
	if size > maxSmallObject {
		return L.allocateLarge(size)
	}
	L.closeGap()
	gap := L.takeGap(size)
	L.next, L.end = gap.start+size, gap.end
	L.count(int(gap.end - gap.start))
	return gap.start
}

// closeGap gives the rest of the current gap a header.
func (h *heap) closeGap() {
	if h.next < h.end {
		*mem.Ptr[header](h.next).Get() = header{size: uint32(h.end - h.next)}
	}
	h.next, h.end = 0, 0
}

func (L *State) takeGap(size uintptr) span {
	// One large object must not use up the list, as those that it passes over are lost until the next collection.
	for tries := 0; tries < 8 && len(L.gaps) > 0; tries++ {
		gap := pop(&L.gaps)
		if gap.end-gap.start >= size {
			return gap
		}
	}
	var b block
	if len(L.spare) > 0 {
		b = pop(&L.spare)
	} else {
		bytes := min(max(2*L.lastBlock+8, firstBlockBytes, size), blockBytes)
		L.Charge(int(bytes))
		b, L.lastBlock = make(block, bytes/8+1), bytes
	}
	L.blocks = append(L.blocks, b)
	return span{b.start(), b.end()}
}

func pop[T any](list *[]T) T {
	var zero T
	last := len(*list) - 1
	item := (*list)[last]
	(*list)[last], *list = zero, (*list)[:last]
	return item
}

func (L *State) allocateLarge(size uintptr) uintptr {
	if size > maxObject {
		L.Failf("not enough memory")
	}
	L.Charge(int(size))
	L.count(int(size))
	b := make(block, size/8+1)
	L.large = append(L.large, b)
	return b.start()
}

// count brings the next collection nearer.
func (L *State) count(bytes int) {
	L.allocated += bytes
	if L.allocated > L.threshold {
		L.attention.Or(wantsCollection)
	}
}

// Admit reports whether that much may be taken from Go now. Small amounts are added up first.
func (L *State) Admit(bytes int) bool {
	L.unasked += bytes
	if L.unasked < sysmem.SmallBytes || L.meter == nil {
		return true
	}
	admitted := L.meter.Admit(L.unasked)
	if admitted {
		L.admitted, L.unasked = L.admitted+L.unasked, 0
	} else {
		L.unasked -= bytes
	}
	return admitted
}

// TakeAdmitted returns the bytes that the meter has admitted since the last call.
func (L *State) TakeAdmitted() (bytes int) {
	bytes, L.admitted = L.admitted, 0
	return bytes
}

// Charge accounts for memory that is about to be taken from Go, or stops the script.
func (L *State) Charge(bytes int) {
	if !L.Admit(bytes) {
		L.Stop(ErrMemory)
	}
}

// attach returns a handle that keeps a Go object alive.
func (L *State) attach(tag Value, object any, bytes int) Value {
	v := tagged(tag, L.allocate(kindHandle, 16))
	L.Charge(bytes)
	L.count(bytes)
	v.handle().index = len(L.foreign)
	L.foreign = append(L.foreign, foreign{v, object, bytes})
	return v
}

// HeapBytes returns the size of the objects that have not been found dead.
func (L *State) HeapBytes() int { return L.survived + L.allocated - int(L.end-L.next) }

func (h *heap) recycle(b block) {
	if b.size() == blockBytes {
		h.spare = append(h.spare, b)
	}
}

// freeAll empties the heap, and keeps a few blocks.
func (h *heap) freeAll() {
	for len(h.blocks) > 0 {
		h.recycle(pop(&h.blocks))
	}
	if len(h.spare) > idleBlocks || h.survived > 0 {
		h.spare = append([]block(nil), h.spare[:min(len(h.spare), idleBlocks)]...)
		h.blocks, h.gaps = nil, nil
	}
	if h.large != nil || h.foreign != nil {
		h.large, h.foreign = nil, nil
	}
	h.next, h.end, h.gaps = 0, 0, h.gaps[:0]
	h.unasked, h.allocated, h.survived, h.threshold = 0, 0, 0, minCollectBytes
}

// objects yields the address of every object and gap.
func (h *heap) objects() iter.Seq[uintptr] {
	return func(yield func(uintptr) bool) {
		h.closeGap()
		for _, b := range h.blocks {
			for p := b.start(); p < b.end(); p += uintptr(mem.Ptr[header](p).Get().size) {
				if !yield(p) {
					return
				}
			}
		}
		for _, b := range h.large {
			if !yield(b.start()) {
				return
			}
		}
	}
}

// Frozen holds objects that have been taken out of a State. They last as long as it does.
type Frozen struct {
	blocks  []block
	foreign []foreign
}

// Freeze makes all objects so far permanent, and fit for any State to use.
// Their tables become read-only. It is for libraries, and nothing may be running.
func (L *State) Freeze() *Frozen {
	for p := range L.objects() {
		h := mem.Ptr[header](p).Get()
		if h.kind == kindString {
			tagged(tagString, p).computeHash()
		}
		h.mark, h.readOnly = frozen, true
	}
	f := &Frozen{append(L.blocks, L.large...), L.foreign}
	L.blocks, L.spare, L.large, L.foreign = nil, nil, nil, nil
	L.freeAll()
	return f
}
