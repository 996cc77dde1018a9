package cold

import "sync/atomic"

// Parts is the bookkeeping of a value that is compressed a part at a time, such as the chunks of a list.
//
// Nothing records when each part was used. A value whose key has gone unused is swept once. A large
// one that is in use is swept now and then, and less often the more of that work reads have undone.
type Parts struct {
	// Cursor is where the sweep goes on. Its meaning is the type's; a sweep starts at zero.
	Cursor uint64
	read   uint64 // one more than a place that has been read; atomic

	savedBytes int
	count      int32
	balance    int32 // of parts that were compressed and expanded since the last sweep began
	sweptAt    uint32
	backoff    uint8
	sweeping   bool
	unfinished bool // some parts served only as samples
	seen       bool
}

// Any reports whether some part is compressed.
func (p *Parts) Any() bool { return p.count > 0 }

// SavedBytes is how much longer the parts would be if they were expanded.
func (p *Parts) SavedBytes() int { return p.savedBytes }

// Add counts a Block as a part.
func (p *Parts) Add(b Block) {
	p.count++
	p.savedBytes += b.Len() - len(b)
	p.balance++
}

// Remove undoes Add. It does not release the Block.
func (p *Parts) Remove(b Block) {
	p.count--
	p.savedBytes -= b.Len() - len(b)
}

// NoteRead says that a client has had a compressed part expanded. Readers may call it at once.
func (p *Parts) NoteRead(place uint64) { atomic.StoreUint64(&p.read, place+1) }

// TakeRead returns the last place that NoteRead has got since the last call.
func (p *Parts) TakeRead() (place uint64, ok bool) {
	read := atomic.SwapUint64(&p.read, 0)
	return read - 1, read != 0
}

// NoteWarmed says that a part has been expanded for good, because it is being read.
func (p *Parts) NoteWarmed() {
	const cost = 4
	p.balance = max(p.balance-cost, -1<<30)
}

// Resume has a sweep that is Needed start at a cursor, as something there has just been expanded to be changed.
func (p *Parts) Resume(cursor uint64) {
	if !p.sweeping {
		p.Cursor = cursor
	}
}

const (
	sweepSeconds = 60
	maxBackoff   = 6
	// minBusyBytes is the size from which a value in use is taken to have parts that are not.
	minBusyBytes = 256 << 10
)

// Wants reports whether a value of that size is due for a Step.
func (p *Parts) Wants(c *Compressor, size int) bool {
	if !p.seen {
		p.seen, p.unfinished, p.sweptAt = true, true, uint32(c.Now)
	}
	since := int64(uint32(c.Now) - p.sweptAt)
	switch {
	case p.sweeping || c.Urgency >= Needed:
		return true
	case c.Unused:
		return p.unfinished || since >= c.Idle || since >= sweepSeconds<<p.backoff
	}
	return size >= minBusyBytes && since >= sweepSeconds<<p.backoff
}

// Step runs a step of a sweep, which reports whether there is more, as Step then does.
func (p *Parts) Step(c *Compressor, step func() (more bool)) bool {
	if !p.sweeping {
		if p.backoff = min(p.backoff+1, maxBackoff); p.balance > 0 || p.unfinished {
			p.backoff = 0
		}
		if c.Urgency != Needed {
			p.Cursor = 0
		}
		p.balance, p.unfinished = 0, false
	}
	sampled := c.Sampled
	p.sweeping = step()
	if p.unfinished = p.unfinished || c.Sampled > sampled; !p.sweeping {
		p.Cursor, p.sweptAt = 0, uint32(c.Now)
	}
	return p.sweeping
}
