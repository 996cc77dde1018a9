package mem

import (
	"errors"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	pageShift = 12
	// PageBytes is the unit in which the arena hands out memory.
	PageBytes = 1 << pageShift

	commitStepPages  = 1 << 12
	releaseStepPages = 512
	exactBins        = 32 // free runs of fewer pages have a bin per length; longer ones, per power of two
)

// A span is a run of pages: free, one large allocation, or a slab.
type span struct {
	firstPage, pages uint32
	prev, next       spanID // in a bin of free runs, or in a class's list of slabs with room
	owner            uint32 // a Pool's id; zero if free
	state            spanState

	// For large allocations.
	huge  bool // see Ref.PreferHugePages
	pins  atomic.Int32
	reads atomic.Int32 // pins since the last write, up to readsBeforeLending

	// For slabs, under the class's lock.
	draining       atomic.Bool
	live, unissued uint16 // objects handed out; objects at the end that never were
	freeList       uint32 // one more than the offset of the first freed object
}

type (
	spanID    uint32
	spanState uint8
)

const (
	cleanRun spanState = iota // free, zero, and not resident
	dirtyRun                  // free, but still resident
	inUse
)

func (id spanID) get() *span { return &arena.spans[id] }
func (s *span) start() Ref   { return Ref(s.firstPage) << pageShift }
func (s *span) bytes() int   { return int(s.pages) << pageShift }

// A spanList is the head of a doubly linked list.
type spanList struct{ head spanID }

func (l *spanList) push(id spanID) {
	s := id.get()
	s.prev, s.next = 0, l.head
	if l.head != 0 {
		l.head.get().prev = id
	}
	l.head = id
}

func (l *spanList) remove(id spanID) {
	s := id.get()
	if s.prev != 0 {
		s.prev.get().next = s.next
	} else {
		l.head = s.next
	}
	if s.next != 0 {
		s.next.get().prev = s.prev
	}
}

// pageArena hands out runs of pages, best fit first, and merges them when freed.
// Its bookkeeping is mapped too, so that it never moves under a reader.
type pageArena struct {
	readableBytes atomic.Uint64
	spanOfPage    []spanID // set for all pages of a slab, the first and last of other spans, and a large allocation's signposts
	classOfPage   []uint8
	spans         []span
	regions       [4][]byte // the data, and what backs the three slices
	_             [LineBytes]byte

	mu             sync.Mutex
	free           [inUse][64]spanList
	frontier       uint32 // the first page never used
	committedPages uint32
	spanCount      spanID
	spareSpans     spanList
	freePages      [inUse]uint32
	releasing      int    // runs that are in neither list meanwhile
	idleDirtyPages uint32 // the fewest dirty pages since the last ReleaseIdle
}

var arena pageArena

var regionBytesPerPage = [...]int{PageBytes, SizeOf[spanID](), 1, SizeOf[span]()}

func (a *pageArena) reserve(pages int) (err error) {
	for i, perPage := range regionBytesPerPage {
		if a.regions[i], err = reserve(pages * perPage); err != nil {
			for _, region := range a.regions[:i] {
				unreserve(region)
			}
			return err
		}
	}
	base = unsafe.Pointer(&a.regions[0][0])
	a.spanOfPage, a.classOfPage, a.spans = Cast[spanID](a.regions[1]), a.regions[2], Cast[span](a.regions[3])
	a.frontier, a.spanCount = 1, 1 // Page zero and span zero stand for nothing.
	return a.commitThrough(1)
}

// commitThrough makes pages usable up to and including the given one.
func (a *pageArena) commitThrough(page int) error {
	if page < int(a.committedPages) {
		return nil
	}
	pages := (page + commitStepPages) &^ (commitStepPages - 1)
	if pages > len(a.classOfPage) {
		return errors.New("the reserved address space is used up")
	}
	for i, perPage := range regionBytesPerPage {
		if err := commit(a.regions[i][:pages*perPage]); err != nil {
			return err
		}
	}
	a.committedPages = uint32(pages)
	a.readableBytes.Store(uint64(pages-1) << pageShift)
	return nil
}

func binOf(pages uint32) int {
	if pages < exactBins {
		return int(pages)
	}
	return exactBins + bits.Len32(pages/exactBins) - 1
}

// take returns a run of pages for a class; if zero is set, one that holds only zeroes. A fresh run is not resident.
func (a *pageArena) take(pages uint32, owner uint32, class uint8, zero bool) (id spanID, fresh bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !zero {
		id = a.findRun(dirtyRun, pages)
	}
	fresh = id == 0
	if fresh {
		id = a.findRun(cleanRun, pages)
	}
	if id == 0 && int(a.frontier)+int(pages) >= len(a.classOfPage) {
		id = a.gather(pages)
	}
	if id == 0 {
		id = a.extend(pages)
	}
	a.unlinkRun(id)
	run := id.get()
	if run.pages > pages {
		a.linkRun(a.newSpan(), run.firstPage+pages, run.pages-pages, run.state)
	}
	*run = span{firstPage: run.firstPage, pages: pages, owner: owner, state: inUse}
	a.idleDirtyPages = min(a.idleDirtyPages, a.freePages[dirtyRun])
	marked := pages
	if class == largeClass {
		marked = 1
		for r := signpost(run.start()); r < run.start()+Ref(run.bytes()); r += LendableBytes {
			a.spanOfPage[r>>pageShift] = id
		}
	}
	for page := run.firstPage; page < run.firstPage+marked; page++ {
		a.spanOfPage[page], a.classOfPage[page] = id, class
	}
	a.spanOfPage[run.firstPage+pages-1] = id
	return id, fresh
}

