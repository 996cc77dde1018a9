package persist

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A backlog is what has been saved and not written. It is in blocks, as growing one buffer would hold up a writer for milliseconds.
type backlog struct {
	mu      sync.Mutex
	blocks  [][]byte
	bytes   atomic.Int64
	refused atomic.Bool // a write has been postponed

	// admit is asked for memory beyond maxUnaskedBytes, which only writes that cannot be postponed lead to.
	admit func(bytes int64) bool
	lost  atomic.Bool // it said no, and a piece was dropped
}

const maxUnaskedBytes = 2 * maxBacklogBytes

var errBacklogTooLarge = errors.New("there is no memory for the old values of what was written meanwhile")

func (b *backlog) err() error {
	if b.lost.Load() {
		return errBacklogTooLarge
	}
	return nil
}

func (b *backlog) add(piece []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size := int64(len(piece)); b.lost.Load() || b.bytes.Load()+size > maxUnaskedBytes && !b.admit(size) {
		b.lost.Store(true)
		return
	}
	b.bytes.Add(int64(len(piece)))
	for len(piece) > 0 {
		if len(b.blocks) == 0 || len(b.blocks[len(b.blocks)-1]) == writeBytes {
			b.blocks = append(b.blocks, mem.Borrow(writeBytes))
		}
		last := &b.blocks[len(b.blocks)-1]
		n := min(len(piece), writeBytes-len(*last))
		*last, piece = append(*last, piece[:n]...), piece[n:]
	}
}

// writeOldest removes a block, of which there must be one, and passes it to write.
func (b *backlog) writeOldest(write func([]byte)) {
	b.mu.Lock()
	block := b.blocks[0]
	b.blocks = slices.Delete(b.blocks, 0, 1)
	b.bytes.Add(-int64(len(block)))
	b.mu.Unlock()
	write(block)
	mem.Return(block)
}

func (b *backlog) isFull() bool {
	full := b.bytes.Load() >= maxBacklogBytes
	if full {
		b.refused.Store(true)
	}
	return full
}
