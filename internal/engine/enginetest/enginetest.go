// Package enginetest runs commands on an engine without sockets, and records their effects.
package enginetest

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/outbox"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/apply"
)

// An Engine has a clock that stands still. It is for one goroutine, and is closed when the test ends.
type Engine struct {
	*engine.Engine
	t       testing.TB
	journal journal
}

// Bare returns an engine that has no commands yet, and is closed when the test ends.
func Bare(t testing.TB, clock func() time.Time, flags ...string) *engine.Engine {
	settings, err := config.Parse(flags)
	if err != nil {
		t.Fatal(err)
	}
	e, err := engine.New(settings, slog.New(slog.DiscardHandler), clock)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

// New returns an engine that has the given commands, those of the families, and those of transactions.
func New(t testing.TB, commands []*engine.Command, families ...func(*engine.Engine) []*engine.Command) *Engine {
	e := &Engine{Engine: Bare(t, func() time.Time { return time.Unix(1, 0) }), t: t}
	for _, family := range families {
		commands = append(commands, family(e.Engine)...)
	}
	if err := e.SetCommands(append(commands, engine.TransactionCommands()...)); err != nil {
		t.Fatal(err)
	}
	e.System(engine.WholeKeyspace, func(*engine.Call) { e.SetJournal(&e.journal) })
	return e
}

// Effects returns, as Words, what the journal got since the last call.
func (e *Engine) Effects() string {
	words := Words(e.journal.effects)
	e.journal.effects = e.journal.effects[:0]
	return words
}

type journal struct {
	effects []byte
	records uint64
}

func (j *journal) Append(_ int, _ uint64, _, _ int, effects []byte) uint64 {
	j.effects = append(j.effects, effects...)
	j.records++
	return j.records
}

func (j *journal) Wait(uint64) error { return nil }

func (*journal) Holds(uint64) bool { return true }

// Replay runs recorded commands, and fails the test if one fails.
func (e *Engine) Replay(effects []byte) { Replay(e.t, e.Engine, effects) }

// Replay is Engine.Replay for any engine.
func Replay(t interface{ Errorf(string, ...any) }, e *engine.Engine, effects []byte) {
	applier := apply.New(e, apply.Options{})
	defer applier.Close()
	if err := applier.Apply(context.Background(), effects); err != nil {
		t.Errorf("replaying %s: %v", Words(effects), err)
	}
}

// Words returns the lines of RESP text, but for the lengths of strings, with spaces between them.
func Words(text []byte) string {
	var words []string
	for word := range strings.FieldsSeq(string(text)) {
		if word[0] != '$' || word == "$-1" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// Requests encodes commands that are separated by semicolons.
func Requests(commands string) (requests []byte) {
	for command := range strings.SplitSeq(commands, ";") {
		requests = resp.AppendCommand(requests, strings.Fields(command)...)
	}
	return requests
}

// A Client is a session that may block.
type Client struct {
	*engine.Session
	t testing.TB
}

type link struct{}

func (link) Wake()                {}
func (link) Stall()               {}
func (link) LocalAddr() net.Addr  { return new(net.TCPAddr) }
func (link) RemoteAddr() net.Addr { return new(net.TCPAddr) }

// Client returns a new client.
func (e *Engine) Client() Client { return NewClient(e.t, e.Engine) }

// NewClient returns a client of any engine.
func NewClient(t testing.TB, e *engine.Engine) Client {
	s := e.NewSession()
	s.Link = link{}
	t.Cleanup(s.Close)
	return Client{s, t}
}

// A socket is for a client that is sent no pushes.
type socket struct{ outbox.Socket }

func (socket) Abort() {}

// Connect is NewClient for one that the engine lists, and may delay. A delayed command must be sent again.
func Connect(t testing.TB, e *engine.Engine) Client {
	s := e.Connect(link{}, socket{})
	t.Cleanup(s.Close)
	return Client{s, t}
}

// Send runs requests until one blocks, and returns the replies, which are valid until the next call.
// With no requests, it collects the reply of a blocked command that has been served.
func (c Client) Send(requests []byte) []byte {
	c.Reply.Reset()
	for again := true; again; {
		var used int
		used, again = c.Feed(requests)
		requests = requests[used:]
	}
	return c.Reply.Buf
}

// Do runs commands that are separated by semicolons, and returns their replies as Words.
func (c Client) Do(commands string) string { return Words(c.Send(Requests(commands))) }

// Expect fails the test unless Do returns want.
func (c Client) Expect(commands, want string) {
	c.t.Helper()
	if got := c.Do(commands); got != want {
		c.t.Errorf("%s: got %q, want %q", commands, got, want)
	}
}
