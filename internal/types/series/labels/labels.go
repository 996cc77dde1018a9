// Package labels holds the labels of time series, the filters on them, and the index that answers those.
package labels

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Set is names and values in turn, each after its length. They keep their order, and a name may come twice.
type Set string

// A Builder makes a Set.
type Builder struct{ text []byte }

// Add appends a name, or its value.
func (b *Builder) Add(text []byte) {
	b.text = append(binary.AppendUvarint(b.text, uint64(len(text))), text...)
}

// Size is the bytes so far.
func (b *Builder) Size() int { return len(b.text) }

// Set returns what has been added.
func (b *Builder) Set() Set { return Set(b.text) }

// With returns the Set with one more label.
func (s Set) With(name, value string) Set {
	b := Builder{[]byte(s)}
	b.Add([]byte(name))
	b.Add([]byte(value))
	return b.Set()
}

func (s Set) next() (text string, rest Set) {
	if size := int(s[0]); size < 0x80 {
		return string(s[1 : 1+size]), s[1+size:]
	}
	size, n := binary.Uvarint(mem.StringBytes(string(s)))
	return string(s[n : n+int(size)]), s[n+int(size):]
}

// All yields the names and values.
func (s Set) All(yield func(name, value string) bool) {
	for name, value := "", ""; s != ""; {
		name, s = s.next()
		if value, s = s.next(); !yield(name, value) {
			return
		}
	}
}

// Len is the number of labels.
func (s Set) Len() (n int) {
	for range s.All {
		n++
	}
	return n
}

// Get returns the first value under a name.
func (s Set) Get(wanted string) (value string, found bool) {
	for name, value := range s.All {
		if name == wanted {
			return value, true
		}
	}
	return "", false
}

// A Filter is conditions, all of which a Set must meet.
type Filter []condition

// A condition asks that a name has one of some values, or any at all. A negated one asks that it has not.
type condition struct {
	name              string
	values            []string // sorted
	anyValue, negated bool
}

// Add parses one more condition, and reports whether it is well formed. The forms are name=value, name=(value,...)
// and name=, for a name that is absent, and each of them with != instead.
func (f *Filter) Add(text string) bool {
	name, value, found := strings.Cut(text, "=")
	var c condition
	if c.name, c.negated = strings.CutSuffix(name, "!"); !found || c.name == "" {
		return false
	}
	list, isList := strings.CutPrefix(value, "(")
	list, closed := strings.CutSuffix(list, ")")
	switch {
	case value == "":
		c.anyValue, c.negated = true, !c.negated
	case !isList:
		c.values = []string{value}
	case !closed:
		return false
	case list != "":
		c.values = strings.Split(list, ",")
		slices.Sort(c.values)
		if c.values = slices.Compact(c.values); c.values[0] == "" {
			return false
		}
	}
	*f = append(*f, c)
	return true
}

// selects reports whether the condition names values that a Set must have one of.
func (c condition) selects() bool { return !c.anyValue && !c.negated }

// Selects reports whether some condition names values that a Set must have one of.
func (f Filter) Selects() bool { return slices.ContainsFunc(f, condition.selects) }

// Matches reports whether a Set meets the conditions.
func (f Filter) Matches(s Set) bool {
	for i := range f {
		if f[i].holds(s) == f[i].negated {
			return false
		}
	}
	return true
}

func (c *condition) holds(s Set) bool {
	for name, value := range s.All {
		if name == c.name && c.lists(value) {
			return true
		}
	}
	return false
}

func (c *condition) lists(value string) bool {
	if len(c.values) == 1 {
		return c.values[0] == value
	}
	_, listed := slices.BinarySearch(c.values, value)
	return listed || c.anyValue
}
