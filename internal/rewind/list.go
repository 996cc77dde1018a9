package rewind

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/storage/history"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	shownArguments = 8
	shownBytes     = 60
)

// A Filter chooses commands. The zero Filter takes all.
type Filter struct {
	// Commands are the names to take, in lower case.
	Commands []string
	// Key, if not nil, must be one of the arguments.
	Key *string
	// Context is how many commands are shown before and after each.
	Context int
}

func (f *Filter) takesAll() bool { return len(f.Commands) == 0 && f.Key == nil }

func (f *Filter) takes(c *command) bool {
	return (len(f.Commands) == 0 || slices.ContainsFunc(f.Commands, c.is)) &&
		(f.Key == nil || slices.ContainsFunc(c.args[1:], func(arg []byte) bool { return string(arg) == *f.Key }))
}

// A lister writes a line for each command. The first error of its writer sticks.
type lister struct {
	Filter
	out     *bufio.Writer
	found   int
	before  [][]byte // the latest lines that have not been written
	after   int      // how many more are to be
	skipped bool
}

// List writes the commands that a filter chooses, oldest first, and counts them. Nothing in a line can act on a terminal.
func List(w io.Writer, dir string, filter Filter) (found int, _ error) {
	all, err := spans(dir)
	l := &lister{Filter: filter, out: bufio.NewWriter(w)}
	for _, s := range all {
		if err == nil {
			l.before, l.after, l.skipped = nil, 0, false
			_, _ = l.out.WriteString(heading(s))
			err = walk(s, l.add)
		}
	}
	if unwritten := l.out.Flush(); err == nil {
		err = unwritten
	}
	return l.found, err
}

// heading gives the only times there are: the log has none for its commands.
func heading(s history.Span) string {
	from, to := "an unknown time", "now"
	if modified, err := vfs.OS.Modified(s.Snapshot); err == nil {
		from = time.Unix(0, modified).UTC().Format(time.RFC3339)
	}
	if !s.Ended.IsZero() {
		to = s.Ended.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("# from the snapshot of %s to %s\n", from, to)
}

func (l *lister) add(c *command) (err error) {
	switch {
	case !c.isData() || c.is("select"):
	case l.takes(c):
		if l.skipped {
			_, _ = l.out.WriteString("  ...\n")
		}
		for _, line := range l.before {
			_, _ = l.out.Write(line)
		}
		mark := "> "
		if l.takesAll() {
			mark = ""
		}
		l.found, l.before, l.after, l.skipped = l.found+1, l.before[:0], l.Context, false
		_, err = l.out.Write(appendLine([]byte(mark), c))
	case l.after > 0:
		l.after--
		_, err = l.out.Write(appendLine([]byte("  "), c))
	case l.Context > 0:
		if len(l.before) == l.Context {
			l.before, l.skipped = l.before[1:], true
		}
		l.before = append(l.before, appendLine([]byte("  "), c))
	}
	return err
}

func appendLine(dst []byte, c *command) []byte {
	name := strconv.Quote(strings.ToUpper(string(c.args[0][:min(len(c.args[0]), shownBytes)])))
	dst = fmt.Appendf(dst, "%v db%d %s", c.Position, c.db, name[1:len(name)-1])
	for i, arg := range c.args[1:] {
		if i == shownArguments {
			dst = fmt.Appendf(dst, " (and %d more)", len(c.args)-1-i)
			break
		}
		dst = strconv.AppendQuote(append(dst, ' '), string(arg[:min(len(arg), shownBytes)]))
		if len(arg) > shownBytes {
			dst = fmt.Appendf(dst, "...(%d bytes)", len(arg))
		}
	}
	return append(dst, '\n')
}
