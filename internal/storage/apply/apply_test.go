package apply_test

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/storage/apply"
)

var requests = enginetest.Requests

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEngine(t testing.TB, flags ...string) *engine.Engine {
	settings, err := config.Parse(flags)
	must(t, err)
	e, err := engine.New(settings, slog.New(slog.DiscardHandler), func() time.Time { return time.Unix(1, 0) })
	must(t, err)
	t.Cleanup(e.Close)
	must(t, commands.Install(e, commands.Mode{Hub: pubsub.New(e)}))
	return e
}

func newApplier(t testing.TB, e *engine.Engine, options apply.Options) *apply.Applier {
	a := apply.New(e, options)
	t.Cleanup(a.Close)
	return a
}

// do runs commands as a client, and returns their replies.
func do(e *engine.Engine, commands string) string {
	s := e.NewSession()
	defer s.Close()
	var replies []byte
	for in := requests(commands); len(in) > 0; s.Reply.Reset() {
		used, _ := s.Feed(in)
		in, replies = in[used:], append(replies, s.Reply.Buf...)
	}
	return enginetest.Words(replies)
}

func expect(t *testing.T, e *engine.Engine, commands, want string) {
	t.Helper()
	if got := do(e, commands); got != want {
		t.Errorf("%s: got %q, want %q", commands, got, want)
	}
}

func always() bool { return true }

// runs keeps what an Applier reports.
type runs struct {
	applied []byte
	db      int
	inexact bool
}

func (*runs) BeginRun() {}

func (r *runs) EndRun(applied []byte, db int, exact bool) {
	r.applied, r.db, r.inexact = append(r.applied, applied...), db, !exact
}

func TestStreamThatBreaksAnywhereLeavesWholeTransactions(t *testing.T) {
	units := []string{"INCR a", "MULTI; INCR a; SELECT 1; INCR b; EXEC", "MULTI; INCR b; SELECT 0; INCR a; EXEC", "INCR a"}
	states := []string{"$-1 +OK $-1", "1 +OK $-1", "2 +OK 1", "3 +OK 2", "4 +OK 2"}
	stream, e := requests(strings.Join(units, ";")), newEngine(t)
	for cut := range len(stream) + 1 {
		do(e, "FLUSHALL")
		var r runs
		a := apply.New(e, apply.Options{Runs: &r})
		err := a.Stream(t.Context(), iotest.OneByteReader(strings.NewReader(string(stream[:cut]))), func() error { return nil })
		a.Close()
		whole, size := 0, 0
		for ; whole < len(units) && size+len(requests(units[whole])) <= cut; whole++ {
			size += len(requests(units[whole]))
		}
		expect(t, e, "GET a; SELECT 1; GET b", states[whole])
		if err != io.EOF || string(r.applied) != string(stream[:size]) || (r.db == 1) != (whole == 2) {
			t.Fatalf("cut at %d: %v, with %d bytes applied instead of %d, in database %d", cut, err, len(r.applied), size, r.db)
		}
	}
}

func TestTransactionThatFailsIsTakenBack(t *testing.T) {
	const state = "GET text; PEXPIRETIME text; HGETALL hash; HPEXPIRETIME hash FIELDS 1 f; LRANGE list 0 -1; DBSIZE; SELECT 1; DBSIZE"
	for _, failing := range []string{"LPUSH other x", "NOSUCH k", "SELECT 99", "SET k"} {
		e := newEngine(t)
		do(e, "SET text old PX 5000; SET other x; HSETEX hash PX 7000 FIELDS 1 f v; RPUSH list a b")
		before := do(e, state)
		var r runs
		err := newApplier(t, e, apply.Options{MayDiffer: always, Runs: &r}).Apply(t.Context(), requests(
			"PING; MULTI; SET text new; APPEND text er; HSET hash f w g x; RENAME list fresh; MOVE fresh 1;"+failing+"; SET after 1; EXEC; SET later 1"))
		if _, ok := errors.AsType[*apply.Failure](err); !ok || r.inexact || string(r.applied) != string(requests("PING")) {
			t.Errorf("%s: %v, having applied %q", failing, err, r.applied)
		}
		expect(t, e, state, before)
	}
}

