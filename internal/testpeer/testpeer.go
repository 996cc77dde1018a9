// Package testpeer runs real Redis and Valkey servers for tests to compare with.
//
// Programs are looked for in $REDSTART_PEERS/{redis,valkey}/bin, then on PATH.
// Where one is missing the test is skipped, or fails if $CI is set.
package testpeer

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Kind names a peer and the release that tests expect of it.
type Kind struct{ name, release string }

// The peers.
var (
	Redis  = Kind{"redis", "8.8."}
	Valkey = Kind{"valkey", "9.1."}
)

func (k Kind) String() string { return k.name }

// Program returns the path of one of the peer's programs: "server", "cli", "check-rdb" and so on.
func (k Kind) Program(t testing.TB, tool string) string {
	t.Helper()
	name := k.name + "-" + tool
	if root := os.Getenv("REDSTART_PEERS"); root != "" {
		name = filepath.Join(root, k.name, "bin", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err.Error())
	}
	version, _ := exec.Command(filepath.Join(filepath.Dir(path), k.name+"-server"), "--version").Output()
	if !strings.Contains(string(version), "v="+k.release) {
		Missing(t, path+" is not of release "+k.release+"x")
	}
	return path
}

// Missing ends a test that lacks an outside program: a skip, or a failure in CI.
func Missing(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Start runs the peer without persistence until the test ends. Later flags override earlier ones.
func (k Kind) Start(t testing.TB, flags ...string) *Process {
	t.Helper()
	return StartProgram(t, k.Program(t, "server"), append([]string{"--save", "", "--appendonly", "no"}, flags...)...)
}

// A Process is a running server.
type Process struct {
	Addr   string
	Port   int
	Dir    string
	cmd    *exec.Cmd
	output strings.Builder
	exited chan struct{}
}

// StartProgram runs a server that takes redis-server's flags, on a free loopback
// port and in a fresh directory, and waits until it has loaded its data.
func StartProgram(t testing.TB, program string, flags ...string) *Process {
	t.Helper()
	return StartProgramAt(t, program, FreePort(t), flags...)
}

// StartProgramAt is StartProgram on a given port.
func StartProgramAt(t testing.TB, program string, portNumber int, flags ...string) *Process {
	t.Helper()
	p := &Process{Port: portNumber, Dir: t.TempDir(), exited: make(chan struct{})}
	port := strconv.Itoa(p.Port)
	p.Addr = net.JoinHostPort("127.0.0.1", port)
	at := 0
	if len(flags) > 0 && !strings.HasPrefix(flags[0], "--") {
		at = 1 // A configuration file must come first.
	}
	p.cmd = exec.Command(program, slices.Concat(flags[:at], []string{"--bind", "127.0.0.1", "--port", port, "--dir", p.Dir}, flags[at:])...)
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // Killed servers have no useful status.
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	for giveUp := time.After(time.Minute); !answers(p.Addr); {
		select {
		case <-p.exited:
			t.Fatalf("%s exited:\n%s", program, p.output.String())
		case <-giveUp:
			t.Fatalf("%s does not answer", program)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return p
}

// Kill ends the process as kill -9 does, and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have exited already.
	<-p.exited
}

// FreePort returns a loopback port that nothing listens on. Until the test ends a connection
// keeps the system from handing it to anyone else, while a server can still listen there.
func FreePort(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = l.Close() }()
	caller, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = caller.Close() })
	holder, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = holder.Close() })
	return l.Addr().(*net.TCPAddr).Port
}

func answers(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return false
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	return err == nil && !strings.HasPrefix(reply, "-LOADING")
}
