package operation

import (
	"bytes"
	"flag"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

// limitsMB are tried in turn until a case is no longer refused. So it runs with little to spare, and a charge that is too low shows.
var limitsMB = []int{80, 110, 150, 200}

var everyLimit = flag.Bool("every-limit", false, "have each expensive case try the limits between the lowest and the highest too")

// limitsFor leaves out the limits in between for most cases, as each attempt may need a new server.
// Which cases keep one depends on their text, so that every limit is met in every run.
func limitsFor(text string) []int {
	if *everyLimit {
		return limitsMB
	}
	const oneIn = 4
	between, limits := limitsMB[1:len(limitsMB)-1], []int{limitsMB[0]}
	if lot := int(crc32.ChecksumIEEE([]byte(text)) % uint32(oneIn*len(between))); lot < len(between) {
		limits = append(limits, between[lot])
	}
	return append(limits, limitsMB[len(limitsMB)-1])
}

// A capped server is one whose peak memory is watched.
type capped struct {
	*testpeer.Process
	admin *client.Conn
	proc  string
}

func startWatched(t *testing.T, program string, flags ...string) *capped {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a process's peak memory")
	}
	s := &capped{Process: testpeer.StartProgram(t, program, append([]string{"--save", "", "--max-resident-memory", "200mb"}, flags...)...)}
	s.admin = dial(t, s.Process)
	s.proc = "/proc/" + strconv.Itoa(s.info(t, "process_id"))
	return s
}

func (s *capped) info(t *testing.T, name string) int {
	return number(t, do(t, s.admin, "INFO", "server", "memory", "persistence").Text, name)
}

// limitTo sets the limit, and forgets the peak so far. Work that began under a higher limit ends first.
func (s *capped) limitTo(t *testing.T, megabytes int) {
	do(t, s.admin, "CONFIG", "SET", "max-resident-memory", strconv.Itoa(megabytes<<20))
	grouptest.Eventually(t, "the end of earlier work", func() bool { return s.info(t, "reserved_memory") == 0 })
	if s.info(t, "used_memory_rss") > megabytes<<20/4*3 {
		do(t, s.admin, "MEMORY", "PURGE")
	}
	check(t, os.WriteFile(s.proc+"/clear_refs", []byte("5"), 0))
}

func (s *capped) peakMB(t *testing.T) int { return number(t, read(t, s.proc, "status"), "VmHWM") >> 10 }

// An outcome is what became of some requests.
type outcome struct {
	refused, closed bool
	mistake         string // the first error other than OOM
}

// send runs requests on a new connection. It only searches the replies, which is much quicker than parsing them.
func (s *capped) send(t *testing.T, requests []byte) (o outcome) {
	const end = "end-of-the-case"
	socket, err := net.Dial("tcp", s.Addr)
	check(t, err)
	check(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, _ = (&net.Buffers{requests, resp.AppendCommand(nil, "PING", end)}).WriteTo(socket) // The server may hang up.
	}()
	defer func() {
		_ = socket.Close()
		<-written
	}()
	const overlap = 200
	for text := append(make([]byte, 0, 1<<20), '\n'); !bytes.Contains(text, []byte(end+"\r\n")); {
		text = text[:copy(text, text[max(len(text)-overlap, 0):])]
		n, err := socket.Read(text[len(text):cap(text)])
		if os.IsTimeout(err) {
			t.Fatal("the server does not answer")
		} else if err != nil {
			o.closed = true
			return o
		}
		text = text[:len(text)+n]
		o.note(text)
	}
	return o
}

// errorLine tells an error from the bytes of a payload.
var errorLine = regexp.MustCompile(`^[A-Z][A-Za-z]+ [ -~]+$`)

func (o *outcome) note(replies []byte) {
	for _, rest, found := bytes.Cut(replies, []byte("\n-")); found; _, rest, found = bytes.Cut(rest, []byte("\n-")) {
		switch line, _, whole := bytes.Cut(rest, []byte("\r")); {
		case !whole:
		case bytes.Contains(line, []byte("OOM ")), bytes.Contains(line, []byte("not enough memory")):
			o.refused = true
		case o.mistake == "" && !o.refused && errorLine.Match(line):
			o.mistake = string(line)
		}
	}
}

// A stage runs the cases of a scene, on a server that has its data and little else.
type stage struct {
	*capped
	t       *testing.T // which the server lasts as long as
	program string
	setup   []byte
	// These are from when the server was fresh.
	changes, resident int
}

func (s *stage) changeCount(t *testing.T) int { return s.info(t, "rdb_changes_since_last_save") }

// reset starts another server if the last case has changed the data, or left much behind.
func (s *stage) reset(t *testing.T) {
	const slackBytes = 12 << 20
	if s.capped != nil && s.changes == s.changeCount(t) {
		s.limitTo(t, slices.Max(limitsMB))
		do(t, s.admin, "MEMORY", "PURGE")
		if s.info(t, "used_memory_rss") < s.resident+slackBytes {
			return
		}
	}
	if s.capped != nil {
		s.Kill()
		check(t, os.RemoveAll(s.Dir))
	}
	s.capped = startWatched(s.t, s.program, "--databases", "5000")
	if o := s.send(t, s.setup); o != (outcome{}) {
		t.Fatalf("setting the scene: %+v", o)
	}
	do(t, s.admin, "MEMORY", "PURGE")
	s.changes, s.resident = s.changeCount(t), s.info(t, "used_memory_rss")
}

