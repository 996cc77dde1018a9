package group

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/redstartdb/redstart/internal/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

var (
	rounds = flag.Int("rounds", 7, "rounds of faults")
	seed   = flag.Uint64("seed", 1, "the seed of the clients' choices")
)

const (
	writers, readers = 4, 3
	registers        = 3
	// A client gives a connection up after this long. It outlasts a pause, so that what a woken leader says is heard.
	clientTimeout = 4 * time.Second
	faultTime     = 1500 * time.Millisecond
	resumeLimit   = 2 * time.Second
	swapScript    = `local old = redis.call('GET', KEYS[1]) or ''
		if old == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end
		return old`
)

// An access reads a register, and stores a value there if it has one and the register holds what it expects.
type access struct {
	key, value string
	expects    *string
}

// Each access returns the register's old value, or nil if the outcome is unknown.
var registerModel = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, output any) (bool, any) {
		a, next := input.(access), state
		if a.value != "" && (a.expects == nil || *a.expects == state) {
			next = a.value
		}
		return output == nil || output == state, next
	},
}

// A user is one client. It stays with a member for as long as that answers.
type user struct {
	id      int
	random  *rand.Rand
	addrs   []string
	conn    *client.Conn
	serial  int
	seen    map[string]string
	history map[string][]porcupine.Operation
	// Each write in a transaction also adds itself to the user's ledger.
	acknowledged []string
	unknown      map[string]bool
}

var errRefused = errors.New("refused")

// do returns the last reply. After errRefused nothing has happened; after any other error it may have.
func (u *user) do(commands ...[]string) (client.Value, error) {
	if u.conn == nil {
		socket, err := net.Dial("tcp", u.addrs[u.random.IntN(len(u.addrs))])
		if err != nil {
			return client.Value{}, errRefused
		}
		u.conn = client.New(socket)
	}
	_ = u.conn.SetDeadline(time.Now().Add(clientTimeout))
	replies, err := u.conn.Pipeline(commands...)
	if err == nil && replies[len(replies)-1].Err() == nil {
		return replies[len(replies)-1], nil
	}
	if u.hangUp(); err == nil {
		err = errRefused
	}
	return client.Value{}, err
}

func (u *user) hangUp() {
	if u.conn != nil {
		_ = u.conn.Close()
		u.conn = nil
	}
}

func (u *user) ledger() string { return fmt.Sprint("ledger:", u.id) }

// act does one access to a register, in one of the ways that there are.
func (u *user) act(key string) (a access, old string, err error) {
	u.serial++
	a = access{key: key, value: fmt.Sprint(u.id, "-", u.serial)}
	var reply client.Value
	switch way := u.random.IntN(4); {
	case way == 0 || u.id >= writers:
		a.value = ""
		reply, err = u.do([]string{"GET", key})
	case way == 1:
		reply, err = u.do([]string{"SET", key, a.value, "GET"})
	case way == 2:
		a.expects = new(u.seen[key])
		reply, err = u.do([]string{"EVAL", swapScript, "1", key, *a.expects, a.value})
	default:
		reply, err = u.do([]string{"MULTI"}, []string{"GETSET", key, a.value}, []string{"RPUSH", u.ledger(), a.value}, []string{"EXEC"})
		if reply = reply.At(0); err == nil {
			u.acknowledged = append(u.acknowledged, a.value)
		} else if err != errRefused {
			u.unknown[a.value] = true
		}
	}
	return a, reply.Text, err
}

func (u *user) run(round int, start time.Time, stop *atomic.Bool) {
	u.history, u.seen = map[string][]porcupine.Operation{}, map[string]string{}
	for ; !stop.Load(); time.Sleep(time.Millisecond) {
		op := porcupine.Operation{ClientId: u.id, Call: int64(time.Since(start))}
		a, old, err := u.act(fmt.Sprint("register:", round, ":", u.random.IntN(registers)))
		switch op.Input = a; {
		case err == nil:
			op.Output, op.Return, u.seen[a.key] = old, int64(time.Since(start)), old
		case err == errRefused || a.value == "":
			time.Sleep(10 * time.Millisecond)
			continue
		default:
			op.Return = math.MaxInt64
		}
		u.history[a.key] = append(u.history[a.key], op)
	}
}

// awaitWrite returns how long it takes until one of some members accepts a write.
func awaitWrite(t *testing.T, members []*grouptest.Member) time.Duration {
	start := time.Now()
	grouptest.Eventually(t, "a write", func() bool {
		return slices.ContainsFunc(members, func(m *grouptest.Member) bool { return m.Try("INCR probe").Err() == nil })
	})
	return time.Since(start)
}

