package upgrade

import (
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// A server is a process with a connection to it.
type server struct {
	*testpeer.Process
	t    *testing.T
	conn *client.Conn
}

func start(t *testing.T, program, dir string, flags ...string) *server {
	t.Helper()
	return connect(t, testpeer.StartProgram(t, program, append([]string{"--dir", dir}, flags...)...))
}

func connect(t *testing.T, p *testpeer.Process) *server {
	conn, err := client.Dial(t.Context(), "tcp", p.Addr, nil)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &server{p, t, conn}
}

func (s *server) do(command string) client.Value {
	s.t.Helper()
	reply, err := s.conn.Do(strings.Fields(command)...)
	must(s.t, err)
	return reply
}

func (s *server) send(lines string, forCluster bool) {
	s.t.Helper()
	for _, args := range commands(lines, forCluster) {
		_, err := s.conn.Do(args...)
		must(s.t, err)
	}
}

// await polls INFO until it shows a line.
func (s *server) await(line string) {
	s.t.Helper()
	grouptest.Eventually(s.t, line, func() bool { return strings.Contains(s.do("INFO").Text, "\n"+line+"\r") })
}

// Members have their addresses in their files, so these ports cannot be chosen freely.
// They and their member ports are outside the ranges that other tests and outgoing connections get.
const lockPort, firstMemberPort = 1700, 1701

// holdMemberPorts waits until no other run of these tests uses the members' ports.
func holdMemberPorts(t *testing.T) {
	grouptest.Eventually(t, "the members' ports", func() bool {
		lock, err := net.Listen("tcp", address(lockPort+link.PortOffset))
		if err == nil {
			t.Cleanup(func() { _ = lock.Close() })
		}
		return err == nil
	})
}

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// startGroup starts the members with the given numbers, each in the folder of that name. The leader comes first.
func startGroup(t *testing.T, program, root string, numbers []int, flags ...string) (members []*server) {
	var addresses []string
	for _, n := range numbers {
		addresses = append(addresses, address(firstMemberPort+n))
	}
	for _, n := range numbers {
		members = append(members, connect(t, testpeer.StartProgramAt(t, program, firstMemberPort+n, slices.Concat(
			[]string{"--dir", filepath.Join(root, strconv.Itoa(n)), "--group", strings.Join(addresses, ",")}, flags)...)))
	}
	grouptest.Eventually(t, "a leader", func() bool {
		members = append(members[1:], members[0])
		_, err := members[0].conn.Do("DBSIZE")
		return err == nil && members[0].do("ROLE").At(0).Text == "master"
	})
	return members
}

// startCluster starts two groups of one.
func startCluster(t *testing.T, program, root string) []*server {
	return append(startGroup(t, program, root, []int{0}, "--cluster-enabled", "yes"),
		startGroup(t, program, root, []int{1}, "--cluster-enabled", "yes")...)
}
