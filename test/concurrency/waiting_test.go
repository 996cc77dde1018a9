package concurrency

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// A scene is an engine whose scripts can be made to last, with the command HOLD.
// In requests A, B and C are keys of different shards, ; separates commands and ~ stands for a space.
type scene struct {
	*testing.T
	engine           *engine.Engine
	names            *strings.Replacer
	holding, release chan struct{}
}

func newScene(t *testing.T) *scene {
	keys := keysApart(3)
	s := &scene{T: t, names: strings.NewReplacer("A", keys[0], "B", keys[1], "C", keys[2]), holding: make(chan struct{}), release: make(chan struct{})}
	s.engine = newEngine(t, time.Now, &engine.Command{Name: "hold", Arity: 1, Run: func(c *engine.Call) error {
		s.holding <- struct{}{}
		<-s.release
		c.Reply.OK()
		return nil
	}})
	return s
}

type actor struct {
	*scene
	session *engine.Session
	link    *link
}

func (s *scene) connect() actor {
	l := newLink()
	return actor{s, s.engine.Connect(l, l), l}
}

// start sends commands, and gives their replies as words.
func (a actor) start(commands string) <-chan string {
	var requests []byte
	for command := range strings.SplitSeq(commands, ";") {
		args := strings.Fields(command)
		for i, arg := range args {
			if len(arg) == 1 {
				arg = a.names.Replace(arg)
			}
			args[i] = strings.NewReplacer("~", " ", `\n`, "\n").Replace(arg)
		}
		if len(args) > 0 {
			requests = resp.AppendCommand(requests, args...)
		}
	}
	replies := make(chan string, 1)
	go func() { replies <- enginetest.Words(feed(a.session, requests)) }()
	return replies
}

func (s *scene) expect(what string, replies <-chan string, want string) {
	s.Helper()
	select {
	case got := <-replies:
		if !strings.Contains(got, want) || !strings.HasPrefix(want, "-") && strings.Contains(" "+got, " -") {
			s.Errorf("%s: got %q, want %q", what, got, want)
		}
	case <-time.After(time.Minute):
		s.Fatalf("%s is not answered", what)
	}
}

func (a actor) do(commands, want string) {
	a.Helper()
	a.expect(commands, a.start(commands), want)
}

// startWaiting returns once the commands wait for a lock.
func (s *scene) startWaiting(commands string) <-chan string {
	s.Helper()
	a := s.connect()
	replies := a.start(commands)
	select {
	case <-a.link.stalled:
	case got := <-replies:
		s.Fatalf("%s got %q without waiting", commands, got)
	}
	return replies
}

func (s *scene) startHolding(script string) <-chan string {
	replies := s.connect().start(script)
	<-s.holding
	return replies
}

const (
	confinedHold = "EVAL redis.call('SET',KEYS[1],1)redis.call('HOLD')return~redis.call('INCR',KEYS[1]) 1 A"
	reachingHold = "EVAL redis.call('SET',ARGV[1],1)redis.call('HOLD')return~redis.call('INCR',ARGV[1]) 0 A"
)

// unaffected are commands that a script on A must not hold up, with a part of their replies.
var unaffected = [][2]string{
	{"SET B 1; GET B; MGET B C; DEL B C", ":1"},
	{"MULTI; SELECT 1; SET B 1; DEL B; EXEC", "*3 +OK +OK :1"},
	{"WATCH B; MULTI; EXISTS B; EXEC", "*1 :0"},
	{"EVAL return~redis.call('EXISTS',KEYS[1]) 1 B", ":0"},
	{"MULTI; EVAL return~redis.call('STRLEN',KEYS[1]) 1 B; EXEC", "*1 :0"},
	{"SCRIPT LOAD return~1; SCRIPT FLUSH; EVALSHA " + strings.Repeat("0", 40) + " 0", "-NOSCRIPT"},
	{"FCALL exists 1 B; FUNCTION STATS", ":0"},
	{"SUBSCRIBE news; UNSUBSCRIBE; PSUBSCRIBE n*; RESET", "+RESET"},
	{"HELLO 3; CLIENT TRACKING on; GET B; CLIENT TRACKING off; PUBLISH news x", ":0"},
	{"CLIENT LIST", "cmd=eval"},
	{"SORT B", "*0"},
}

