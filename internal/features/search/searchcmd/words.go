package searchcmd

import (
	"math"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
)

// maxNames bounds the fields of an index and of an option, and the steps and reducers of an aggregation.
const maxNames = 1024

// words reads arguments in turn. It keeps the first error, and then has none left.
type words struct {
	rest [][]byte
	err  error
	// option is the last keyword that was taken, for errors.
	option string
}

func (w *words) fail(format string, args ...any) {
	if w.err == nil {
		w.err = engine.Errorf("ERR "+format, args...)
	}
	w.rest = nil
}

func (w *words) more() bool { return len(w.rest) > 0 }

// take skips a keyword, given in lower case, if it is next.
func (w *words) take(keyword string) bool {
	found := w.more() && engine.Is(w.rest[0], keyword)
	if found {
		w.rest, w.option = w.rest[1:], keyword
	}
	return found
}

func (w *words) next() []byte {
	if !w.more() {
		w.fail("%s lacks an argument", strings.ToUpper(w.option))
		return nil
	}
	word := w.rest[0]
	w.rest = w.rest[1:]
	return word
}

func (w *words) text() string { return string(w.next()) }

// count reads a number that is not negative. Two of them can be added.
func (w *words) count() int {
	word := w.next()
	n, ok := number.ParseInt(word)
	if !ok || n < 0 {
		w.fail("%s takes a whole number that is not negative, not %q", strings.ToUpper(w.option), engine.Quotable(word))
		return 0
	}
	return int(min(n, math.MaxInt/4))
}

// list reads a count, and has read take that many arguments, in one call or several.
func (w *words) list(most int, read func()) {
	n, option := w.count(), strings.ToUpper(w.option)
	switch {
	case n > len(w.rest):
		w.fail("%s has fewer than %d arguments", option, n)
	case n > most:
		w.fail("%s may have %d arguments", option, most)
	default:
		after := w.rest[n:]
		for w.rest = w.rest[:n]; w.more(); {
			read()
		}
		if w.err == nil {
			w.rest = after
		}
	}
}

// alias reads the name after AS, or else returns the given one.
func (w *words) alias(name string) string {
	if w.take("as") {
		return w.text()
	}
	return name
}

func (w *words) descending() bool { return !w.take("asc") && w.take("desc") }

// refuse fails at the next argument, which is unknown, or else one of some keywords that Redis has.
func (w *words) refuse(what, unsupported string) {
	word := engine.Quotable(w.next())
	if keyword := strings.ToUpper(word); slices.Contains(strings.Fields(unsupported), keyword) {
		w.fail("%s is not supported", keyword)
	}
	w.fail("unknown %s %q", what, word)
}
