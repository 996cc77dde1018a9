package server

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// Each key always holds one letter, repeated to the key's own length. So a text that
// has changed or been freed while it was on its way shows, whatever the order of the writes.
var evenSizes = map[string]int{"copied": 70 << 10, "kept": 200<<10 + 3, "long": 1<<20 + 1}

func checkEven(key string, reply client.Value) error {
	text := reply.Text
	if text == "" || len(text) == evenSizes[key] && strings.Count(text, text[:1]) == len(text) && text[0] >= 'a' && text[0] <= 'z' {
		return nil
	}
	return fmt.Errorf("%s holds %d bytes, from %.10q to %q", key, len(text), text, text[max(len(text)-10, 0):])
}

// churn sends one pipeline that changes a key between reads of it.
func churn(v visitor, random *rand.Rand) error {
	key := []string{"copied", "kept", "long"}[random.IntN(3)]
	text := strings.Repeat(string(rune('a'+random.IntN(26))), evenSizes[key])
	changes := [][][]string{
		{{"SET", key, text}},
		{{"SET", key, text}, {"APPEND", key, ""}},
		{{"SET", key, text, "PX", "1"}},
		{{"SETRANGE", key, "0", text}},
		{{"SET", key, text, "GET"}},
		{{"GETDEL", key}},
		{{"FLUSHALL", "ASYNC"}},
		{{"BGREWRITEAOF"}},
		{{"BITCOUNT", key}},
		{{"MULTI"}, {"GET", key}, {"SETRANGE", key, "0", text}, {"GET", key}, {"EXEC"}},
		{{"EVAL", "local old = redis.call('get', KEYS[1]) redis.call('setrange', KEYS[1], 0, ARGV[1]) return old", "1", key, text}},
	}
	change := changes[random.IntN(len(changes))]
	v.Send("CLIENT", "REPLY", "SKIP")
	v.Send("GET", key)
	v.Send("GET", key)
	for _, command := range change {
		v.Send(command...)
	}
	v.Send("MGET", key, key)
	errs := []error{v.Flush()}
	for range len(change) + 2 {
		reply, err := v.Receive()
		errs = append(errs, err)
		if len(reply.Text) > 100 {
			errs = append(errs, checkEven(key, reply))
		}
		for _, item := range reply.Elems {
			if len(item.Text) > 100 {
				errs = append(errs, checkEven(key, item))
			}
		}
	}
	return errors.Join(errs...)
}

func TestLargeValuesStayWholeAmongAllKindsOfClients(t *testing.T) {
	id := tlstest.New(t)
	s, connect := startTLS(t, id, "--enable-debug-command", "yes")
	admin := visit(t, s)
	admin.do("CONFIG", "SET", "appendonly", "yes")
	var clients sync.WaitGroup
	for i, v := range []visitor{visit(t, s), visit(t, s), visit(t, s), connect(id.Client)} {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for range 60 {
				if err := churn(v, random); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	clients.Wait()

	admin.do("SET", "long", strings.Repeat("z", evenSizes["long"]))
	admin.do("DEBUG", "LOADAOF")
	for key := range evenSizes {
		check(t, checkEven(key, admin.do("GET", key)))
	}

	// The server is closed with texts pinned and a parcel half full.
	deaf := visit(t, s)
	deaf.askWithoutReading(30, "GET", "long")
	_, err := deaf.Reader.Peek(1)
	check(t, err)
	request := resp.AppendCommand(nil, "SET", "k", megabyte)
	_, err = visit(t, s).socket.Write(request[:len(request)/2])
	check(t, err)
	admin.do("DEL", "long")
}

// The replies of a transaction are sent after all of its changes.
func TestLargeElementsAreSentAsTheyWereRead(t *testing.T) {
	v := visit(t, start(t, "--stream-node-max-bytes", "0"))
	for _, size := range []int{64<<10 - 20, 64 << 10, 64<<10 + 1, 70 << 10, 300 << 10} {
		a, b := strings.Repeat("a", size), strings.Repeat("b", size)
		for _, steps := range [][]string{
			{"HSET k f A", "HGET k f", "HSET k f B"},
			{"HSET k f A", "HVALS k", "HSET k f Bb"},
			{"HSET k f A", "HGETEX k EX 100 FIELDS 1 f", "HSETEX k KEEPTTL FIELDS 1 f B"},
			{"HSET k f A", "HGETDEL k FIELDS 1 f", "HSET k f B"},
			{"RPUSH k A", "LINDEX k 0", "LSET k 0 B"},
			{"RPUSH k A x", "LPOP k", "LPUSH k B"},
			{"RPUSH k A x", "LPOP k", "LPUSH k y z"},
			{"RPUSH k A", "LRANGE k 0 -1", "LTRIM k 1 0", "RPUSH k B"},
			{"XADD k 1 f x", "XADD k 2 f A", "XADD k 3 f B", "XRANGE k 2 2", "XDEL k 2"},
			{"XADD k 1 f x", "XADD k 2 f A", "XRANGE k 2 2", "XDEL k 2", "XADD k 3 f B"},
			{"XADD k 1 f A", "XRANGE k - +", "XADD k MAXLEN 1 2 f B"},
		} {
			v.do("DEL", "k")
			v.do("MULTI")
			for _, step := range steps {
				words := strings.Fields(step)
				for i, word := range words {
					words[i] = cmp.Or(map[string]string{"A": a, "B": b, "Bb": b + "b"}[word], word)
				}
				v.do(words...)
			}
			if !holdsText(v.do("EXEC"), a) {
				t.Errorf("%q of %d bytes: the reply lacks the element that was read", steps, size)
			}
		}
	}
}

func holdsText(v client.Value, text string) bool {
	return v.Text == text || slices.ContainsFunc(v.Elems, func(item client.Value) bool { return holdsText(item, text) })
}
