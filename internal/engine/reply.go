package engine

import (
	"strings"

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

// ReplyScan makes a scan's reply of the next cursor and the n values written since start.
func (c *Call) ReplyScan(start resp.Mark, next uint64, n int) {
	end := c.Reply.Mark()
	c.Reply.Array(2)
	c.Reply.BulkInt(int64(next))
	c.Reply.Array(n)
	c.Reply.MoveBack(end, start)
}

// Help returns the HELP subcommand of a container, which lists the others from their declarations.
func Help() *Command {
	return &Command{
		Name: "help", Arity: 2, Flags: Loading | Stale, Complexity: "O(1)",
		Summary: "Lists the subcommands.",
		Run: func(c *Call) error {
			c.ReplyHelp(c.Command.Parent.Name, c.Command.Parent.Subcommands)
			return nil
		},
	}
}

// ReplyHelp lists the subcommands of a container.
func (c *Call) ReplyHelp(container string, subcommands []*Command) {
	c.Reply.Array(1 + 2*len(subcommands))
	c.Reply.Status(strings.ToUpper(container) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
	for _, sub := range subcommands {
		c.Reply.Status(strings.TrimSpace(strings.ToUpper(sub.Name) + " " + sub.Syntax))
		c.Reply.Status("    " + sub.Summary)
	}
}
