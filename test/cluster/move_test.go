package cluster

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
	"github.com/redstartdb/redstart/test/workload"
)

func fill(t *testing.T, m *grouptest.Member, prefix string, keys int) {
	var commands [][]string
	for i := range keys {
		commands = append(commands, []string{"SET", fmt.Sprint(prefix, i), fmt.Sprint(i)})
	}
	replies, err := m.Dial().Pipeline(commands...)
	check(t, err)
	expect(t, replies[keys-1], "OK")
}

func (c *cluster) awaitKeys(want int64) {
	c.t.Helper()
	grouptest.Eventually(c.t, fmt.Sprint(want, " keys in all"), func() bool {
		keys := int64(0)
		for _, g := range c.groups {
			keys += g.Leader().Try("DBSIZE").Int
		}
		return keys == want
	})
}

func testAdministration(t *testing.T, p programs) {
	refused := func(why string, args ...string) {
		t.Helper()
		output, err := p.tryToManage(args...)
		if expectText(t, output, why); err == nil {
			t.Fatal("the exit status is 0")
		}
	}
	// A group that has been on its own brings its keys and functions.
	old, fresh, other := grouptest.Start(t, p.server, 1), p.startGroup(t, 1), p.start(t, 1).groups[0]
	a, b := old.Members[0], fresh.Members[0]
	fill(t, a, "key", 1000)
	check(t, do(t, a.Dial(), "FUNCTION", "LOAD", "#!lua name=l\nredis.register_function('f', function() return 7 end)").Err())
	a.Terminate()
	a.Start("--cluster-enabled", "yes")
	c := &cluster{p, t, []*grouptest.Group{old, fresh}}
	refused("is in no cluster", "status", a.Addr)
	refused("holds keys", "create", b.Addr, a.Addr)
	refused("in a cluster already", "create", b.Addr, other.Members[0].Addr)
	refused("is not host:port", "create", b.Addr, "nowhere")
	refused("want --cluster add-group", "add-group", a.Addr)
	expectText(t, c.manage("create", a.Addr), "0-16383")
	refused("the last group cannot leave", "remove-group", a.Addr, a.Addr)
	refused("no group of the cluster", "remove-group", a.Addr, b.Addr)
	refused("another cluster", "add-group", a.Addr, other.Members[0].Addr)
	expectText(t, c.order(9, 16384, old).Text, "ERR slots are from 0 to 16383")

	expectText(t, c.manage("add-group", a.Addr, b.Addr), b.Addr)
	refused("in the cluster already", "add-group", a.Addr, b.Addr)
	expectText(t, c.manage("rebalance", b.Addr, "-t", "5"), "8192-16383")
	c.awaitKeys(1000)

	// The group that leaves is the director.
	if output := c.manage("remove-group", a.Addr, a.Addr); strings.Contains(output, a.Addr) {
		t.Fatal(output)
	}
	expect(t, a.Try("GET key7"), movedTo("key7", b))
	c.awaitKeys(1000)
	a.Kill()
	b.Kill()
	fresh.StartAll()
	expect(t, b.Try("DBSIZE"), "1000")
	expect(t, b.Try("GET key7"), "7")
	expect(t, b.Try("FCALL f 0"), "7")

	b.Kill()
	output, _ := b.Command("--cluster-enabled", "no").CombinedOutput()
	expectText(t, string(output), "start with --cluster-enabled yes")
}

// shuttle moves a range back and forth between groups until the returned function is called, which counts the trips.
func (c *cluster) shuttle(first, last int, rest time.Duration, groups ...*grouptest.Group) (stop func() int) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	trips := 0
	running.Go(func() {
		for ordered := false; !stopped.Load(); time.Sleep(5 * time.Millisecond) {
			if !ordered {
				ordered = c.order(first, last, groups[trips%len(groups)]).Err() == nil
			} else if s := c.status(); s.Err() == nil && s.Get("slots-to-move").Int == 0 {
				trips, ordered = trips+1, false
				time.Sleep(rest)
			}
		}
	})
	stop = func() int {
		stopped.Store(true)
		running.Wait()
		return trips
	}
	c.t.Cleanup(func() { stop() })
	return stop
}