func TestTransactionThatCannotBeTakenBackRunsToItsEnd(t *testing.T) {
	for _, first := range []string{"APPEND large y", "SWAPDB 1 2"} {
		e := newEngine(t)
		do(e, "SETRANGE large 100000 x")
		var r runs
		err := newApplier(t, e, apply.Options{MayDiffer: always, Runs: &r}).Apply(t.Context(),
			requests("MULTI; SET a x;"+first+"; INCR a; SET b y; EXEC; SET later 1"))
		if !errors.Is(err, engine.ErrNotInteger) || !r.inexact {
			t.Errorf("%s: %v, inexact: %v", first, err, r.inexact)
		}
		expect(t, e, "MGET a b later", "*3 x y $-1")
	}
}

func TestErrorsHoldNoKeysOrValues(t *testing.T) {
	for _, stream := range [][]byte{
		requests("NOSUCH.SET secret secret"), requests("secret:1 x"), requests("XGROUP secret secret"),
		requests("XCLAIM secret secret secret 0 1-1"), requests("SET secret 1; EXPIRE secret 1 secret"),
		requests("FUNCTION LOAD #!secret"), []byte("*1\r\nsecret\r\n"), []byte("the-secret\r\n"),
		append([]byte("*3\r\n$4\r\nEVAL\r\n$15\r\nerror('secret')\r\n"), "$1\r\n0\r\n"...),
	} {
		err := newApplier(t, newEngine(t), apply.Options{}).Apply(t.Context(), stream)
		if err == nil || strings.Contains(strings.ToLower(err.Error()), "secret") || errors.Unwrap(err) != nil {
			t.Errorf("%q: %v", stream, err)
		}
	}
}

func TestWritesWaitForRoomAndRunOnce(t *testing.T) {
	for want, refusal := range map[error]error{apply.ErrNoMemory: nil, apply.ErrNoDisk: engine.Error("MISCONF")} {
		e, short := newEngine(t), true
		do(e, "SET gone 1")
		limit := func(to string) {
			must(t, e.Config.Set("max-resident-memory", to))
			e.Memory.Measure()
		}
		options := apply.Options{AdmitWrite: func(int) error {
			if short {
				return refusal
			}
			return nil
		}}
		if refusal == nil {
			limit("1mb")
			must(t, newApplier(t, e, options).Apply(t.Context(), requests("DEL gone")))
		}
		stream := requests("PING; MULTI; INCR a; SELECT 1; INCR a; EXEC; INCR a")
		if err := newApplier(t, e, options).Apply(t.Context(), stream); err != want {
			t.Errorf("got %v, want %v", err, want)
		}
		options.Wait = func(reason error, _ time.Duration) bool {
			limit("0")
			short = false
			expect(t, e, "GET a", "$-1")
			return reason == want
		}
		must(t, newApplier(t, e, options).Apply(t.Context(), stream))
		expect(t, e, "GET a; SELECT 1; GET a", "1 +OK 2")
	}
}

func TestStoppedApplierChangesNothing(t *testing.T) {
	e, reason := newEngine(t), errors.New("stopped")
	a := newApplier(t, e, apply.Options{})
	e.System(engine.WholeKeyspace, func(*engine.Call) { a.Stop(reason) })
	if err := a.Apply(t.Context(), requests(strings.Repeat("INCR a; INCR b; INCR c; INCR d;", 5000)+"PING")); err != reason {
		t.Error(err)
	}
	expect(t, e, "DBSIZE", ":0")
}

func TestStateIsReplayedFromItsRecordsOnly(t *testing.T) {
	settings, err := config.Parse(nil)
	must(t, err)
	e, err := engine.New(settings, slog.New(slog.DiscardHandler), time.Now)
	must(t, err)
	defer e.Close()
	var got []string
	state := &engine.State{Name: "notes", Replay: func(_ *engine.Call, args [][]byte) error {
		got = append(got, string(args[0]))
		return nil
	}}
	e.AddState(state)
	must(t, commands.Install(e, commands.Mode{Hub: pubsub.New(e)}))
	record := state.AppendRecord(nil, "a\r\nb")
	client := e.NewSession()
	client.Feed(record)
	client.Close()
	enginetest.Replay(t, e, append(requests("ECHO notes"), record...))
	if len(got) != 1 || got[0] != "a\r\nb" || string(record) != "*2\r\n$4\r\nECHO\r\n$11\r\nnotes\r\na\r\nb\r\n" {
		t.Errorf("replayed %q from %q", got, record)
	}
}
