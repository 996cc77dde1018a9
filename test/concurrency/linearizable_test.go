package concurrency

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/redstarttest"
)

const keyCount = 4

// A state holds each key's counter, and then the length of as many lists. Zero is a missing key.
type state [2 * keyCount]int

func (s *state) size() (keys int) {
	for _, n := range s {
		keys += min(n, 1)
	}
	return keys
}

// An operation is commands that are sent together, and a model of their effect and last reply.
type operation struct {
	commands [][]string
	apply    func(*state) string
}

func show(n int) string {
	if n == 0 {
		return "nil"
	}
	return strconv.Itoa(n)
}

func randomOperation(rng *rand.Rand) operation {
	i, n := rng.IntN(keyCount), 1+rng.IntN(1000)
	j := (i + 1 + rng.IntN(keyCount-1)) % keyCount
	a, b, v := "key"+strconv.Itoa(i), "key"+strconv.Itoa(j), strconv.Itoa(n)
	one := func(apply func(*state) string, args ...string) operation { return operation{[][]string{args}, apply} }
	both := func(s *state) string { s[i]++; s[j]++; return show(s[i]) + " " + show(s[j]) }
	choices := []operation{
		one(func(s *state) string { return show(s[i]) }, "GET", a),
		one(func(s *state) string { s[i] = n; return "OK" }, "SET", a, v),
		one(func(s *state) string { s[i] += n; return show(s[i]) }, "INCRBY", a, v),
		one(func(s *state) string { s[i], s[j] = n, n; return "OK" }, "MSET", a, v, b, v),
		one(func(s *state) string { return show(s[i]) + " " + show(s[j]) }, "MGET", a, b),
		one(func(s *state) string {
			removed := min(s[i], 1) + min(s[j], 1)
			s[i], s[j] = 0, 0
			return strconv.Itoa(removed)
		}, "DEL", a, b),
		one(func(s *state) string {
			if s[i] == 0 {
				return "ERR no such key"
			}
			s[i], s[j] = 0, s[i]
			return "OK"
		}, "RENAME", a, b),
		one(func(s *state) string { return strconv.Itoa(s.size()) }, "DBSIZE"),
		one(func(s *state) string { return strconv.Itoa(s.size()) }, "EVAL", "return #redis.call('KEYS', '*')", "0"),
		one(both, "EVAL", incrementing("KEYS[1]", "KEYS[2]"), "2", a, b),
		one(both, "EVAL", incrementing("KEYS[1]", "ARGV[1]"), "1", a, b),
		one(both, "EVAL", incrementing("ARGV[1]", "ARGV[2]"), "0", a, b),
		one(both, "FCALL", "confined", "2", a, b),
		one(both, "FCALL", "counting", "2", a, b),
		{transaction([]string{"INCR", a}, []string{"INCR", b}), both},
		{transaction([]string{"INCR", a}, []string{"EVAL", "return redis.call('INCR', ARGV[1])", "0", b}), both},
		{transaction([]string{"SELECT", "0"}, []string{"INCR", a}, []string{"INCR", b}), func(s *state) string { return "OK " + both(s) }},
	}
	choices = append(choices, listOperations(keyCount+i, keyCount+j, i)...)
	return choices[rng.IntN(len(choices))]
}

// incrementing returns a script that takes a moment between two keys.
func incrementing(first, second string) string {
	return "local n = redis.call('INCR', " + first + ") for i = 1, 2000 do end return {n, redis.call('INCR', " + second + ")}"
}

var libraries = []string{
	"#!lua name=stateless\nredis.register_function('confined', function(KEYS) " + incrementing("KEYS[1]", "KEYS[2]") + " end)",
	"#!lua name=stateful\nlocal calls = 0 redis.register_function('counting', function(KEYS) calls = calls + 1 " + incrementing("KEYS[1]", "KEYS[2]") + " end)",
}

func transaction(commands ...[]string) [][]string {
	return slices.Concat([][]string{{"MULTI"}}, commands, [][]string{{"EXEC"}})
}

// listOperations work on two lists, and on a counter beside them.
func listOperations(i, j, counter int) []operation {
	a, b, key := "list"+strconv.Itoa(i), "list"+strconv.Itoa(j), "key"+strconv.Itoa(counter)
	push := func(s *state) string { s[i]++; s[counter]++; return show(s[i]) + " " + show(s[counter]) }
	pop := func(s *state) string {
		for _, n := range []int{i, j} {
			if s[n] > 0 {
				s[n]--
				return "list" + strconv.Itoa(n) + " x"
			}
		}
		return "nil"
	}
	move := func(s *state) string {
		if s[i] == 0 {
			return "nil"
		}
		s[i], s[j] = s[i]-1, s[j]+1
		return "x"
	}
	return []operation{
		{transaction([]string{"RPUSH", a, "x"}, []string{"INCR", key}), push},
		{[][]string{{"EVAL", "return {redis.call('RPUSH', KEYS[1], 'x'), redis.call('INCR', KEYS[2])}", "2", a, key}}, push},
		{[][]string{{"EVAL", "return {redis.call('RPUSH', ARGV[1], 'x'), redis.call('INCR', ARGV[2])}", "0", a, key}}, push},
		{[][]string{{"BLPOP", a, b, "0.002"}}, pop},
		{[][]string{{"BLPOP", a, b, "0.002"}}, pop},
		{[][]string{{"BRPOP", a, b, "0.002"}}, pop},
		{[][]string{{"BRPOP", a, b, "0.002"}}, pop},
		{[][]string{{"BLMOVE", a, b, "LEFT", "RIGHT", "0.002"}}, move},
	}
}