func TestLongScriptHoldsUpOnlyThoseWhoNeedItsShards(t *testing.T) {
	for _, script := range []string{confinedHold, reachingHold} {
		s := newScene(t)
		s.connect().do("FUNCTION LOAD #!lua~name=l\\nredis.register_function('exists',function(k)return~redis.call('EXISTS',k[1])end)", "l")
		subscriber, popper, mover := s.connect(), s.connect(), s.connect()
		subscriber.do("SUBSCRIBE other", "subscribe")
		outcome := s.startHolding(script)
		waiting := [][2]string{{"GET A", "2"}, {"MGET B A C", "2"}, {"MULTI; GET B; GET A; EXEC", "2"}, {"DBSIZE", ":1"},
			{"RANDOMKEY", "key"}, {"EVAL return~redis.call('GET',KEYS[1]) 1 A", "2"}, {"CONFIG SET hz 20", "+OK"}, {"KEYS *", "*1"}}
		var replies []<-chan string
		for _, w := range waiting {
			replies = append(replies, s.startWaiting(w[0]))
		}
		for _, u := range unaffected {
			s.connect().do(u[0], u[1])
		}
		if script == confinedHold {
			s.connect().do("EVAL return~redis.call('EXISTS',ARGV[1]) 0 B", ":0")
		}
		subscriber.session.Close()
		mover.do("BLMOVE B C LEFT LEFT 0", "")
		popper.do("BRPOP C B 0", "")
		s.connect().do("LPUSH B job", ":1")
		popper.do("", "job")
		if i := slices.IndexFunc(replies, func(c <-chan string) bool { return len(c) > 0 }); i >= 0 {
			t.Errorf("%s was answered in the middle of a script", waiting[i][0])
		}
		close(s.release)
		s.expect(script, outcome, ":2")
		for i, w := range waiting {
			s.expect(w[0], replies[i], w[1])
		}
	}
}

func TestCountingKeysNeedsNoGate(t *testing.T) {
	s := newScene(t)
	outcome := s.startHolding("EVAL return~redis.call('HOLD') 0")
	s.connect().do("SET A 1; DBSIZE; RANDOMKEY", ":1 key")
	close(s.release)
	s.expect("the script", outcome, "+OK")
}

func TestEvictionPassesOverAScriptsShards(t *testing.T) {
	s := newScene(t)
	s.connect().do("CONFIG SET maxmemory 8mb maxmemory-policy allkeys-lru value-compression no", "+OK")
	outcome := s.startHolding(reachingHold)
	writer := s.connect()
	for _, key := range keysApart(250)[1:] {
		writer.do("SETRANGE "+key+" 60000 x", ":60001")
	}
	if s.engine.Counters.EvictedKeys.Load() == 0 {
		t.Error("nothing was evicted")
	}
	close(s.release)
	s.expect("the script", outcome, ":2")
}

func TestBusyScriptsSendWaitersAwayAndCanBeKilled(t *testing.T) {
	s := newScene(t)
	s.connect().do("CONFIG SET busy-reply-threshold "+testpeer.Effort("1500", "4000"), "+OK") // All must be waiting by then.
	endless := func(key string) string { return "redis.call('GET'," + key + ")redis.call('HOLD')while~true~do~end" }
	first, second := s.startHolding("EVAL "+endless("KEYS[1]")+" 1 A"), s.startHolding("EVAL "+endless("ARGV[1]")+" 0 B")
	var replies []<-chan string
	commands := []string{"GET A", "MSET C 1 B 1", "DBSIZE", "SCAN 0 COUNT 1000", "INFO", "FLUSHALL", "EVAL return~redis.call('GET',ARGV[1]) 0 C"}
	for _, command := range commands {
		replies = append(replies, s.startWaiting(command))
	}
	s.connect().do("GET C", "$-1")

	for i, command := range commands {
		s.expect(command, replies[i], "-BUSY")
	}
	s.connect().do("GET C", "-BUSY")
	s.connect().do("FUNCTION KILL", "-BUSY")
	close(s.release)
	for killer := s.connect(); len(first)+len(second) < 2; time.Sleep(time.Millisecond) {
		<-killer.start("SCRIPT KILL")
	}
	s.expect("the first script", first, "-ERR Script killed")
	s.expect("the second script", second, "-ERR Script killed")
	s.connect().do("EXISTS A B C", ":0")
}
