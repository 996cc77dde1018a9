package engine

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/base/glob"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// Is reports whether argument i exists and is the given word, in any letter case.
func (c *Call) Is(i int, word string) bool { return i < len(c.Args) && Is(c.Args[i], word) }

// Strings copies the arguments from i on.
func (c *Call) Strings(i int) []string {
	texts := make([]string, 0, len(c.Args)-i)
	for _, arg := range c.Args[i:] {
		texts = append(texts, string(arg))
	}
	return texts
}

// Int parses argument i as an integer.
func (c *Call) Int(i int) (int64, error) {
	n, ok := number.ParseInt(c.Args[i])
	if !ok {
		return 0, ErrNotInteger
	}
	return n, nil
}

// IntBetween parses argument i as an integer from low to high. It fails with
// invalid, or with Redis's general errors if that is nil.
func (c *Call) IntBetween(i int, low, high int64, invalid error) (int64, error) {
	n, ok := number.ParseInt(c.Args[i])
	switch {
	case ok && n >= low && n <= high:
		return n, nil
	case invalid != nil:
		return 0, invalid
	case !ok:
		return 0, ErrNotInteger
	}
	return 0, Errorf("ERR value is out of range, value must between %d and %d", low, high)
}

// Count parses argument i as an integer that is not negative.
func (c *Call) Count(i int) (int, error) {
	n, err := c.IntBetween(i, 0, math.MaxInt64, ErrNotPositive)
	return int(n), err
}

// Float parses argument i as a double that is not NaN.
func (c *Call) Float(i int) (float64, error) {
	f, ok := number.ParseFloat(c.Args[i])
	if !ok {
		return 0, ErrNotFloat
	}
	return f, nil
}

// TimeoutSeconds parses argument i as a blocking command's timeout in seconds, and returns milliseconds.
func (c *Call) TimeoutSeconds(i int) (int64, error) {
	seconds, ok := number.ParseFloat(c.Args[i])
	if !ok {
		return 0, Error("ERR timeout is not a float or out of range")
	}
	if seconds*1000 >= math.MaxInt64 {
		return 0, errTimeoutRange
	}
	return c.checkTimeout(int64(max(math.Ceil(seconds*1000), -1)))
}

// TimeoutMillis parses argument i as a blocking command's timeout in milliseconds.
func (c *Call) TimeoutMillis(i int) (int64, error) {
	millis, ok := number.ParseInt(c.Args[i])
	if !ok {
		return 0, Error("ERR timeout is not an integer or out of range")
	}
	return c.checkTimeout(millis)
}

// Timeout converts milliseconds from TimeoutMillis, without overflow.
func Timeout(millis int64) time.Duration {
	const century = 100 * 365 * 24 * 3600 * 1000
	return time.Duration(min(millis, century)) * time.Millisecond
}

const errTimeoutRange Error = "ERR timeout is out of range"

func (c *Call) checkTimeout(millis int64) (int64, error) {
	switch {
	case millis < 0:
		return 0, Error("ERR timeout is negative")
	case millis > math.MaxInt64-c.Now:
		return 0, errTimeoutRange
	}
	return millis, nil
}

// A Scan holds the arguments that SCAN, HSCAN, SSCAN and ZSCAN share.
type Scan struct {
	Cursor  uint64
	Count   int
	Pattern []byte // nil matches everything
}

// ScanCursor parses argument i as a cursor.
func (c *Call) ScanCursor(i int) (Scan, error) {
	cursor, err := strconv.ParseUint(string(c.Args[i]), 10, 64)
	if err != nil {
		return Scan{}, Error("ERR invalid cursor")
	}
	return Scan{Cursor: cursor, Count: 10}, nil
}

// ScanOptions parses MATCH and COUNT from argument i on. It passes the index of
// any other word to option, if set, which returns how many arguments it took.
func (c *Call) ScanOptions(s *Scan, i int, option func(i int) (taken int, err error)) error {
	for taken := 0; i < len(c.Args); i += taken {
		taken = 2
		switch hasValue := i+1 < len(c.Args); {
		case hasValue && c.Is(i, "count"):
			count, err := c.Int(i + 1)
			if err != nil {
				return err
			}
			if s.Count = int(count); count < 1 {
				return ErrSyntax
			}
		case hasValue && c.Is(i, "match"):
			s.Match(c.Args[i+1])
		case option == nil:
			return ErrSyntax
		default:
			var err error
			if taken, err = option(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// Match sets the pattern. As on Redis, a lone star matches even the empty string.
func (s *Scan) Match(pattern []byte) {
	if s.Pattern = pattern; string(pattern) == "*" {
		s.Pattern = nil
	}
}

// Matches reports whether text passes the pattern.
func (s *Scan) Matches(text []byte) bool { return s.Pattern == nil || glob.Match(s.Pattern, text) }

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

// SubcommandSyntaxError is the error for a subcommand with too many or too few arguments for its form.
func (c *Call) SubcommandSyntaxError() error {
	return Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.",
		Quotable(c.Args[1]), strings.ToUpper(string(c.Args[0])))
}