// testEveryCommandWhileMoving gives a slot that never rests the same commands as a single server.
func testEveryCommandWhileMoving(t *testing.T, p programs) {
	c, single := p.start(t, 1, 1), testpeer.StartProgram(t, p.server)
	reference, err := client.Dial(t.Context(), "tcp", single.Addr, nil)
	check(t, err)
	defer func() { _ = reference.Close() }()
	conns := []*client.Conn{c.groups[0].Leader().Dial(), c.groups[1].Leader().Dial()}
	for i, prefix := range []string{"{c}", "{a}"} {
		fill(t, c.groups[i].Leader(), prefix, 30000) // These make the walks last.
	}
	generator, err := workload.New(*seed, append(workload.TypeFamilies(), "generic")...)
	check(t, err)
	stop := c.shuttle(slotOf("b"), slotOf("b"), 0, c.groups[1], c.groups[0])
	const sent = "slots were sent"
	leaders := []*grouptest.Member{c.groups[0].Leader(), c.groups[1].Leader()}
	commands := generator.Episode(500 * *rounds).Commands()
	for i, command := range commands {
		// However quick the commands are, each quarter of them comes after another move.
		if quarter := 4 * i / len(commands); i > 0 && quarter > 4*(i-1)/len(commands) {
			grouptest.Eventually(t, "another move", func() bool { return strings.Count(leaders[0].Log()+leaders[1].Log(), sent) >= quarter })
		}
		args, keys := command.Args, do(t, reference, append([]string{"COMMAND", "GETKEYS"}, command.Args...)...).Strings()
		if len(keys) == 0 || slices.Contains([]string{"MOVE", "COPY", "RESTORE"}, command.Name()) {
			continue
		}
		for j := 1; j < len(args); j++ {
			if slices.Contains(keys, args[j]) {
				args[j] = "{b}" + args[j]
			}
		}
		got := do(t, conns[0], args...)
		for ; strings.HasPrefix(got.Text, "MOVED ") || strings.HasPrefix(got.Text, "TRYAGAIN "); got = do(t, conns[0], args...) {
			slices.Reverse(conns)
		}
		if want := do(t, reference, args...); command.Check == workload.Exact && clienttest.Show(got) != clienttest.Show(want) {
			t.Fatalf("command %d, %q:\n got %s\nwant %s", i, args, clienttest.Show(got), clienttest.Show(want))
		}
	}
	if trips := stop(); trips < 2 {
		t.Errorf("the slot made only %d trips", trips)
	} else {
		t.Logf("the slot made %d trips", trips)
	}
	c.move("b", c.groups[0])
	owner := c.groups[0].Leader()
	check(t, do(t, owner.Dial(), "EVAL", "for i = 0, 29999 do redis.call('DEL', '{c}' .. i) end", "0").Err())
	want, err := workload.ReadAll(single.Addr)
	check(t, err)
	got, err := workload.ReadDatabases(owner.Addr, 1)
	check(t, err)
	if diff := want.AllowForClock().Diff(got); diff != "" {
		t.Error(diff)
	}
}

func testMutualTLS(t *testing.T, p programs) {
	testpeer.SkipUnlessThorough(t)
	p.flags = append(tlstest.New(t).Flags(), "--group-tls", "yes")
	c, outsider := p.start(t, 3, 1), p.startGroup(t, 1, tlstest.New(t).Flags()...)
	fill(t, c.groups[0].Leader(), "{b}", 1000)
	c.move("b", c.groups[1])
	expect(t, c.groups[1].Leader().Try("GET {b}7"), "7")
	c.awaitKeys(1000)
	c.checkMessages([]string{"SUBSCRIBE", "PUBLISH", "message"}, c.members())
	expectText(t, do(t, c.groups[0].Leader().Dial(), "CLUSTER", "ADDGROUP", outsider.Members[0].Addr).Text, "certificate")
}

func testLostTarget(t *testing.T, p programs) {
	testpeer.SkipUnlessThorough(t)
	c := p.start(t, 1, 1)
	from, to := c.groups[0].Leader(), c.groups[1].Leader()
	fill(t, from, "{b}", 1000)
	to.Kill()
	check(t, c.order(slotOf("b"), slotOf("b"), c.groups[1]).Err())
	grouptest.Eventually(t, "a rollback", func() bool { return c.status().Get("problem").Text != "" })
	expect(t, from.Try("INCR {b}7"), "8")
	output, err := c.tryToManage("status", from.Addr)
	if expectText(t, output, "down"); err == nil {
		t.Error("the exit status is 0")
	}
	from.Kill()
	from.Start()
	to.Start()
	c.settle()
	expect(t, to.Try("GET {b}7"), "8")
	c.awaitKeys(1000)
}

// testLostDirector stops a move between the two sides' work and the decision.
func testLostDirector(t *testing.T, p programs) {
	testpeer.SkipUnlessThorough(t)
	c := p.start(t, 1, 1, 1)
	director, from, to := c.groups[0].Leader(), c.groups[1].Leader(), c.groups[2].Leader()
	fill(t, from, "{c}", 1000)
	c.groups[0].Cut(from, director) // The director can still call the source, but not be called.
	check(t, c.order(slotOf("c"), slotOf("c"), c.groups[2]).Err())
	awaitText(t, from, "GET {c}7", "TRYAGAIN")
	awaitText(t, to, "GET {c}7", "TRYAGAIN")
	expect(t, to.Try("KEYS *"), "[]")
	expectText(t, to.Try("FLUSHALL").Text, "TRYAGAIN")
	director.Kill()

	// The source's promise outlasts a crash.
	from.Kill()
	c.groups[1].StartAll()
	expectText(t, from.Try("SET {c}7 late").Text, "TRYAGAIN")
	c.groups[0].Heal()
	director.Start()
	c.settle()
	expect(t, to.Try("GET {c}7"), "7")
	c.awaitKeys(1000)
}
