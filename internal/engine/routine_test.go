package engine_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/commands/keycmd"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/list/listcmd"
	"github.com/redstartdb/redstart/internal/types/str/stringcmd"
)

// A witness is an engine with a few clients, and all that can be seen of what they do.
type witness struct {
	*enginetest.Engine
	clients [3]enginetest.Client
	seen    []string
}

func newWitness(t *testing.T, alwaysDispatch bool) *witness {
	commands := slices.Concat(keycmd.Commands(keycmd.FlushAll), stringcmd.Commands(), listcmd.Commands())
	for _, cmd := range commands {
		if alwaysDispatch && cmd.FlagsFor == nil {
			cmd.FlagsFor = func(c *engine.Call) engine.Flags { return c.Flags }
		}
	}
	w := &witness{Engine: enginetest.New(t, commands)}
	w.SetGuard(engine.GuardMemory, guardByWord)
	w.Observe(&engine.Observer{Ran: func(c *engine.Call, err error) {
		w.seen = append(w.seen, fmt.Sprintf("%s in %d from %d: %v", c.Args, c.DB, c.Origin, err))
	}})
	for i := range w.clients {
		w.clients[i] = w.Client()
	}
	return w
}

// guardByWord does what a command's last argument says.
func guardByWord(c *engine.Call) error {
	switch string(c.Args[len(c.Args)-1]) {
	case "refuse":
		return engine.Error("OOM refused")
	case "postpone":
		return engine.ErrPostponed
	case "evict":
		c.TryVisit(keyspace.ShardOf(table.Hash([]byte("a"))), func() {
			if k := c.OpenNamed(c.DB, []byte("a"), 0); k.Exists() {
				k.Drop(config.EventEvicted, "evicted")
			}
		})
	}
	return nil
}

func (w *witness) do(i int, pipeline string) string {
	c := w.clients[i]
	w.seen = w.seen[:0]
	replies, last := c.Do(pipeline), ""
	if c.LastCommand != nil {
		last = c.LastCommand.FullName
	}
	if c.Postponed() {
		w.clients[i] = w.Client()
	}
	return fmt.Sprintf("replies %q, effects %q, ran %q, last %s of %d, blocked %v, postponed %v, position %d, errors %v",
		replies, w.Effects(), w.seen, last, c.Commands, c.Blocked(), c.Postponed(), c.Position(), w.Counters.ErrorCounts())
}

func TestRoutineCommandsRunAsDispatchedOnesDo(outer *testing.T) {
	forms := strings.Split("GET $;SET $ 1;INCR $;DEL $ $;MSET $ 1 $ 2;MGET $ $;RENAME $ $;EXPIRE $ 9;RPUSH $ x;RPUSH $ x y;LPOP $;"+
		"LMOVE $ $ LEFT RIGHT;LMPOP 2 $ $ LEFT;LMPOP 9 $ LEFT;BLPOP $ 0;BLPOP $ $ 0;BLMOVE $ $ LEFT LEFT 0;WATCH $;MULTI;EXEC;EXEC;"+
		"SELECT 0;SELECT 1;FLUSHDB ASYNC;GET;NONSENSE $;SET $ refuse;SET $ postpone;RPUSH $ evict", ";")
	command := rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom(forms).Draw(t, "form")
		for strings.Contains(form, "$") {
			form = strings.Replace(form, "$", rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "key"), 1)
		}
		return form
	})
	rapid.Check(outer, func(t *rapid.T) {
		routine, dispatched := newWitness(outer, false), newWitness(outer, true)
		for range 20 {
			client := rapid.IntRange(0, len(routine.clients)-1).Draw(t, "client")
			pipeline := strings.Join(rapid.SliceOfN(command, 1, 40).Draw(t, "pipeline"), ";")
			if got, want := routine.do(client, pipeline), dispatched.do(client, pipeline); got != want {
				t.Fatalf("%s\n got %s\nwant %s", pipeline, got, want)
			}
		}
	})
}

func TestBusyWorkerLetsGoOfAHugeRequest(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // So that the same worker is used throughout.
	client := enginetest.New(t, stringcmd.Commands()).Client()
	client.Expect("SET k v", "+OK")
	request := resp.AppendCommand(nil, "SETNX", "k", strings.Repeat("v", 8<<20))
	input := weak.Make(&request[0])
	client.Send(request)
	for range 3 {
		client.Expect("GET k", "v")
		runtime.GC()
	}
	if input.Value() != nil {
		t.Error("the request is still in memory")
	}
}
