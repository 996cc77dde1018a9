package streamcmd

import (
	"bytes"
	"math"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/stream"
)

func xlen(c *engine.Call) error {
	_, s, err := open(c, 1, engine.ForRead)
	if s == nil {
		c.Reply.Int(0)
	} else {
		c.Reply.Int(s.Len())
	}
	return err
}

func xrange(c *engine.Call) error    { return replyRange(c, c.Args[2], c.Args[3], false) }
func xrevrange(c *engine.Call) error { return replyRange(c, c.Args[3], c.Args[2], true) }

func replyRange(c *engine.Call, start, end []byte, reverse bool) error {
	low, high, err := parseRange(start, end)
	count := int64(math.MaxInt64)
	for i := 4; i < len(c.Args) && err == nil; i += 2 {
		if !c.Is(i, "count") || i+1 == len(c.Args) {
			return engine.ErrSyntax
		}
		count, err = c.Int(i + 1)
	}
	if err != nil {
		return err
	}
	switch _, s, err := open(c, 1, engine.ForRead); {
	case err != nil:
		return err
	case s == nil:
		c.Reply.Array(0)
	case count <= 0:
		c.Reply.NullArray()
	default:
		writeRange(c.Reply, s, low, high, int(count), reverse)
	}
	return nil
}

// prefetchRange loads the chunk of the ID in argument 2.
func prefetchRange(cell *value.Cell, args [][]byte, _ *value.Hint) (again bool) {
	if s := stream.Of(cell); s != nil {
		if id, err := parseBound(bytes.TrimPrefix(args[2], []byte("(")), 0); err == nil {
			s.PrefetchChunk(id)
		}
	}
	return false
}
