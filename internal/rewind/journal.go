// Package rewind reads the past of a data directory, a server's or a member's: it lists the
// journal's commands, and brings back the data as it was before one of them.
//
// It takes no lock and changes nothing there, so the server may be running.
package rewind

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/datadir"
	"github.com/redstartdb/redstart/internal/storage/history"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// A Position names a command: its log, and its offset there. Compaction does not change it, and it is the same on all members of a group.
type Position struct {
	Log    string
	Offset uint64
}

func (p Position) String() string { return p.Log + ":" + strconv.FormatUint(p.Offset, 10) }

// ParsePosition reads what String writes.
func ParsePosition(text string) (Position, error) {
	log, number, _ := strings.Cut(strings.TrimSpace(text), ":")
	offset, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return Position{}, fmt.Errorf("%q is not a position, such as 5f3a9c:1024: `redstart journal` lists them", text)
	}
	return Position{strings.ToLower(log), offset}, nil
}

// A command is valid only while it is being visited.
type command struct {
	Position
	db   int
	args [][]byte
	raw  []byte
}

func (c *command) is(name string) bool { return engine.Is(c.args[0], name) }

// isData is false for what a server notes for itself, which includes its users' rules.
func (c *command) isData() bool { return !c.is("ping") && !c.is("replconf") && !c.is("group") }

// spans returns all that a directory has, oldest first.
func spans(dir string) ([]history.Span, error) {
	if _, err := vfs.OS.List(dir); err != nil {
		return nil, err
	}
	// The current one is read first: if a compaction comes between, it is then among the kept.
	current, err := datadir.New(vfs.OS, dir).CurrentSpan()
	if joined, _ := consensus.Joined(vfs.OS, dir); joined {
		current, err = consensus.CurrentSpan(vfs.OS, dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	hasCurrent := err == nil
	all, err := history.Kept(dir)
	if hasCurrent {
		all = slices.DeleteFunc(all, func(s history.Span) bool { return s.Log == current.Log && s.After == current.After })
		all = append(all, current)
	}
	if err == nil && len(all) == 0 {
		err = fmt.Errorf("%s has no journal", dir)
	}
	return all, err
}

// openLog looks again at what seems damaged, as a running server may have been writing just there.
func openLog(s history.Span) (log *journal.Log, err error) {
	const tries = 5
	for range tries {
		log, _, err = journal.Open(vfs.OS, s.LogDir, journal.Options{After: s.After, Existing: true, ReadOnly: true})
		if _, damaged := errors.AsType[*journal.Damage](err); !damaged {
			break
		}
	}
	return log, err
}

// walk visits the commands of a span, until visit fails.
func walk(s history.Span, visit func(*command) error) error {
	log, err := openLog(s)
	if err != nil {
		return err
	}
	r, err := log.ReadAfter(s.After.Index)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // It has only read.
	var rounds consensus.Rounds
	c := &command{Position: Position{Log: s.Log}}
	for r.Point().Index < s.Until {
		e, err := r.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		var effects []byte
		if s.InPieces {
			effects = rounds.Add(e, 0, func(int) {})
		} else if e.Kind == journal.Effects {
			effects = e.Data
		}
		if err := c.each(effects, e.End().Offset, visit); err != nil {
			return err
		}
	}
	return nil
}

// each becomes in turn every command of some effects, which end at an offset.
func (c *command) each(effects []byte, end uint64, visit func(*command) error) error {
	parser := resp.Parser{MaxBulkBytes: math.MaxInt - 1}
	for size := 0; len(effects) > 0; effects = effects[size:] {
		c.Offset = end - uint64(len(effects))
		if c.args, size, _ = parser.Parse(effects, c.args[:0]); size == 0 || len(c.args) == 0 {
			return fmt.Errorf("the command at %v is malformed", c.Position)
		}
		if c.raw = effects[:size]; c.is("select") && len(c.args) == 2 {
			c.db, _ = strconv.Atoi(string(c.args[1])) // The server wrote it.
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}
