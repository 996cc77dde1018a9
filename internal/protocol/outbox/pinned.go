package outbox

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Gatherer is TryWrite for bytes that lie in several places.
type Gatherer interface {
	TryWriteParts(parts [][]byte) (int, error)
}

// SendPinned is Send for replies with pinned texts, which become the Outbox's too. They are never
// copied, but count as queued all the same: their memory may be kept for this connection alone.
func (o *Outbox) SendPinned(socket Gatherer, replies []byte, texts []resp.PinnedText) error {
	o.gatherer = socket
	parts, from := make([][]byte, 0, 2*len(texts)+1), 0
	for _, text := range texts {
		parts, from = append(parts, replies[from:text.At], text.Bytes), text.At
	}
	parts = append(parts, replies[from:])

	written := 0
	caughtUp := o.beginSend(replies)
	if caughtUp {
		written = o.writeParts(parts)
	}
	for i, part := range parts {
		rest := part[min(written, len(part)):]
		written -= len(part) - len(rest)
		queue, pinned := len(rest) > 0 && o.admit(len(rest)), i%2 == 1
		switch {
		case pinned && queue:
			o.unsent = append(o.unsent, chunk{rest, texts[i/2].Pin})
		case pinned:
			texts[i/2].Release()
		case queue:
			o.enqueueCopy(rest)
		}
	}
	mem.Return(replies)
	return o.endSend()
}

func (o *Outbox) writeParts(parts [][]byte) int {
	return o.noteWrite(o.gatherer.TryWriteParts(firstBytes(parts, o.allowance)))
}

// firstBytes returns up to n bytes of the parts, which it leaves as they are.
func firstBytes(parts [][]byte, n int) [][]byte {
	for i, part := range parts {
		if len(part) > n {
			return append(parts[:i:i], part[:n])
		}
		n -= len(part)
	}
	return parts
}

// A chunk is output that waits: a borrowed buffer, or the end of a pinned text.
type chunk struct {
	bytes []byte
	pin   mem.Pin
}

func (c *chunk) isPinned() bool { return c.pin.Bytes != nil }

// isFull is true of a pinned text too, which has no spare capacity.
func (c *chunk) isFull() bool { return len(c.bytes) == cap(c.bytes) }

func (c *chunk) release() {
	if c.isPinned() {
		c.pin.Release()
	} else {
		mem.Return(c.bytes)
	}
	*c = chunk{}
}