func (a *pageArena) findRun(state spanState, pages uint32) spanID {
	for _, bin := range a.free[state][binOf(pages):] {
		for id := bin.head; id != 0; id = id.get().next {
			if id.get().pages >= pages {
				return id
			}
		}
	}
	return 0
}

// gather is for when the addresses are used up. It cleans all free pages, which joins their runs, and returns one that is long enough, if any.
func (a *pageArena) gather(pages uint32) spanID {
	for {
		a.releasePages(a.freePages[dirtyRun], func() bool { return true })
		if id := a.findRun(cleanRun, pages); id != 0 || a.releasing == 0 && a.freePages[dirtyRun] == 0 {
			return id
		}
		a.mu.Unlock()
		runtime.Gosched()
		a.mu.Lock()
	}
}

// extend makes a free run of pages that were never used. Like the Go runtime,
// it gives up if the system refuses: callers that mind Occupancy never get that far.
func (a *pageArena) extend(pages uint32) spanID {
	if err := a.commitThrough(int(a.frontier) + int(pages)); err != nil {
		panic("mem: out of memory: " + err.Error())
	}
	id := a.newSpan()
	a.linkRun(id, a.frontier, pages, cleanRun)
	a.frontier += pages
	return id
}

func (a *pageArena) newSpan() spanID {
	if id := a.spareSpans.head; id != 0 {
		a.spareSpans.remove(id)
		return id
	}
	a.spanCount++
	return a.spanCount - 1
}

func (a *pageArena) linkRun(id spanID, firstPage, pages uint32, state spanState) {
	*id.get() = span{firstPage: firstPage, pages: pages, state: state}
	a.spanOfPage[firstPage], a.spanOfPage[firstPage+pages-1] = id, id
	a.free[state][binOf(pages)].push(id)
	a.freePages[state] += pages
}

func (a *pageArena) unlinkRun(id spanID) {
	s := id.get()
	a.free[s.state][binOf(s.pages)].remove(id)
	a.freePages[s.state] -= s.pages
}

func (a *pageArena) give(id spanID) {
	id.get().setHuge(false)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.merge(id, dirtyRun)
}

// merge frees a span and joins it with neighbours in the same state.
func (a *pageArena) merge(id spanID, state spanState) {
	first, pages := id.get().firstPage, id.get().pages
	for _, page := range [...]uint32{first - 1, first + pages} {
		if page == 0 || page == a.frontier {
			continue
		}
		if other := a.spanOfPage[page]; other.get().state == state {
			a.unlinkRun(other)
			first, pages = min(first, other.get().firstPage), pages+other.get().pages
			a.spareSpans.push(other)
		}
	}
	a.linkRun(id, first, pages, state)
}

// ReleaseIdle gives back to the system as many free pages as went unused since the last call.
// Pages in steady reuse stay, which saves their page faults. It calls goOn between steps, and stops if that returns false.
func ReleaseIdle(goOn func() bool) {
	a := &arena
	a.mu.Lock()
	defer a.mu.Unlock()
	a.releasePages(a.idleDirtyPages, goOn)
}

// ReleaseAll gives every free page back to the system.
func ReleaseAll() {
	a := &arena
	a.mu.Lock()
	defer a.mu.Unlock()
	a.releasePages(a.freePages[dirtyRun], func() bool { return true })
}

func (a *pageArena) releasePages(goal uint32, goOn func() bool) {
	for done, more := uint32(0), true; more && done < goal && a.freePages[dirtyRun] > 0; {
		id := a.findRun(dirtyRun, 1)
		s := id.get()
		a.unlinkRun(id)
		// The steps are short, as the kernel makes other threads' page faults wait meanwhile.
		if step := releaseStepPages - s.firstPage%releaseStepPages; s.pages > step {
			a.linkRun(a.newSpan(), s.firstPage+step, s.pages-step, dirtyRun)
			s.pages = step
			a.spanOfPage[s.firstPage+step-1] = id
		}
		s.state = inUse // Keeps others off it while the lock is not held.
		done += s.pages
		a.releasing++
		a.mu.Unlock()
		release(s.start(), s.bytes())
		more = goOn()
		a.mu.Lock()
		a.releasing--
		a.merge(id, cleanRun)
	}
	a.idleDirtyPages = a.freePages[dirtyRun]
}

func (a *pageArena) giveAll(owner uint32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id := range a.spanCount {
		if s := id.get(); s.owner == owner && s.takeBack() {
			s.setHuge(false)
			a.merge(id, dirtyRun)
		}
	}
}
