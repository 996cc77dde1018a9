// Package arguments parses the arguments of a command, and words the errors as Redis does.
// Handlers reach it through engine.Call, which embeds a List.
package arguments

import (
	"math"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A List is the arguments of one command, starting with its name.
type List struct {
	Args [][]byte
	// Now is in Unix milliseconds. It stands still through a transaction or script.
	Now int64
}

// The errors of parsing.
const (
	ErrSyntax      resp.Error = "ERR syntax error"
	ErrNotInteger  resp.Error = "ERR value is not an integer or out of range"
	ErrNotFloat    resp.Error = "ERR value is not a valid float"
	ErrNotPositive resp.Error = "ERR value is out of range, must be positive"
)

var lowerCase = func() (lower [256]byte) {
	for c := range lower {
		if lower[c] = byte(c); c >= 'A' && c <= 'Z' {
			lower[c] += 'a' - 'A'
		}
	}
	return lower
}()

// Is reports whether an argument is the given word, in any letter case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if lowerCase[c] != lowerCase[word[i]] {
			return false
		}
	}
	return true
}

// Is reports whether argument i exists and is the given word, in any letter case.
func (l *List) Is(i int, word string) bool { return i < len(l.Args) && Is(l.Args[i], word) }

// Strings copies the arguments from i on.
func (l *List) Strings(i int) []string {
	texts := make([]string, 0, len(l.Args)-i)
	for _, arg := range l.Args[i:] {
		texts = append(texts, string(arg))
	}
	return texts
}

// Int parses argument i as an integer.
func (l *List) Int(i int) (int64, error) {
	n, ok := number.ParseInt(l.Args[i])
	if !ok {
		return 0, ErrNotInteger
	}
	return n, nil
}

// IntBetween parses argument i as an integer from low to high. It fails with
// invalid, or with Redis's general errors if that is nil.
func (l *List) IntBetween(i int, low, high int64, invalid error) (int64, error) {
	n, ok := number.ParseInt(l.Args[i])
	switch {
	case ok && n >= low && n <= high:
		return n, nil
	case invalid != nil:
		return 0, invalid
	case !ok:
		return 0, ErrNotInteger
	}
	return 0, resp.Errorf("ERR value is out of range, value must between %d and %d", low, high)
}

// Count parses argument i as an integer that is not negative.
func (l *List) Count(i int) (int, error) {
	n, err := l.IntBetween(i, 0, math.MaxInt64, ErrNotPositive)
	return int(n), err
}

// Float parses argument i as a double that is not NaN.
func (l *List) Float(i int) (float64, error) {
	f, ok := number.ParseFloat(l.Args[i])
	if !ok {
		return 0, ErrNotFloat
	}
	return f, nil
}

// KeyCount parses argument i as the number of keys that follow, at least one.
func (l *List) KeyCount(i int) (int, error) {
	n, err := l.IntBetween(i, 1, math.MaxInt64, resp.Error("ERR numkeys should be greater than 0"))
	return int(n), err
}

// PopCount parses the optional count that follows the key of SPOP, ZPOPMIN and ZPOPMAX.
func (l *List) PopCount() (int, error) {
	switch len(l.Args) {
	case 2:
		return 1, nil
	case 3:
		return l.Count(2)
	}
	return 0, ErrSyntax
}
