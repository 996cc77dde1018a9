package zsetcmd

import (
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// read opens argument i as a sorted set.
func read(c *engine.Call, i int) (zset.Set, error) {
	k, err := c.Read(i, value.ZSet)
	if err != nil {
		return zset.Set{}, err
	}
	return zset.Of(&k.Cell), nil
}

// addOptions are the words between the key and the first score of a ZADD.
type addOptions struct {
	mode         zset.Mode
	countChanged bool
	firstScore   int
}

func parseAddOptions(args [][]byte, mode zset.Mode) addOptions {
	o := addOptions{mode: mode, firstScore: 2}
	for ; o.firstScore < len(args); o.firstScore++ {
		switch word := args[o.firstScore]; {
		case len(word) == 0 || word[0] <= '9':
			return o
		case engine.Is(word, "nx"):
			o.mode |= zset.OnlyNew
		case engine.Is(word, "xx"):
			o.mode |= zset.OnlyExisting
		case engine.Is(word, "gt"):
			o.mode |= zset.OnlyGreater
		case engine.Is(word, "lt"):
			o.mode |= zset.OnlyLess
		case engine.Is(word, "incr"):
			o.mode |= zset.Increment
		case engine.Is(word, "ch"):
			o.countChanged = true
		default:
			return o
		}
	}
	return o
}

func (o addOptions) check(args int) error {
	both := func(a, b zset.Mode) bool { return o.mode&a != 0 && o.mode&b != 0 }
	switch rest := args - o.firstScore; {
	case rest == 0 || rest%2 != 0:
		return engine.ErrSyntax
	case both(zset.OnlyNew, zset.OnlyExisting):
		return engine.Error("ERR XX and NX options at the same time are not compatible")
	case both(zset.OnlyNew, zset.OnlyGreater|zset.OnlyLess), both(zset.OnlyGreater, zset.OnlyLess):
		return engine.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.mode&zset.Increment != 0 && rest > 2:
		return engine.Error("ERR INCR option supports a single increment-element pair")
	}
	return nil
}

// add is ZADD, and with Increment as its mode ZINCRBY.
func add(mode zset.Mode) func(*engine.Call) error {
	return func(c *engine.Call) error {
		o := parseAddOptions(c.Args, mode)
		if err := o.check(len(c.Args)); err != nil {
			return err
		}
		scores := make([]float64, 0, 16)
		for i := o.firstScore; i < len(c.Args); i += 2 {
			score, err := c.Float(i)
			if err != nil {
				return err
			}
			scores = append(scores, score)
		}
		if o.mode&zset.Increment != 0 {
			return increment(c, scores[0], o.mode)
		}
		return Add(c, scores, 2, o.mode, o.countChanged)
	}
}

// Add finishes ZADD, or GEOADD, once it is parsed. The arguments end with a
// group of width words for each score, and each group ends with a member.
func Add(c *engine.Call, scores []float64, width int, mode zset.Mode, countChanged bool) error {
	k, err := c.Write(1, value.ZSet)
	if err != nil {
		return err
	}
	s, groups := zset.Of(&k.Cell), c.Args[len(c.Args)-width*len(scores):]
	if len(scores) > 1 && (k.Exists() || mode&zset.OnlyExisting == 0) {
		s.Expect(len(scores))
	}
	var counts [zset.Added + 1]int
	for i, score := range scores {
		_, outcome := s.Update(groups[(i+1)*width-1], score, mode)
		counts[outcome]++
	}
	count := counts[zset.Added]
	if count+counts[zset.Changed] > 0 {
		k.Changed(config.EventSortedSet, "zadd")
	}
	if countChanged {
		count += counts[zset.Changed]
	}
	c.Reply.Int(count)
	return nil
}

func increment(c *engine.Call, by float64, mode zset.Mode) error {
	k, err := c.Write(1, value.ZSet)
	if err != nil {
		return err
	}
	score, outcome := zset.Of(&k.Cell).Update(c.Args[len(c.Args)-1], by, mode)
	switch outcome {
	case zset.NotANumber:
		return engine.Error("ERR resulting score is not a number (NaN)")
	case zset.Skipped:
		c.Reply.Null()
		return nil
	case zset.Added, zset.Changed:
		k.Changed(config.EventSortedSet, "zincr")
	}
	c.Reply.Float(score)
	return nil
}

func zrem(c *engine.Call) error {
	k, err := c.Write(1, value.ZSet)
	if err != nil {
		return err
	}
	removed := 0
	for _, member := range c.Args[2:] {
		if zset.Of(&k.Cell).Remove(member) {
			removed++
		}
	}
	if removed > 0 {
		k.Changed(config.EventSortedSet, "zrem")
	}
	c.Reply.Int(removed)
	return nil
}

func zcard(c *engine.Call) error {
	s, err := read(c, 1)
	if err == nil {
		c.Reply.Int(s.Len())
	}
	return err
}

func zscore(c *engine.Call) error {
	s, err := read(c, 1)
	if err != nil {
		return err
	}
	for _, member := range c.Args[2:] {
		if score, ok := s.Score(member); ok {
			c.Reply.Float(score)
		} else {
			c.Reply.Null()
		}
	}
	return nil
}

func zmscore(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	return zscore(c)
}

func rank(reverse bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		withScore := len(c.Args) == 4
		if len(c.Args) > 4 {
			return c.Command.ArityError()
		}
		if withScore && !c.Is(3, "withscore") {
			return engine.ErrSyntax
		}
		s, err := read(c, 1)
		if err != nil {
			return err
		}
		rank, score := s.Rank(c.Args[2])
		if reverse && rank >= 0 {
			rank = s.Len() - 1 - rank
		}
		switch {
		case rank < 0 && withScore:
			c.Reply.NullArray()
		case rank < 0:
			c.Reply.Null()
		case withScore:
			c.Reply.Array(2)
			c.Reply.Int(rank)
			c.Reply.Float(score)
		default:
			c.Reply.Int(rank)
		}
		return nil
	}
}
