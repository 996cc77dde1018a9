package grouptest

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	writers, readers = 4, 3
	// A client gives a connection up after this long. It outlasts a pause, so that what a woken leader says is heard.
	clientTimeout = 4 * time.Second
	swapScript    = `local old = redis.call('GET', KEYS[1]) or ''
		if old == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end
		return old`
)

// Tags are the hash tags of the users' keys. Each has one register, and a ledger for each user.
var Tags = []string{"{a}", "{b}", "{c}"}

// Users are concurrent clients of a group or a cluster, who remember all that they are told.
type Users struct {
	t     *testing.T
	all   []*user
	round int
}

// NewUsers returns clients of the servers at some addresses.
func NewUsers(t *testing.T, addrs []string, seed uint64) *Users {
	users := &Users{t: t}
	for id := range writers + readers {
		u := &user{id: id, random: rand.New(rand.NewPCG(seed, uint64(id))), addrs: addrs,
			acknowledged: map[string][]string{}, unknown: map[string]bool{}}
		users.all = append(users.all, u)
		t.Cleanup(u.hangUp)
	}
	return users
}

// Check runs the users while work does, which must leave the servers able to serve. It fails the
// test unless their histories are linearizable and no write is lost, and counts their operations.
func (users *Users) Check(work func()) (operations int) {
	users.round++
	underLoad(users.all, users.round, work)
	checkLedgers(users.t, users.all[:writers])
	return checkHistories(users.t, users.all)
}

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

// A user is one client. It picks any member, and stays with it for as long as that answers.
type user struct {
	id      int
	random  *rand.Rand
	addrs   []string
	conn    *client.Conn
	movedTo string
	serial  int
	seen    map[string]string
	history map[string][]porcupine.Operation
	// Each write in a transaction also adds itself to the user's ledger.
	acknowledged map[string][]string // by tag
	unknown      map[string]bool
}

var errRefused = errors.New("refused")

// do returns the last reply. After errRefused nothing has happened; after any other error it may have.
func (u *user) do(commands ...[]string) (client.Value, error) {
	if u.conn == nil {
		socket, err := net.Dial("tcp", cmp.Or(u.movedTo, u.addrs[u.random.IntN(len(u.addrs))]))
		if u.movedTo = ""; err != nil {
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
	for _, reply := range replies {
		if words := strings.Fields(reply.Text); reply.Err() != nil && words[0] == "MOVED" {
			u.movedTo = words[2]
		}
	}
	return client.Value{}, err
}

func (u *user) hangUp() {
	if u.conn != nil {
		_ = u.conn.Close()
		u.conn = nil
	}
}

func (u *user) ledger(tag string) string { return fmt.Sprint(tag, "ledger:", u.id) }

// act does one access to a register, in one of the ways that there are.
func (u *user) act(tag, key string) (a access, old string, err error) {
	u.serial++
	a = access{key: key, value: fmt.Sprint(u.id, "-", u.serial)}
	var reply client.Value
	switch way := u.random.IntN(5); {
	case way == 0 || u.id >= writers:
		a.value = ""
		reply, err = u.do([]string{"GET", key})
	case way == 1:
		reply, err = u.do([]string{"SET", key, a.value, "GET"})
	case way == 2:
		a.expects = new(u.seen[key])
		reply, err = u.do([]string{"EVAL", swapScript, "1", key, *a.expects, a.value})
	case way == 3:
		return u.swapUnderWatch(a)
	default:
		reply, err = u.do([]string{"MULTI"}, []string{"GETSET", key, a.value}, []string{"RPUSH", u.ledger(tag), a.value}, []string{"EXEC"})
		if reply = reply.At(0); err == nil {
			u.acknowledged[tag] = append(u.acknowledged[tag], a.value)
		} else if err != errRefused {
			u.unknown[a.value] = true
		}
	}
	return a, reply.Text, err
}

// swapUnderWatch replaces the value that it has read. If the register has changed since, it was only a read.
func (u *user) swapUnderWatch(a access) (_ access, old string, err error) {
	reply, err := u.do([]string{"WATCH", a.key}, []string{"GET", a.key})
	if err != nil {
		return a, "", errRefused
	}
	old, a.expects = reply.Text, &reply.Text
	outcome, err := u.do([]string{"MULTI"}, []string{"SET", a.key, a.value}, []string{"EXEC"})
	if err == nil && len(outcome.Elems) == 0 {
		a.value = ""
	}
	return a, old, err
}

func (u *user) run(round int, start time.Time, stop *atomic.Bool) {
	u.history, u.seen = map[string][]porcupine.Operation{}, map[string]string{}
	for ; !stop.Load(); time.Sleep(time.Millisecond) {
		op := porcupine.Operation{ClientId: u.id, Call: int64(time.Since(start))}
		tag := Tags[u.random.IntN(len(Tags))]
		a, old, err := u.act(tag, fmt.Sprint(tag, "register:", round))
		switch op.Input = a; {
		case err == nil:
			op.Output, op.Return, u.seen[a.key] = old, int64(time.Since(start)), old
		case err == errRefused || a.value == "":
			if u.movedTo == "" {
				time.Sleep(10 * time.Millisecond)
			}
			continue
		default:
			op.Return = math.MaxInt64
		}
		u.history[a.key] = append(u.history[a.key], op)
	}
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
func checkLedgers(t *testing.T, users []*user) {
	for _, u := range users {
		for _, tag := range Tags {
			var ledger client.Value
			Eventually(t, u.ledger(tag), func() bool {
				var err error
				ledger, err = u.do([]string{"LRANGE", u.ledger(tag), "0", "-1"})
				return err == nil
			})
			got := slices.DeleteFunc(ledger.Strings(), func(value string) bool { return u.unknown[value] })
			if want := u.acknowledged[tag]; !slices.Equal(got, want) {
				t.Errorf("%s holds %s\nand should hold %s", u.ledger(tag), strings.Join(got, " "), strings.Join(want, " "))
			}
		}
	}
}
