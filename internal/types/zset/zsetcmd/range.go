package zsetcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// A rangeForm is what a command's name says about its range.
type rangeForm struct {
	by      measure
	reverse bool
	general bool // options may change the two above
	store   bool
}

// A rangeQuery is a parsed ZRANGE, or one of its relatives.
type rangeQuery struct {
	interval
	reverse, withScores bool
	offset, limit       int64
}

// parse reads the arguments after the key, which is at an index.
func (q *rangeQuery) parse(c *engine.Call, key int, form rangeForm) (err error) {
	q.by, q.reverse, q.limit = form.by, form.reverse, -1
	for i := key + 3; i < len(c.Args); i++ {
		switch {
		case !form.store && c.Is(i, "withscores"):
			q.withScores = true
		case i+2 < len(c.Args) && c.Is(i, "limit"):
			if q.offset, err = c.Int(i + 1); err != nil {
				return err
			}
			if q.limit, err = c.Int(i + 2); err != nil {
				return err
			}
			i += 2
		case form.general && !q.reverse && c.Is(i, "rev"):
			q.reverse = true
		case form.general && q.by == byRank && c.Is(i, "byscore"):
			q.by = byScore
		case form.general && q.by == byRank && c.Is(i, "bylex"):
			q.by = byLex
		default:
			return engine.ErrSyntax
		}
	}
	switch {
	case q.by == byRank && q.limit != -1:
		return engine.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	case q.by == byLex && q.withScores:
		return engine.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
	case q.by != byRank && q.reverse:
		return q.interval.parse(c.Args[key+2], c.Args[key+1])
	}
	return q.interval.parse(c.Args[key+1], c.Args[key+2])
}

// selection returns the ranks that the query asks for.
func (q *rangeQuery) selection(s zset.Set) zset.Span {
	span := q.span(s)
	if q.by == byRank {
		if q.reverse {
			return zset.Span{From: s.Len() - span.To, To: s.Len() - span.From}
		}
		return span
	}
	if q.offset < 0 || q.offset >= int64(span.Len()) {
		return zset.Span{}
	}
	skip := int(q.offset)
	count := span.Len() - skip
	if q.limit >= 0 {
		count = int(min(int64(count), q.limit))
	}
	if q.reverse {
		return zset.Span{From: span.To - skip - count, To: span.To - skip}
	}
	return zset.Span{From: span.From + skip, To: span.From + skip + count}
}

func (form rangeForm) run(c *engine.Call) error {
	var q rangeQuery
	key := 1
	if form.store {
		key = 2
	}
	if err := q.parse(c, key, form); err != nil {
		return err
	}
	s, err := read(c, key)
	if err != nil {
		return err
	}
	span := q.selection(s)
	if !form.store {
		s.Skim(span, q.reverse, startList(c.Reply, span.Len(), q.withScores).add)
		return nil
	}
	b := NewBuilder(c)
	defer b.Release()
	b.AppendSpan(s, span)
	return Store(c, 1, b, "zrangestore")
}

// NewBuilder returns a Builder that is charged to the command.
func NewBuilder(c *engine.Call) *zset.Builder {
	b := zset.NewBuilder()
	b.Room = c.Allowance()
	return b
}

// reserveSort fails if the Builder has run out of room, or would in sorting.
func reserveSort(c *engine.Call, b *zset.Builder) error {
	if err := c.Allowed(); err != nil {
		return err
	}
	return c.Reserve(b.SortBytes())
}

// Store replaces argument i with the elements of b, or deletes it if there are none, and replies with their number.
func Store(c *engine.Call, i int, b *zset.Builder, event string) error {
	if err := reserveSort(c, b); err != nil {
		return err
	}
	if err := c.ReserveData(b.StoredBytes()); err != nil {
		return err
	}
	if k := c.Open(i, engine.ForWrite); b.Len() == 0 {
		k.Remove()
	} else {
		b.Store(&k.Cell)
		k.SetExpireAt(0)
		k.Replaced(config.EventSortedSet, event)
	}
	c.Reply.Int(b.Len())
	return nil
}

// A list writes elements into an array reply.
type list struct {
	reply              *resp.Writer
	withScores, nested bool
}

// listOf returns the usual list, where elements with scores are pairs in RESP3 and flat in RESP2.
func listOf(reply *resp.Writer, withScores bool) list {
	return list{reply, withScores, withScores && reply.RESP3}
}

// startList starts an array of n elements.
func startList(reply *resp.Writer, n int, withScores bool) list {
	l := listOf(reply, withScores)
	reply.Array(n * l.valuesEach())
	return l
}

func (l list) valuesEach() int {
	if l.withScores && !l.nested {
		return 2
	}
	return 1
}

func (l list) add(member []byte, score float64) bool {
	if l.nested {
		l.reply.Array(2)
	}
	if l.reply.Bulk(member); l.withScores {
		l.reply.Float(score)
	}
	return !l.reply.Overflowed
}

func count(by measure) func(*engine.Call) error {
	return func(c *engine.Call) error {
		in := interval{by: by}
		if err := in.parse(c.Args[2], c.Args[3]); err != nil {
			return err
		}
		s, err := read(c, 1)
		if err == nil {
			c.Reply.Int(in.span(s).Len())
		}
		return err
	}
}

func removeRange(by measure) func(*engine.Call) error {
	return func(c *engine.Call) error {
		in := interval{by: by}
		if err := in.parse(c.Args[2], c.Args[3]); err != nil {
			return err
		}
		k, err := c.Write(1, value.ZSet)
		if err != nil {
			return err
		}
		s := zset.Of(&k.Cell)
		span := in.span(s)
		if span.Len() > 0 {
			s.RemoveSpan(span)
			k.Changed(config.EventSortedSet, c.Command.Name)
		}
		c.Reply.Int(span.Len())
		return nil
	}
}
