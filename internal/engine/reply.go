package engine

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// ReplyElement writes an element of a collection as a binary string.
func (c *Call) ReplyElement(e value.Element) {
	if e.IsInt {
		c.Reply.BulkInt(e.Int)
	} else {
		c.Reply.Bulk(e.Text)
	}
}

// ReplyDraws writes an array of n random draws, each of which writes valuesEach
// values. The data does not bound such a reply, so it is refused as soon as the
// draws so far show that it would pass 512 MB.
func (c *Call) ReplyDraws(n, valuesEach int, draw func()) error {
	const maxBytes, sampleDraws = 512 << 20, 64
	if n > maxBytes {
		return ErrReplyTooLarge
	}
	size := func() int { return len(c.Reply.Buf) + len(c.Reply.Tokens)*mem.SizeOf[resp.Token]() }
	c.Reply.Array(n * valuesEach)
	for start, done := size(), 1; done <= n; done++ {
		draw()
		if c.Reply.Overflowed {
			return ErrOutOfMemory
		}
		if written := size() - start; written > maxBytes || done%sampleDraws == 0 && written/done*n > maxBytes {
			return ErrReplyTooLarge
		}
	}
	return nil
}