func (s *stage) run(t *testing.T, text string) {
	s.reset(t)
	e := expander{dump: func(key string) string { return do(t, s.admin, "DUMP", key).Text }}
	requests := e.expand(text)
	limits := limitsFor(text)
	if e.commands > 50 {
		limits = limits[:1] // These add up to more than any limit, a little at a time.
	}
	for i, limit := range limits {
		if i > 0 {
			s.reset(t)
		}
		s.limitTo(t, limit)
		o := s.send(t, requests)
		peak := s.peakMB(t)
		t.Logf("%d MB of %d, %+v", peak, limit, o)
		switch {
		case peak > limit:
			t.Errorf("%s: the server took %d MB of %d", text, peak, limit)
		case o.mistake != "" && !strings.HasPrefix(o.mistake, "WRONGPASS"):
			t.Errorf("%s: the case is mistaken: %s", text, o.mistake)
		case o.refused && e.commands == 1 && !strings.HasPrefix(text, "EVAL") && s.changes != s.changeCount(t):
			t.Errorf("%s: it was refused, but changed something", text)
		}
		if !o.refused && !o.closed {
			return
		}
	}
}

// quickScene is the only one that a quick run has.
const quickScene = "hash"

func TestEveryCommandStaysWithinTheLimit(t *testing.T) {
	program, cases := testpeer.BuildRedstart(t), readSweep(t)
	for _, scene := range cases.scenes {
		t.Run(scene.name, func(t *testing.T) {
			if scene.name != quickScene {
				testpeer.SkipUnlessThorough(t)
			}
			t.Parallel()
			s := stage{t: t, program: program, setup: new(expander).expand(scene.setup)}
			for _, text := range scene.cases {
				t.Run(text[:min(len(text), 40)], func(t *testing.T) { s.run(t, text) })
			}
		})
	}
}

func TestEveryCommandHasAnExpensiveCase(t *testing.T) {
	s, cases := startWatched(t, testpeer.BuildRedstart(t)), readSweep(t)
	covered := map[string]bool{}
	for _, scene := range cases.scenes {
		for _, text := range scene.cases {
			for _, name := range commandsIn(text) {
				covered[name] = true
			}
		}
	}
	names := do(t, s.admin, "COMMAND", "LIST").Strings()
	for _, name := range names {
		parent, _, _ := strings.Cut(name, "|")
		_, excused := cases.excused[name]
		_, familyExcused := cases.excused[parent]
		if !covered[name] && !excused && !familyExcused {
			t.Errorf("testdata/expensive.txt has neither a case for %s nor a reason", name)
		}
	}
	for name := range cases.excused {
		if !slices.Contains(names, name) {
			t.Errorf("%s is excused, but is no command", name)
		}
	}
}

// Whatever a command makes of its arguments, be it only an error that quotes them, is charged too.
func TestHugeArgumentsStayWithinTheLimit(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	s, cases := startWatched(t, testpeer.BuildRedstart(t), "--appendonly", "no"), readSweep(t)
	const limit, hugeBytes = 64, 7 << 20
	for _, name := range do(t, s.admin, "COMMAND", "LIST").Strings() {
		if safe, excused := cases.excused[name]; excused && !safe {
			continue
		}
		arity := int(do(t, s.admin, "COMMAND", "INFO", name).At(0).At(1).Int)
		args := strings.Split(name, "|")
		missing := max(arity, -arity) - len(args)
		if arity < 0 {
			missing++
		}
		if missing == 0 {
			continue
		}
		args = append(args, slices.Repeat([]string{strings.Repeat("X", hugeBytes/missing)}, missing)...)
		s.limitTo(t, limit)
		s.send(t, resp.AppendCommand(nil, args...))
		if _, err := s.admin.Do("PING"); err != nil {
			t.Fatalf("%s ends the server:\n%.4000s", name, s.Output())
		}
		if peak := s.peakMB(t); peak > limit {
			t.Errorf("%s: the server took %d MB of %d", name, peak, limit)
		}
		do(t, s.admin, "FLUSHALL")
	}
}

func TestMigrateStaysWithinTheLimit(t *testing.T) {
	program := testpeer.BuildRedstart(t)
	target := testpeer.StartProgram(t, program, "--save", "", "--appendonly", "no")
	s := stage{t: t, program: program, setup: new(expander).expand("SET k v@20m")}
	s.run(t, fmt.Sprintf("MIGRATE 127.0.0.1 %d k 0 60000", target.Port))
	if n := do(t, dial(t, target), "STRLEN", "k").Int; n != 20_000_000 {
		t.Errorf("the target has %d bytes", n)
	}
}
