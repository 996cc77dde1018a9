package engine

import (
	"math"

	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// KeyCount parses argument i as the number of keys that follow, at least one.
func (c *Call) KeyCount(i int) (int, error) {
	n, err := c.IntBetween(i, 1, math.MaxInt64, Error("ERR numkeys should be greater than 0"))
	return int(n), err
}

// WriteFirst is Write for the first of the arguments from first to last that exists. It returns nil if none does.
func (c *Call) WriteFirst(first, last int, want value.Type) (*Key, error) {
	for i := first; i <= last; i++ {
		k, err := c.Write(i, want)
		if err != nil || k.Exists() {
			return k, err
		}
		k.Close()
	}
	return nil, nil
}

// A MultiPop holds the arguments that LMPOP, ZMPOP and their blocking forms share.
type MultiPop struct {
	Block
	// Back says that the second word was given.
	Back  bool
	Count int
}

// MultiPop parses "numkeys key [key ...] <front | back> [COUNT count]" from argument at on.
func (c *Call) MultiPop(at int, t value.Type, front, back string) (p MultiPop, err error) {
	keys, err := c.KeyCount(at)
	if err != nil {
		return p, err
	}
	p.FirstKey, p.LastKey, p.Type = at+1, at+min(keys, len(c.Args)), t
	if p.Back = c.Is(p.LastKey+1, back); !p.Back && !c.Is(p.LastKey+1, front) {
		return p, ErrSyntax
	}
	next, count := p.LastKey+2, int64(1)
	if c.Is(next, "count") && next+1 < len(c.Args) {
		count, err = c.IntBetween(next+1, 1, math.MaxInt64, Error("ERR count should be greater than 0"))
		next += 2
	}
	if p.Count = int(count); err == nil && next < len(c.Args) {
		err = ErrSyntax
	}
	return p, err
}

// PopCount parses the optional count that follows the key of SPOP, ZPOPMIN and ZPOPMAX.
func (c *Call) PopCount() (int, error) {
	switch len(c.Args) {
	case 2:
		return 1, nil
	case 3:
		return c.Count(2)
	}
	return 0, ErrSyntax
}