// Each fault returns once it is over.
var faults = []struct {
	name   string
	inject func(t *testing.T, g *grouptest.Group, leader *grouptest.Member)
}{
	{"kill the leader", func(t *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		leader.Kill()
		took := awaitWrite(t, g.Others(leader))
		if t.Logf("writes resumed after %v", took.Round(time.Millisecond)); took > resumeLimit {
			t.Errorf("that is over %v", resumeLimit)
		}
	}},
	{"isolate the leader", func(t *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		g.Isolate(leader)
		awaitWrite(t, g.Others(leader))
		time.Sleep(faultTime / 3)
		g.Heal()
	}},
	{"pause the leader", func(t *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		leader.Signal(syscall.SIGSTOP)
		g.Isolate(leader) // So that it wakes to its clients before it hears of its successor.
		awaitWrite(t, g.Others(leader))
		time.Sleep(faultTime / 3)
		leader.Signal(syscall.SIGCONT)
		time.Sleep(faultTime / 10)
		g.Heal()
	}},
	{"kill all", func(_ *testing.T, g *grouptest.Group, _ *grouptest.Member) {
		for _, m := range g.Members {
			m.Kill()
		}
	}},
	{"cut one link and kill a follower", func(_ *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		followers := g.Others(leader)
		g.Cut(leader, followers[0])
		time.Sleep(faultTime / 2)
		followers[1].Kill()
		time.Sleep(faultTime)
		g.Heal()
	}},
	{"pause a follower and kill the leader", func(t *testing.T, g *grouptest.Group, leader *grouptest.Member) {
		behind := g.Others(leader)[0]
		behind.Signal(syscall.SIGSTOP)
		time.Sleep(faultTime / 2)
		leader.Kill()
		behind.Signal(syscall.SIGCONT)
		awaitWrite(t, g.Others(leader))
	}},
	{"shut the leader down", func(_ *testing.T, _ *grouptest.Group, leader *grouptest.Member) { leader.Terminate() }},
}

func TestFaults(t *testing.T) {
	// Frequent snapshots make members that were away catch up by one.
	g := grouptest.Start(t, testpeer.BuildRedstart(t), 3, "--auto-aof-rewrite-min-size", "32kb", "--auto-aof-rewrite-percentage", "10")
	var users []*user
	for id := range writers + readers {
		u := &user{id: id, random: rand.New(rand.NewPCG(*seed, uint64(id))), addrs: g.Addrs(), unknown: map[string]bool{}}
		users = append(users, u)
		defer u.hangUp()
	}
	for round := 0; round < *rounds && !t.Failed(); round++ {
		fault := faults[round%len(faults)]
		underLoad(users, round, func() {
			time.Sleep(faultTime / 5)
			fault.inject(t, g, g.Leader())
			g.StartAll()
			time.Sleep(faultTime / 5)
		})
		t.Logf("round %d, %s: %d operations", round+1, fault.name, checkHistories(t, users))
		checkLedgers(t, g, users[:writers])
	}
	checkSameData(t, g)
}

func underLoad(users []*user, round int, work func()) {
	var stop atomic.Bool
	var running sync.WaitGroup
	defer running.Wait()
	defer stop.Store(true)
	start := time.Now()
	for _, u := range users {
		running.Go(func() { u.run(round, start, &stop) })
	}
	work()
}

func checkHistories(t *testing.T, users []*user) (operations int) {
	byKey := map[string][]porcupine.Operation{}
	for _, u := range users {
		for key, history := range u.history {
			byKey[key] = append(byKey[key], history...)
			operations += len(history)
		}
	}
	for key, history := range byKey {
		if result := porcupine.CheckOperationsTimeout(registerModel, history, time.Minute); result != porcupine.Ok {
			t.Errorf("the history of %s is %s", key, result)
		}
	}
	if operations == 0 {
		t.Error("no client got through")
	}
	return operations
}

// checkLedgers demands each acknowledged write of every round, once and in order, and none that was refused.
func checkLedgers(t *testing.T, g *grouptest.Group, users []*user) {
	for _, u := range users {
		var ledger client.Value
		grouptest.Eventually(t, u.ledger(), func() bool {
			ledger = g.Leader().Try("LRANGE " + u.ledger() + " 0 -1")
			return ledger.Err() == nil
		})
		if got := slices.DeleteFunc(ledger.Strings(), func(value string) bool { return u.unknown[value] }); !slices.Equal(got, u.acknowledged) {
			t.Errorf("%s holds %s\nand should hold %s", u.ledger(), strings.Join(got, " "), strings.Join(u.acknowledged, " "))
		}
	}
}
