package persist_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/storage/vfs"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/set"
)

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A node is an engine with its persistence, and with no sockets or background tasks.
type node struct {
	*persist.Manager
	engine  *engine.Engine
	session *engine.Session
	now     atomic.Int64 // Unix milliseconds
	fatal   atomic.Bool
}

// open recovers the directory "/", unless the flags name another. The node must be closed even after an error.
func open(t testing.TB, fsys vfs.FS, flags ...string) (*node, error) {
	t.Helper()
	settings, err := config.Parse(append([]string{"--dir", "/"}, flags...))
	must(t, err)
	n := new(node)
	n.now.Store(1_800_000_000_000)
	n.engine, err = engine.New(settings, slog.New(slog.DiscardHandler), func() time.Time { return time.UnixMilli(n.now.Load()) })
	must(t, err)
	options := persist.Options{FS: fsys, Fatal: func(error) { n.fatal.Store(true) }}
	if fsys != vfs.OS {
		options.Log = journal.Options{SegmentBytes: 1500, ReserveBytes: 1000}
	}
	n.Manager = persist.New(n.engine, options)
	must(t, commands.Install(n.engine, commands.Mode{}))
	n.session = n.engine.NewSession()
	return n, n.Recover()
}

func start(t testing.TB, fsys vfs.FS, flags ...string) *node {
	t.Helper()
	n, err := open(t, fsys, flags...)
	t.Cleanup(n.close)
	must(t, err)
	return n
}

func (n *node) close() {
	if n.session != nil {
		n.session = nil
		n.engine.Close()
		_ = n.Close() // Some tests have made the disk fail.
	}
}

// send runs commands, separated by semicolons, and returns their replies once they may be sent.
func send(s *engine.Session, commands string) (string, error) {
	var in []byte
	for line := range strings.SplitSeq(commands, ";") {
		in = resp.AppendCommand(in, strings.Fields(line)...)
	}
	s.Reply.Reset()
	for again := true; again; {
		var used int
		used, again = s.Feed(in)
		in = in[used:]
	}
	return strings.Join(strings.Fields(string(s.Reply.Buf)), " "), s.Engine.AwaitJournal(s.Position())
}

func (n *node) do(t testing.TB, format string, args ...any) string {
	t.Helper()
	reply, err := send(n.session, fmt.Sprintf(format, args...))
	must(t, err)
	return reply
}

func (n *node) expect(t testing.TB, commands, want string) {
	if t.Helper(); n.do(t, "%s", commands) != want {
		t.Fatalf("%s: got %q, want %q", commands, n.do(t, "%s", commands), want)
	}
}

// dump encodes every key whole, for a call that holds the gate exclusively.
func dump(c *engine.Call) []byte {
	var body []byte
	var cell value.Cell
	for db := range c.Engine.Keyspace.Databases() {
		body = rdb.AppendSelect(body, db)
		for id := range keyspace.Shards {
			if part := c.Part(db, keyspace.ShardID(id)); part != nil {
				for entry := range part.All {
					part.Peek(&cell, entry)
					body, _ = rdb.Common.AppendCell(body, &cell)
				}
			}
		}
	}
	var digest rdb.Digest
	digest.Add(body)
	return rdb.AppendTrailer(append(rdb.AppendHeader(nil, rdb.MaxVersion), body...), rdb.MaxVersion, digest)
}

func (n *node) dump() (file []byte) {
	n.engine.System(engine.WholeKeyspace, func(c *engine.Call) { file = dump(c) })
	return file
}

// contents describes each key of an RDB file in a form that does not depend on how it was written.
func contents(t testing.TB, file []byte) map[string]string {
	t.Helper()
	r, err := rdb.NewReader(bufio.NewReader(bytes.NewReader(file)), int64(len(file)))
	must(t, err)
	scratch, err := value.NewScratch()
	must(t, err)
	defer scratch.Close()
	keys := map[string]string{}
	for {
		record, err := r.Next()
		if err == io.EOF {
			return keys
		}
		if must(t, err); record.Kind != rdb.KindKey {
			continue
		}
		name, cell := fmt.Sprintf("%d/%s", record.DB, record.Key), scratch.Cell()
		must(t, record.Value.Load(cell, 0, 0))
		if keys[name] != "" {
			t.Fatalf("%s occurs twice", name)
		}
		keys[name] = fmt.Sprint(cell.Type(), record.ExpireAt, " ", describe(cell))
	}
}

// describe sorts the types that are saved in no order.
func describe(cell *value.Cell) string {
	var elements []string
	switch cell.Type() {
	case value.Set:
		for member := range set.Of(cell).All {
			elements = append(elements, string(member.Append(nil)))
		}
	case value.Hash:
		for name, c := range hash.Of(cell).All {
			elements = append(elements, fmt.Sprintf("%s=%s@%d", name, c.Value().Append(nil), c.ExpireAt()))
		}
	default:
		return string(rdb.AppendDump(nil, cell))
	}
	slices.Sort(elements)
	return strings.Join(elements, " ")
}

func expectSame(t testing.TB, wantFile, gotFile []byte) {
	t.Helper()
	want, got := contents(t, wantFile), contents(t, gotFile)
	for name := range want {
		if got[name] != want[name] {
			t.Fatalf("%s differs: %d bytes %.100q, want %d bytes %.100q", name, len(got[name]), got[name], len(want[name]), want[name])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d keys, want %d", len(got), len(want))
	}
}
