// Package grouptest runs groups as real processes on loopback, and injects faults.
// Members reach each other through proxies, which can cut them off.
package grouptest

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

var firstPort = flag.Int("port", 0, "first of the ports for members, who also use the ports 10000 higher (default: any that are free)")

var portsTaken atomic.Int64

// reservePort returns a free port, and a listener on its member port, which keeps other tests from taking it.
// Both are below those that outgoing connections get, so the port stays free while a member is down.
func reservePort(t testing.TB) (int, net.Listener) {
	for {
		port := 12000 + rand.IntN(10000)
		if *firstPort != 0 {
			port = *firstPort + int(portsTaken.Add(1))
		}
		reservation, err := net.Listen("tcp", loopback(port+link.PortOffset))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = reservation.Close() })
		if l, err := net.Listen("tcp", loopback(port)); err == nil && l.Close() == nil {
			return port, reservation
		}
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// Patience is how long a test waits for what should happen soon.
const Patience = 90 * time.Second

// replyPatience is how long Try waits. Some tests ask members that cannot answer.
const replyPatience = 5 * time.Second

// Within holds something to a limit on its time. A busy machine can delay any attempt, so one of a few must keep it.
func Within(t testing.TB, limit time.Duration, what string, attempt func() (took time.Duration)) {
	t.Helper()
	const attempts = 5
	for range attempts {
		took := attempt()
		if t.Logf("%s took %v", what, took.Round(time.Millisecond)); took <= limit {
			return
		}
	}
	t.Errorf("%s took over %v every time", what, limit)
}

// Eventually waits until done says so.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// A Group is some members, which are killed when the test ends.
type Group struct {
	Members []*Member

	t       testing.TB
	program string
	flags   []string
	cuts    sync.Map // of [2]string: from and to
}

// A Member is a server that can be stopped and started again.
type Member struct {
	Addr, Dir string

	group            *Group
	port, listenPort int
	log              string
	cmd              *exec.Cmd // nil while it is down
}

// New returns a group that has not been started.
func New(t testing.TB, program string, size int, flags ...string) *Group {
	g := &Group{t: t, program: program, flags: flags}
	for range size {
		g.NewMember()
	}
	return g
}

// Start returns a running group that has a leader.
func Start(t testing.TB, program string, size int, flags ...string) *Group {
	t.Helper()
	g := New(t, program, size, flags...)
	g.StartAll()
	return g
}

// StartAll starts the members that are down, and waits for a leader.
func (g *Group) StartAll() {
	g.t.Helper()
	for _, m := range g.Members {
		if m.cmd == nil {
			m.Start()
		}
	}
	g.Leader()
}

// NewMember adds a server, not yet started, to the list that members are started with.
func (g *Group) NewMember() *Member {
	m := &Member{group: g, Dir: g.t.TempDir(), log: filepath.Join(g.t.TempDir(), "log")}
	port, memberPort := reservePort(g.t)
	m.port, m.Addr = port, loopback(port)
	m.listenPort, _ = reservePort(g.t)
	g.Members = append(g.Members, m)
	g.startProxy(memberPort, m)
	g.t.Cleanup(func() {
		if m.Kill(); g.t.Failed() {
			log := m.Log()
			g.t.Logf("%s logged:\n%s", m.Addr, log[max(0, len(log)-4000):])
		}
	})
	return m
}

// Addrs returns the members' addresses.
func (g *Group) Addrs() (addrs []string) {
	for _, m := range g.Members {
		addrs = append(addrs, m.Addr)
	}
	return addrs
}

// Others returns the members but one.
func (g *Group) Others(but *Member) []*Member {
	return slices.DeleteFunc(slices.Clone(g.Members), func(m *Member) bool { return m == but })
}

// Leader waits for a member that a majority confirms as its leader.
func (g *Group) Leader() (leader *Member) {
	g.t.Helper()
	Eventually(g.t, "a leader", func() bool {
		for _, leader = range g.Members {
			if leader.cmd != nil && leader.Try("ROLE").At(0).Text == "master" && leader.Try("DBSIZE").Err() == nil {
				return true
			}
		}
		return false
	})
	return leader
}

// Command returns the command that starts the member. Later flags override earlier ones.
func (m *Member) Command(flags ...string) *exec.Cmd {
	return exec.Command(m.group.program, slices.Concat([]string{"--port", strconv.Itoa(m.port), "--dir", m.Dir,
		"--group", strings.Join(m.group.Addrs(), ","), "--group-listen-port", strconv.Itoa(m.listenPort)}, m.group.flags, flags)...)
}

// Start starts the member, and waits until it answers.
func (m *Member) Start(flags ...string) {
	t := m.group.t
	t.Helper()
	log, err := os.OpenFile(m.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	cmd := m.Command(flags...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		t.Fatal(err)
	}
	m.cmd = cmd
	Eventually(t, m.Addr+" to start", func() bool { return m.Try("ROLE").Err() == nil })
}

// Log returns all that the member has printed.
func (m *Member) Log() string {
	text, _ := os.ReadFile(m.log) // One that never started has none.
	return string(text)
}

// Signal sends a signal to a running member: SIGSTOP pauses it, and SIGCONT lets it go on.
func (m *Member) Signal(signal syscall.Signal) {
	if err := m.cmd.Process.Signal(signal); err != nil {
		m.group.t.Error(err)
	}
}

// Kill ends the member as kill -9 does. It fails the test if the member had stopped by itself.
func (m *Member) Kill() {
	if m.cmd != nil {
		m.Signal(syscall.SIGKILL)
		if _ = m.cmd.Wait(); m.cmd.ProcessState.Exited() {
			m.group.t.Errorf("%s had stopped: %v", m.Addr, m.cmd.ProcessState)
		}
		m.cmd = nil
	}
}

// Terminate shuts the member down with SIGTERM.
func (m *Member) Terminate() {
	m.Signal(syscall.SIGTERM)
	if err := m.cmd.Wait(); err != nil {
		m.group.t.Errorf("%s: %v", m.Addr, err)
	}
	m.cmd = nil
}

// Wipe kills the member and gives it an empty directory.
func (m *Member) Wipe() {
	m.Kill()
	m.Dir = m.group.t.TempDir()
}

// Dial opens a connection that lasts until the test ends.
func (m *Member) Dial() *client.Conn {
	t := m.group.t
	t.Helper()
	conn, err := client.Dial(t.Context(), "tcp", m.Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.SetDeadline(time.Now().Add(2 * Patience))
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Try runs commands, separated by semicolons, on a new connection, and returns
// the last reply. A failure of the connection is made to look like an error reply.
func (m *Member) Try(script string) client.Value {
	var commands [][]string
	for command := range strings.SplitSeq(script, ";") {
		commands = append(commands, strings.Fields(command))
	}
	socket, err := net.Dial("tcp", m.Addr)
	if err == nil {
		defer func() { _ = socket.Close() }()
		_ = socket.SetDeadline(time.Now().Add(replyPatience))
		var replies []client.Value
		if replies, err = client.New(socket).Pipeline(commands...); err == nil {
			return replies[len(replies)-1]
		}
	}
	return client.Value{Kind: client.Error, Text: fmt.Sprint("CONNECTION ", err)}
}

// Info returns a field of INFO.
func (m *Member) Info(field string) string {
	_, rest, _ := strings.Cut(m.Try("INFO").Text, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Program is the server's program.
func (g *Group) Program() string { return g.program }

// SparePort returns a port that is free until the test ends.
func (g *Group) SparePort() string {
	port, _ := reservePort(g.t)
	return strconv.Itoa(port)
}
