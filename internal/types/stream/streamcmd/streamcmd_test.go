package streamcmd_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

// A node is a server whose clock can be put forward.
type node struct {
	*engine.Engine
	addr  string
	ahead atomic.Int64
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, flags ...string) *node {
	port := strconv.Itoa(testpeer.FreePort(t))
	settings, err := config.Parse(append(flags, "--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir(), "--save", "", "--appendonly", "no"))
	must(t, err)
	n := &node{addr: "127.0.0.1:" + port}
	s, err := server.Start(server.Options{Config: settings, Log: slog.New(slog.DiscardHandler),
		Clock: func() time.Time { return time.Now().Add(time.Duration(n.ahead.Load())) }})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	n.Engine = s.Engine
	return n
}

func feed(s *engine.Session, requests []byte) {
	for len(requests) > 0 {
		used, _ := s.Feed(requests)
		requests = requests[used:]
		s.Reply.Reset()
	}
}

func appendRequest(dst []byte, line string) []byte {
	words := strings.Fields(line)
	dst = resp.AppendHeader(dst, '*', len(words))
	for _, word := range words {
		dst = resp.AppendBulk(dst, word)
	}
	return dst
}

func do(t *testing.T, conn *client.Conn, line string) client.Value {
	t.Helper()
	reply, err := conn.Do(strings.Fields(line)...)
	must(t, err)
	return reply
}

// appendOnlyFile is a journal in the format of Redis's.
type appendOnlyFile struct {
	sync.Mutex
	text []byte
}

func (f *appendOnlyFile) Append(_ int, _ uint64, db, _ int, effects []byte) uint64 {
	f.Lock()
	defer f.Unlock()
	f.text = append(appendRequest(f.text, fmt.Sprint("SELECT ", db)), effects...)
	return uint64(len(f.text))
}

func (f *appendOnlyFile) Wait(uint64) error { return nil }

func (*appendOnlyFile) Holds(uint64) bool { return true }

// exercise sends random stream commands, an episode to each database.
func exercise(t *testing.T, addr string, seed uint64) {
	generator, err := workload.New(seed, "stream", "streamgroup")
	must(t, err)
	for db := range 16 {
		conn, err := workload.Dial(addr)
		must(t, err)
		_, err = conn.Do(append([]workload.Command{workload.Cmd("SELECT", strconv.Itoa(db))}, generator.Episode(db).Commands()...)...)
		conn.Close()
		must(t, err)
	}
}

func sameData(t *testing.T, wantAddr, gotAddr string) {
	t.Helper()
	want, err := workload.ReadAll(wantAddr)
	must(t, err)
	got, err := workload.ReadAll(gotAddr)
	must(t, err)
	if diff := want.Diff(got); diff != "" || len(want) == 0 {
		t.Fatalf("of %d answers: %s", len(want), diff)
	}
}

func TestEffectsRebuildTheData(t *testing.T) {
	for seed := range uint64(3) {
		var journal appendOnlyFile
		primary := start(t, "--stream-node-max-entries", "5")
		primary.System(engine.WholeKeyspace, func(*engine.Call) { primary.SetJournal(&journal) })
		exercise(t, primary.addr, seed)
		journal.Lock()
		effects := journal.text
		journal.Unlock()

		follower := start(t)
		enginetest.Replay(t, follower.Engine, effects)
		sameData(t, primary.addr, follower.addr)

		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "appendonly.aof"), effects, 0o600))
		sameData(t, primary.addr, testpeer.Redis.Start(t, "--dir", dir, "--appendonly", "yes").Addr)
	}
}

