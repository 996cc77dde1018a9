package zsetcmd

import (
	"math"
	"math/rand/v2"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/zset"
)

func zscan(c *engine.Call) error {
	scan, err := c.ScanCursor(2)
	if err != nil {
		return err
	}
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	if s.Len() > 0 {
		if err := c.ScanOptions(&scan, 3, func(i int) (int, error) { return 0, scanOptionError(c, i) }); err != nil {
			return err
		}
	}
	var digits [48]byte
	start, written := c.Reply.Mark(), 0
	visit := func(member []byte, score float64) {
		if scan.Count--; scan.Matches(member) {
			c.Reply.Bulk(member)
			c.Reply.Bulk(number.AppendFloat(digits[:0], score))
			written += 2
		}
	}
	for more := true; more; more = scan.Cursor != 0 && scan.Count > 0 {
		scan.Cursor = s.Scan(scan.Cursor, visit)
	}
	c.ReplyScan(start, scan.Cursor, written)
	return nil
}

func scanOptionError(c *engine.Call, i int) error {
	if c.Is(i, "novalues") {
		return engine.Error("ERR NOVALUES option can only be used in HSCAN")
	}
	return engine.ErrSyntax
}

func zrandmember(c *engine.Call) error {
	if len(c.Args) > 2 {
		return randomMembers(c)
	}
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	if s.Len() == 0 {
		c.Reply.Null()
	} else {
		list{reply: c.Reply}.add(s.Random())
	}
	return nil
}

func randomMembers(c *engine.Call) error {
	count, err := c.IntBetween(2, -math.MaxInt64, math.MaxInt64, nil)
	withScores := len(c.Args) == 4
	switch {
	case err != nil:
		return err
	case len(c.Args) > 4, withScores && !c.Is(3, "withscores"):
		return engine.ErrSyntax
	case withScores && max(count, -count) > math.MaxInt64/2:
		return engine.ErrOutOfRange
	}
	s, err := read(c, 1)
	switch {
	case err != nil:
		return err
	case count >= int64(s.Len()) || s.Len() == 0:
		s.Walk(zset.Span{To: s.Len()}, true, startList(c.Reply, s.Len(), withScores).add)
	case count >= 0:
		const movedRankBytes = 48
		if err := c.Reserve(int(count) * movedRankBytes); err != nil {
			return err
		}
		sampleDistinct(s, int(count), startList(c.Reply, int(count), withScores))
	default:
		return sampleRepeating(c, s, int(-count), withScores)
	}
	return nil
}

// sampleDistinct takes the first steps of a shuffle of the ranks, and stores only those that moved.
func sampleDistinct(s zset.Set, count int, into list) {
	moved := make(map[int]int, count)
	rankAt := func(i int) int {
		if rank, ok := moved[i]; ok {
			return rank
		}
		return i
	}
	for i := range count {
		chosen := i + rand.IntN(s.Len()-i)
		into.add(s.At(rankAt(chosen)))
		moved[chosen] = rankAt(i)
	}
}

func sampleRepeating(c *engine.Call, s zset.Set, count int, withScores bool) error {
	into := listOf(c.Reply, withScores)
	return c.ReplyDraws(count, into.valuesEach(), func() { into.add(s.Random()) })
}