func flatten(v client.Value) string {
	switch {
	case v.Kind == client.Null:
		return "nil"
	case v.Kind == client.Integer:
		return fmt.Sprint(v.Int)
	case !v.IsAggregate():
		return string(v.Text)
	}
	var parts []string
	for _, e := range v.Elems {
		parts = append(parts, flatten(e))
	}
	return strings.Join(parts, " ")
}

func dial(t *testing.T, addr string) *client.Conn {
	conn := clienttest.Dial(t, addr)
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute)) // A deadlock fails instead of hanging.
	return conn
}

func TestHistoriesAreLinearizable(t *testing.T) {
	model := porcupine.Model{
		Init: func() any { return state{} },
		Step: func(before, input, output any) (bool, any) {
			s := before.(state)
			return input.(operation).apply(&s) == output, s
		},
	}
	for seed := range uint64(5) {
		server := redstarttest.Run(t)
		for _, library := range libraries {
			if _, err := dial(t, server.Addr()).Do("FUNCTION", "LOAD", library); err != nil {
				t.Fatal(err)
			}
		}
		var clock atomic.Int64
		var mu sync.Mutex
		var history []porcupine.Operation
		var clients sync.WaitGroup
		for id := range 6 {
			conn, rng := dial(t, server.Addr()), rand.New(rand.NewPCG(seed, uint64(id)))
			clients.Go(func() {
				for range 600 {
					op, called := randomOperation(rng), clock.Add(1)
					replies, err := conn.Pipeline(op.commands...)
					if err != nil {
						t.Error(err)
						return
					}
					returned := clock.Add(1)
					mu.Lock()
					history = append(history, porcupine.Operation{ClientId: id, Input: op, Call: called, Output: flatten(replies[len(replies)-1]), Return: returned})
					mu.Unlock()
				}
			})
		}
		clients.Wait()
		if !porcupine.CheckOperations(model, history) {
			t.Fatalf("seed %d: the history has no serial order", seed)
		}
	}
}

// hammer runs each batch many times, on a connection of its own, and passes check the replies.
func hammer(t *testing.T, addr string, check func([]client.Value) error, batches ...[][]string) {
	var clients sync.WaitGroup
	for _, batch := range batches {
		conn := dial(t, addr)
		clients.Go(func() {
			for range 2000 {
				replies, err := conn.Pipeline(batch...)
				if err == nil {
					err = check(replies)
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()
}

func TestOpposingWritesAreAtomicAndDoNotDeadlock(t *testing.T) {
	read := []string{"MGET", "a", "b", "c"}
	hammer(t, redstarttest.Run(t).Addr(), func(replies []client.Value) error {
		if got := flatten(replies[1]); got != "1 1 1" && got != "2 2 2" {
			return fmt.Errorf("MGET saw half of an MSET: %s", got)
		}
		return nil
	},
		[][]string{{"MSET", "a", "1", "b", "1", "c", "1"}, read},
		[][]string{{"MSET", "c", "2", "b", "2", "a", "2"}, read},
		[][]string{{"MSET", "b", "2", "a", "2", "c", "2"}, read},
	)
}

func TestOpposingBlockingMovesLoseNothing(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	conn := dial(t, addr)
	if _, err := conn.Do("RPUSH", "a", "token"); err != nil {
		t.Fatal(err)
	}
	there, back := [][]string{{"BLMOVE", "a", "b", "LEFT", "RIGHT", "0"}}, [][]string{{"BLMOVE", "b", "a", "LEFT", "RIGHT", "0"}}
	hammer(t, addr, func(replies []client.Value) error {
		if got := flatten(replies[0]); got != "token" {
			return fmt.Errorf("BLMOVE moved %q", got)
		}
		return nil
	}, there, back, there, back)
	replies, err := conn.Pipeline([]string{"LRANGE", "a", "0", "-1"}, []string{"EXISTS", "b"})
	if err != nil || flatten(replies[0]) != "token" || replies[1].Int != 0 {
		t.Errorf("afterwards the lists hold %v, %v", replies, err)
	}
}
