// Package words reads the arguments of search commands in turn, with the errors that Redis gives for them.
package words

import (
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/features/search/fault"
)

// A Problem says why an argument is of no use. It is empty if there is none.
type Problem string

// The problems.
const (
	Missing     Problem = "Expected an argument, but none provided"
	Malformed   Problem = "Could not convert argument to expected type"
	OutOfBounds Problem = "Value is outside acceptable bounds"
	Unknown     Problem = "Unknown argument"
)

// A Reader keeps its first error, and then has no arguments left. So a parser checks Err only at its end.
//
// The methods that begin with Try leave the wording of a Problem to the caller. The others fail with "Bad arguments for" Option.
type Reader struct {
	Rest [][]byte
	Err  error
	// Option is the last keyword that was taken.
	Option string
	// Position counts the arguments that were read.
	Position int
}

// More reports whether any argument is left.
func (r *Reader) More() bool { return len(r.Rest) > 0 }

// Refuse fails with an error, unless it is nil.
func (r *Reader) Refuse(err error) {
	if err != nil && r.Err == nil {
		r.Err, r.Rest = err, nil
	}
}

// Fail fails with a code and a message.
func (r *Reader) Fail(code fault.Code, format string, args ...any) {
	if r.Err == nil {
		r.Refuse(code.Errorf(format, args...))
	}
}

// Check fails if there is a problem with the arguments of Option.
func (r *Reader) Check(p Problem) {
	if p != "" {
		r.Fail(fault.Arguments, "Bad arguments for %s: %s", r.Option, p)
	}
}

// FailUnknown fails at the next argument, which a part of a command, such as "<main>", does not know.
func (r *Reader) FailUnknown(part string) {
	if r.More() {
		r.Fail(fault.UnknownArgument, "Unknown argument `%s` at position %d for %s", r.Rest[0], r.Position, part)
	}
}

// Is reports whether a keyword is next, in any letter case.
func (r *Reader) Is(keyword string) bool {
	return r.More() && len(r.Rest[0]) == len(keyword) && strings.EqualFold(mem.String(r.Rest[0]), keyword)
}

// Take skips a keyword if it is next. Give it in upper case, as errors show it.
func (r *Reader) Take(keyword string) bool {
	found := r.Is(keyword)
	if found {
		r.Option = keyword
		r.skip(1)
	}
	return found
}

func (r *Reader) skip(n int) { r.Rest, r.Position = r.Rest[n:], r.Position+n }

// Next returns the next argument, which is valid as long as the command's are.
func (r *Reader) Next() []byte {
	if !r.More() {
		r.Check(Missing)
		return nil
	}
	word := r.Rest[0]
	r.skip(1)
	return word
}

// NameOr reads any "AS name" after a path in the list of a clause, such as LOAD. The name is valid as long as the arguments are.
func (r *Reader) NameOr(path, clause string) string {
	switch {
	case !r.Take("AS"):
		return path
	case !r.More():
		r.Fail(fault.Arguments, "%s path AS name - must be accompanied with NAME", clause)
	case r.Is("AS"):
		r.Fail(fault.Arguments, "Alias for %s cannot be `AS`", clause)
	}
	return mem.String(r.Next())
}

// Text returns a copy of the next argument.
func (r *Reader) Text() string { return string(r.Next()) }

// TryFloat reads a number.
func (r *Reader) TryFloat() (float64, Problem) {
	if !r.More() {
		return 0, Missing
	}
	f, ok := number.ParseFloat(r.Rest[0])
	if !ok {
		return 0, Malformed
	}
	r.skip(1)
	return f, ""
}

// TryInt reads a whole number from least to most, which may be written as 3.0 or 1e3.
func (r *Reader) TryInt(least, most int) (int, Problem) {
	if !r.More() {
		return 0, Missing
	}
	n, ok := number.ParseInt(r.Rest[0])
	if !ok {
		f, ok := number.ParseFloat(r.Rest[0])
		if !ok || f != math.Trunc(f) || math.Abs(f) >= 1<<63 {
			return 0, Malformed
		}
		n = int64(f)
	}
	if n < int64(least) || n > int64(most) {
		return 0, OutOfBounds
	}
	r.skip(1)
	return int(n), ""
}

// TryList reads a count, and returns that many arguments.
func (r *Reader) TryList() ([][]byte, Problem) {
	n, problem := r.TryInt(0, math.MaxUint32)
	if n > len(r.Rest) {
		return nil, Missing
	}
	list := r.Rest[:n:n]
	r.skip(n)
	return list, problem
}

// Float is TryFloat that fails.
func (r *Reader) Float() float64 {
	f, problem := r.TryFloat()
	r.Check(problem)
	return f
}

// Int is TryInt that fails.
func (r *Reader) Int(least, most int) int {
	n, problem := r.TryInt(least, most)
	r.Check(problem)
	return n
}

// List is TryList that fails.
func (r *Reader) List() [][]byte {
	list, problem := r.TryList()
	r.Check(problem)
	return list
}

// Strings returns copies of arguments.
func Strings(args [][]byte) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = string(arg)
	}
	return texts
}
