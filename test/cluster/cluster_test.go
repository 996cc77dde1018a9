package cluster

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

type programs struct {
	server, cli string
	flags       []string // for every server
}

func TestCluster(t *testing.T) {
	p := programs{server: testpeer.BuildRedstart(t), cli: testpeer.BuildCLI(t)}
	for name, test := range map[string]func(*testing.T, programs){
		"RepliesOfRedis":       testRepliesOfRedis,
		"Routing":              testRouting,
		"HealthAndNames":       testHealthAndNames,
		"SlotLeaves":           testSlotLeaves,
		"Administration":       testAdministration,
		"EveryCommand":         testEveryCommandWhileMoving,
		"Questions":            testQuestionsToAllGroups,
		"QuestionToALostGroup": testQuestionToALostGroup,
		"LostTarget":           testLostTarget,
		"FullTarget":           testFullTarget,
		"LostDirector":         testLostDirector,
		"Clients":              testClients,
		"MutualTLS":            testMutualTLS,
		"Search":               testSearch,
		"Faults":               testFaults,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// A cluster is some groups, of which the first directs.
type cluster struct {
	programs
	t      *testing.T
	groups []*grouptest.Group
}

func (p programs) startGroup(t *testing.T, size int, flags ...string) *grouptest.Group {
	return grouptest.Start(t, p.server, size, slices.Concat(p.flags, flags, []string{"--cluster-enabled", "yes"})...)
}

// start returns a cluster with a group of each size.
func (p programs) start(t *testing.T, sizes ...int) *cluster {
	c, args := &cluster{programs: p, t: t}, []string{"create"}
	for _, size := range sizes {
		g := p.startGroup(t, size)
		c.groups, args = append(c.groups, g), append(args, g.Members[size-1].Addr)
	}
	c.manage(args...)
	for _, m := range c.members() {
		awaitText(t, m, "CLUSTER INFO", "cluster_state:ok")
	}
	return c
}

func (c *cluster) members() (all []*grouptest.Member) {
	for _, g := range c.groups {
		all = append(all, g.Members...)
	}
	return all
}

func (c *cluster) addrs() (all []string) {
	for _, m := range c.members() {
		all = append(all, m.Addr)
	}
	return all
}

func (p programs) tryToManage(args ...string) (string, error) {
	output, err := exec.Command(p.cli, append([]string{"--cluster"}, args...)...).CombinedOutput()
	return string(output), err
}

func (c *cluster) manage(args ...string) string {
	c.t.Helper()
	output, err := c.tryToManage(args...)
	if err != nil {
		c.t.Fatalf("--cluster %v: %v\n%s", args, err, output)
	}
	return output
}

func (c *cluster) status() client.Value { return c.groups[0].Members[0].Try("CLUSTER STATUS") }

// order starts moving a range to a group.
func (c *cluster) order(first, last int, to *grouptest.Group) client.Value {
	return c.groups[0].Members[0].Try(fmt.Sprint("CLUSTER MOVESLOTS ", first, " ", last, " ", to.Members[0].Addr))
}

// move moves the slot of a key, and waits until every group knows.
func (c *cluster) move(key string, to *grouptest.Group) {
	c.t.Helper()
	check(c.t, c.order(slotOf(key), slotOf(key), to).Err())
	c.settle()
}

func (c *cluster) settle() {
	c.t.Helper()
	grouptest.Eventually(c.t, "the slots to settle", func() bool {
		s := c.status()
		return s.Err() == nil && s.Get("slots-to-move").Int == 0 &&
			!slices.ContainsFunc(s.Get("groups").Elems, func(g client.Value) bool { return g.Get("epoch").Int != s.Get("epoch").Int })
	})
}

// Of two groups, the first starts with the slot of {b} and the second with that of {a}.
func slotOf(key string) int { return slot.Of([]byte(key)) }

func movedTo(key string, m *grouptest.Member) string {
	return "MOVED " + strconv.Itoa(slotOf(key)) + " " + m.Addr
}

func expect(t *testing.T, got client.Value, want string) {
	if t.Helper(); clienttest.Show(got) != want {
		t.Fatalf("got %q, want %q", clienttest.Show(got), want)
	}
}

func expectText(t *testing.T, got, part string) {
	if t.Helper(); !strings.Contains(got, part) {
		t.Fatalf("got %q, which lacks %q", got, part)
	}
}

func awaitText(t *testing.T, m *grouptest.Member, script, part string) {
	t.Helper()
	grouptest.Eventually(t, script+" to give "+part, func() bool { return strings.Contains(clienttest.Show(m.Try(script)), part) })
}

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// do returns a reply, even if that is an error.
func do(t *testing.T, conn *client.Conn, args ...string) client.Value {
	t.Helper()
	conn.Send(args...)
	check(t, conn.Flush())
	return receive(t, conn)
}

func receive(t *testing.T, conn *client.Conn) client.Value {
	t.Helper()
	reply, err := conn.Receive()
	check(t, err)
	return reply
}

func portOf(m *grouptest.Member) string {
	_, port, _ := net.SplitHostPort(m.Addr)
	return port
}
