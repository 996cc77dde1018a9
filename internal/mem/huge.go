package mem

// Random access to a large heap misses the TLB about as often as the cache, and
// huge pages cure that. But memory that is huge from the start is resident in
// steps of 2 MB, and is zeroed in the middle of a command. So pages start small,
// and a chunk is made huge in the background once nearly all of it is in use.
// Only a load, which no command waits behind, gets huge pages from the start.

const (
	chunkPages = 512
	chunkBytes = chunkPages * PageBytes
	fullChunk  = chunkPages - chunkPages/32

	maxSplitsCounted = 10
	// minEagerPages keeps a small data set from being rounded up to a chunk.
	minEagerPages = 8 * chunkPages
)

// A chunk is the arena's pages that could be one huge page.
type chunk struct {
	densePages uint16 // in use, apart from large zeroed allocations, which may never be touched
	huge       bool
	// Releasing a page splits a huge chunk. Each time doubles the rounds that it then rests.
	splits     uint8
	restRounds uint16
}

// forChunks calls visit with each chunk that a span overlaps, and by how many pages.
func (a *pageArena) forChunks(s *span, visit func(c *chunk, pages uint16)) {
	for page, end := s.firstPage, s.firstPage+s.pages; page < end; {
		next := min((page/chunkPages+1)*chunkPages, end)
		visit(&a.chunks[page/chunkPages], uint16(next-page))
		page = next
	}
}

func (c *chunk) take(pages uint16) { c.densePages += pages }
func (c *chunk) give(pages uint16) { c.densePages -= pages }

func (c *chunk) split(uint16) {
	if c.huge {
		c.huge, c.splits = false, min(c.splits+1, maxSplitsCounted)
		c.restRounds = 1 << c.splits
	}
}

// MakeHuge does one round of turning full chunks into huge pages, where the
// system can. It calls goOn after each, and stops if that returns false.
func MakeHuge(goOn func() bool) {
	a := &arena
	a.mu.Lock()
	defer a.mu.Unlock()
	for i := 0; i < len(a.chunks); i++ {
		c := &a.chunks[i]
		if c.restRounds > 0 {
			c.restRounds--
		}
		if c.huge || c.densePages < fullChunk || c.restRounds > 0 {
			continue
		}
		c.huge = true
		a.mu.Unlock()
		made := collapse(Ref(i * chunkBytes).Bytes(chunkBytes))
		more := goOn()
		a.mu.Lock()
		if !made {
			a.chunks[i].split(0)
		}
		if !more {
			return
		}
	}
}

// ExpectGrowth makes fresh memory huge as it is handed out, until done is called. That saves a page fault for each 4 KB.
func ExpectGrowth() (done func()) {
	arena.growers.Add(1)
	return func() { arena.growers.Add(-1) }
}

// startHuge makes huge the chunks that start among the next pages, which were never used.
func (a *pageArena) startHuge(pages uint32) {
	if a.growers.Load() == 0 {
		return
	}
	for i := (max(a.frontier, minEagerPages) + chunkPages - 1) / chunkPages; i*chunkPages < a.frontier+pages; i++ {
		bytes := (Ref(i) * chunkBytes).Bytes(chunkBytes)
		bytes[0] = 0 // The system collapses only a range that has a page.
		a.chunks[i].huge = collapse(bytes)
	}
}
