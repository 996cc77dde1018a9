package arguments

import (
	"bytes"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/glob"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Scan holds the arguments that SCAN, HSCAN, SSCAN and ZSCAN share.
type Scan struct {
	Cursor  uint64
	Count   int
	Pattern []byte // nil matches everything
	// Prefix is what all that matches starts with.
	Prefix []byte
}

// ScanCursor parses argument i as a cursor.
func (l *List) ScanCursor(i int) (Scan, error) {
	cursor, err := strconv.ParseUint(string(l.Args[i]), 10, 64)
	if err != nil {
		return Scan{}, resp.Error("ERR invalid cursor")
	}
	return Scan{Cursor: cursor, Count: 10}, nil
}

// ScanOptions parses MATCH and COUNT from argument i on. It passes the index of
// any other word to option, if set, which returns how many arguments it took.
func (l *List) ScanOptions(s *Scan, i int, option func(i int) (taken int, err error)) error {
	for taken := 0; i < len(l.Args); i += taken {
		taken = 2
		switch hasValue := i+1 < len(l.Args); {
		case hasValue && l.Is(i, "count"):
			count, err := l.Int(i + 1)
			if err != nil {
				return err
			}
			if s.Count = int(count); count < 1 {
				return ErrSyntax
			}
		case hasValue && l.Is(i, "match"):
			s.Match(l.Args[i+1])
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
	if s.Pattern, s.Prefix = glob.Shorten(pattern), glob.Prefix(pattern); string(pattern) == "*" {
		s.Pattern = nil
	}
}

// Matches reports whether text passes the pattern.
func (s *Scan) Matches(text []byte) bool { return s.Pattern == nil || s.matchesPattern(text) }

func (s *Scan) matchesPattern(text []byte) bool {
	n := len(s.Prefix)
	if n == 0 || n == len(text) { // An empty rest would not match a star.
		return glob.Match(s.Pattern, text)
	}
	return bytes.HasPrefix(text, s.Prefix) && glob.Match(s.Pattern[n:], text[n:])
}