func TestFollowsRedisEffects(t *testing.T) {
	for seed := range uint64(3) {
		redis := testpeer.Redis.Start(t, "--appendonly", "yes", "--appendfsync", "no", "--enable-debug-command", "yes")
		exercise(t, redis.Addr, seed)
		do(t, clienttest.Dial(t, redis.Addr), "DEBUG LOADAOF") // Its effects leave out some of what it did.
		effects, err := os.ReadFile(filepath.Join(redis.Dir, "appendonlydir", "appendonly.aof.1.incr.aof"))
		must(t, err)
		follower := start(t)
		enginetest.Replay(t, follower.Engine, effects)
		sameData(t, redis.Addr, follower.addr)
	}
}

// randomTrimming returns the next command of a run in which the ends of chunks matter.
func randomTrimming(r *rand.Rand, ms int) string {
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	old := fmt.Sprint(max(ms-r.IntN(200), 1))
	switch r.IntN(40) {
	case 0:
		return fmt.Sprintf("XTRIM s %s %s %s", pick(fmt.Sprint("MAXLEN ~ ", r.IntN(200)), "MINID ~ "+old), pick("", "LIMIT 30"), pick("", "", "ACKED", "DELREF"))
	case 1:
		return "XCLAIM s g c 0 " + old + " FORCE JUSTID"
	case 2, 3:
		return "XDEL s " + pick(old, fmt.Sprint(ms-1))
	case 4:
		return "XLEN s"
	}
	value := pick(fmt.Sprint(int64(r.Uint64())>>r.IntN(64)), strings.Repeat("v", 1+r.IntN(1<<r.IntN(9))))
	return fmt.Sprintf("XADD s %d %s %s", ms, pick("a", "a", "a", "a 1 300"), value)
}

func TestApproximateTrimsMatchRedis(t *testing.T) {
	for _, flags := range [][]string{nil, {"--stream-node-max-entries", "7"}, {"--stream-node-max-entries", "0", "--stream-node-max-bytes", "500"}} {
		want, got := clienttest.Dial(t, testpeer.Redis.Start(t, flags...).Addr), clienttest.Dial(t, start(t, flags...).addr)
		r, lines := rand.New(rand.NewPCG(1, 1)), []string{"XGROUP CREATE s g 99999999 MKSTREAM"}
		for ms := range 4000 {
			lines = append(lines, randomTrimming(r, ms+2))
		}
		for i, line := range lines {
			if a, b := do(t, want, line), do(t, got, line); fmt.Sprint(a) != fmt.Sprint(b) {
				t.Fatalf("with %v, command %d, %s: got %v, want %v", flags, i, line, b, a)
			}
		}
	}
}

func TestBlockedClaimTakesEntriesThatBecomeIdle(t *testing.T) {
	n := start(t)
	conn := clienttest.Dial(t, n.addr)
	for _, line := range []string{"XADD s 1 a 1", "XGROUP CREATE s g 0", "XREADGROUP GROUP g first STREAMS s >"} {
		do(t, conn, line)
	}
	go func() {
		for n.Counters.BlockedClients.Load() == 0 && t.Context().Err() == nil {
			time.Sleep(time.Millisecond)
		}
		n.ahead.Store(int64(time.Hour))
	}()
	reply := do(t, conn, "XREADGROUP GROUP g second CLAIM 3600000 BLOCK 60000 STREAMS s >")
	owner := do(t, conn, "XPENDING s g - + 1").Elems[0].Elems[1].Text
	if len(reply.Elems) != 1 || owner != "second" {
		t.Errorf("got %v, and the entry is pending with %s", reply, owner)
	}
}

func TestIdempotentAdditionsAreForgottenInTime(t *testing.T) {
	n := start(t)
	conn := clienttest.Dial(t, n.addr)
	first := do(t, conn, "XADD s IDMPAUTO p * a 1 b 2").Text
	if again := do(t, conn, "XADD s IDMPAUTO p * b 2 a 1").Text; again != first {
		t.Errorf("a repeat of %s became %s", first, again)
	}
	n.ahead.Store(int64(101 * time.Second))
	if late := do(t, conn, "XADD s IDMPAUTO p * a 1 b 2").Text; late == first {
		t.Error("the receipt outlived its duration")
	}
}
