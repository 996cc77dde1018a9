package stringcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/str"
	"github.com/redstartdb/redstart/internal/types/str/lcs"
)

func get(c *engine.Call) error {
	k, err := c.Read(1, value.String)
	if err == nil {
		replyValue(c, k)
	}
	return err
}

func mget(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 1)
	const hugeReplyBytes = 1 << 20
	for i, sized := 1, false; i < len(c.Args); i++ {
		if !sized && len(c.Reply.Buf) > hugeReplyBytes {
			// The rest is then copied once, or refused before any of it is.
			sized, _ = true, c.Reply.Grow(replyBytesFrom(c, i))
		}
		k := c.Open(i, engine.ForRead)
		replyValue(c, k)
		k.Close()
	}
	return nil
}

// replyBytesFrom is a bound on what MGET writes for its keys from the argument first on.
func replyBytesFrom(c *engine.Call, first int) (bytes int) {
	for i := first; i < len(c.Args); i++ {
		k := c.Open(i, 0)
		if bytes += resp.BulkFraming; k.Exists() && k.Type() == value.String {
			bytes += str.Of(&k.Cell).Len()
		}
		k.Close()
	}
	return bytes
}

func strlen(c *engine.Call) error {
	k, err := c.Read(1, value.String)
	if err == nil {
		c.Reply.Int(str.Of(&k.Cell).Len())
	}
	return err
}

func getrange(c *engine.Call) error {
	start, err := c.Int(2)
	if err != nil {
		return err
	}
	end, err := c.Int(3)
	if err != nil {
		return err
	}
	k, err := c.Read(1, value.String)
	if err != nil {
		return err
	}
	text := str.Of(&k.Cell)
	from, to := str.Range(start, end, text.Len())
	c.Reply.Bulk(text.Span(from, to, new(value.Digits)))
	return nil
}

func digest(c *engine.Call) error {
	k, err := c.Read(1, value.String)
	switch {
	case err != nil:
	case k.Exists():
		hash := digestOf(str.Of(&k.Cell).Bytes(new(value.Digits)))
		c.Reply.Bulk(hash[:])
	default:
		c.Reply.Null()
	}
	return err
}

type lcsOptions struct {
	length, indexes, withLengths bool
	minLength                    int64
}

func parseLCS(c *engine.Call) (o lcsOptions, err error) {
	for i := 3; i < len(c.Args) && err == nil; i++ {
		switch {
		case c.Is(i, "len"):
			o.length = true
		case c.Is(i, "idx"):
			o.indexes = true
		case c.Is(i, "withmatchlen"):
			o.withLengths = true
		case c.Is(i, "minmatchlen") && i+1 < len(c.Args):
			i++
			o.minLength, err = c.Int(i)
		default:
			err = engine.ErrSyntax
		}
	}
	if err == nil && o.length && o.indexes {
		err = engine.Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return o, err
}

func longestCommon(c *engine.Call) error {
	first, firstErr := c.Read(1, value.String)
	second, secondErr := c.Read(2, value.String)
	if firstErr != nil || secondErr != nil {
		return engine.Error("ERR The specified keys must contain string values")
	}
	o, err := parseLCS(c)
	if err != nil {
		return err
	}
	a, b := str.Of(&first.Cell).Bytes(new(value.Digits)), str.Of(&second.Cell).Bytes(new(value.Digits))
	// The limit is that of Redis, whose table takes four bytes for each pair of positions.
	if int64(len(a)+1) > c.Settings.ProtoMaxBulkLen/4/int64(len(b)+1) {
		return engine.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	}
	if err := c.Reserve(lcs.WorkBytes(len(a), len(b))); err != nil {
		return err
	}
	switch matches := lcs.Find(a, b); {
	case o.indexes:
		o.replyMatches(c, matches)
	case o.length:
		c.Reply.Int(lcs.Length(matches))
	default:
		c.Reply.Bulk(lcs.Text(a, matches))
	}
	return nil
}

func (o lcsOptions) replyMatches(c *engine.Call, matches []lcs.Match) {
	c.Reply.Map(2)
	c.Reply.String("matches")
	start, n := c.Reply.Mark(), 0
	for _, m := range matches {
		if int64(m.Length) < o.minLength {
			continue
		}
		if n++; o.withLengths {
			c.Reply.Array(3)
		} else {
			c.Reply.Array(2)
		}
		for _, at := range [...]int{m.A, m.B} {
			c.Reply.Array(2)
			c.Reply.Int(at)
			c.Reply.Int(at + m.Length - 1)
		}
		if o.withLengths {
			c.Reply.Int(m.Length)
		}
	}
	c.Reply.ArrayAt(start, n)
	c.Reply.String("len")
	c.Reply.Int(lcs.Length(matches))
}
