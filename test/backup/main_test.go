package backup

import (
	"fmt"
	"maps"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
	"github.com/redstartdb/redstart/test/workload"
)

const library = "#!lua name=shop\nredis.register_function('seven', function() return 7 end)"

// A rig is a test with the programs.
type rig struct {
	*testing.T
	server, cli string
}

func TestBackup(t *testing.T) {
	server, cli := testpeer.BuildRedstart(t), testpeer.BuildCLI(t)
	for name, test := range map[string]func(rig){
		"ClusterUnderLoad": testClusterUnderLoad,
		"EverythingIsKept": testEverythingIsKept,
		"Refusals":         testRefusals,
		"OnlyCommitted":    testOnlyCommitted,
		"Failovers":        testFailovers,
		"Valkey":           testValkey,
		"Rewind":           testRewind,
		"ReplicasOfGroup":  testReplicasOfGroup,
		"GroupFollows":     testGroupFollows,
		"ClusterMovesIn":   testClusterMovesIn,
		"SearchState":      testSearchState,
		"WithoutSearch":    testWithoutSearch,
		"MoveIntoItself":   testMoveIntoItself,
		"MoveAfterStop":    testMoveAfterStop,
		"MoveWithoutRoom":  testMoveWithoutRoom,
		"Precheck":         testPrecheck,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(rig{t, server, cli})
		})
	}
}

func (r rig) check(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r rig) start(flags ...string) *testpeer.Process {
	return testpeer.StartProgram(r.T, r.server, append([]string{"--appendonly", "yes"}, flags...)...)
}

func (r rig) group(size int, flags ...string) *grouptest.Group {
	steady := []string{"--group-election-timeout", "1000"} // A busy machine must not cause elections.
	return grouptest.Start(r.T, r.server, size, append(steady, flags...)...)
}

// cluster returns groups of the given sizes that share the slots.
func (r rig) cluster(sizes ...int) (groups []*grouptest.Group) {
	args := []string{"--cluster", "create"}
	for _, size := range sizes {
		g := r.group(size, "--cluster-enabled", "yes")
		groups, args = append(groups, g), append(args, g.Members[0].Addr)
	}
	r.succeeds(r.cli, args...)
	return groups
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

func (r rig) succeeds(program string, args ...string) string {
	r.Helper()
	output, err := exec.CommandContext(r.Context(), program, args...).CombinedOutput()
	if err != nil {
		r.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (r rig) fails(why, program string, args ...string) {
	r.Helper()
	output, err := exec.CommandContext(r.Context(), program, args...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), why) {
		r.Fatalf("%v: got %v, want a failure with %q\n%s", args, err, why, output)
	}
}

// run runs redstart-cli on a server.
func (r rig) run(addr string, args ...string) string {
	r.Helper()
	return r.succeeds(r.cli, append([]string{"-p", portOf(addr)}, args...)...)
}

func (r rig) refused(why, addr string, args ...string) {
	r.Helper()
	r.fails(why, r.cli, append([]string{"-p", portOf(addr)}, args...)...)
}

// try returns the last reply to some commands, even if that is an error.
func (r rig) try(addr string, commands ...[]string) client.Value {
	r.Helper()
	conn, err := client.Dial(r.Context(), "tcp", addr, nil)
	r.check(err)
	defer func() { r.check(conn.Close()) }()
	replies, err := conn.Pipeline(commands...)
	r.check(err)
	return replies[len(replies)-1]
}

func split(script string) (commands [][]string) {
	for command := range strings.SplitSeq(script, ";") {
		commands = append(commands, strings.Fields(command))
	}
	return commands
}

// do runs commands that are separated by semicolons, of which the last must succeed.
func (r rig) do(addr, script string) client.Value {
	r.Helper()
	reply := r.try(addr, split(script)...)
	r.check(reply.Err())
	return reply
}

func (r rig) expect(addr, script, want string) {
	r.Helper()
	if got := r.try(addr, split(script)...).Text; got != want {
		r.Fatalf("%s: got %q, want %q", script, got, want)
	}
}

func (r rig) await(addr, script, part string) {
	r.Helper()
	grouptest.Eventually(r.T, script+" to give "+part, func() bool { return strings.Contains(r.try(addr, split(script)...).Text, part) })
}

// contents is the data of some servers together, in which no key may be twice.
func (r rig) contents(databases int, addrs ...string) workload.Contents {
	r.Helper()
	all, size := workload.Contents{}, 0
	for _, addr := range addrs {
		part, err := workload.ReadDatabases(addr, databases)
		r.check(err)
		maps.Copy(all, part)
		size += len(part)
	}
	if len(all) != size {
		r.Fatal("a key is on two servers")
	}
	return all
}

func (r rig) same(want, got workload.Contents) {
	r.Helper()
	if diff := want.Diff(got); diff != "" || len(want) == 0 {
		r.Fatalf("the data differs, or there is none: %s", diff)
	}
}

func leaders(groups []*grouptest.Group) (addrs []string) {
	for _, g := range groups {
		addrs = append(addrs, g.Leader().Addr)
	}
	return addrs
}

// sample returns commands that make keys of several types, with and without expiry.
func sample(keys int) (commands [][]string) {
	forms := []string{"SET s%d v%[1]d", "SET e%d %[1]d PXAT 99999999%05[1]d", "RPUSH l%d a b %[1]d", "SADD t%d 1 x%[1]d", "ZADD z%d 1.5 m%[1]d",
		"HSETEX h%d PXAT 9999999999999 FIELDS 1 f %[1]d", "XADD x%d 1-%[1]d f v"}
	for i := range keys {
		commands = append(commands, strings.Fields(fmt.Sprintf(forms[i%len(forms)], i)))
	}
	return commands
}

// scatter sends every command to every master, so that the owner of its key runs it.
func (r rig) scatter(commands [][]string, masters ...string) {
	for _, addr := range masters {
		r.try(addr, commands...)
	}
}

func slotOf(key string) int { return slot.Of([]byte(key)) }
