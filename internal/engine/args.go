package engine

import (
	"math"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// Is reports whether an argument is the given word, in any letter case.
func Is(arg []byte, word string) bool { return arguments.Is(arg, word) }

// ExpireAt parses argument i, which must be at least least, into Unix milliseconds.
func (c *Call) ExpireAt(i int, unit arguments.ExpiryUnit, least int64) (int64, error) {
	return c.Expiry(i, unit, least, c.Command.FullName)
}

// Timeout converts milliseconds from TimeoutMillis, without overflow.
func Timeout(millis int64) time.Duration {
	const century = 100 * 365 * 24 * 3600 * 1000
	return time.Duration(min(millis, century)) * time.Millisecond
}

// SubcommandSyntaxError is the error for a subcommand with too many or too few arguments for its form.
func (c *Call) SubcommandSyntaxError() error {
	return Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.",
		Quotable(c.Args[1]), strings.ToUpper(string(c.Args[0])))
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
