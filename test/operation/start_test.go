package operation

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestWaysToStart(t *testing.T) {
	program := testpeer.BuildRedstart(t)
	// prepare returns a command with these settings on its standard input, and where it will serve.
	prepare := func(t *testing.T, settings string) (cmd *exec.Cmd, server *testpeer.Process) {
		port := strconv.Itoa(testpeer.FreePort(t))
		cmd = exec.Command(program, "--port", port, "--pidfile", "pid", "-")
		cmd.Dir, cmd.Stdin, cmd.Env = t.TempDir(), strings.NewReader(settings), []string{}
		return cmd, &testpeer.Process{Addr: "127.0.0.1:" + port, Dir: cmd.Dir}
	}
	start := func(t *testing.T, cmd *exec.Cmd) {
		check(t, cmd.Start())
		t.Cleanup(func() {
			_ = cmd.Process.Kill() // It may have ended.
			_ = cmd.Wait()
		})
	}

	t.Run("in the background", func(t *testing.T) {
		cmd, server := prepare(t, "daemonize yes\nrequirepass secret\nlogfile log\nappendonly no\nsave ''")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		pid, err := strconv.Atoi(strings.TrimSpace(read(t, server.Dir, "pid")))
		check(t, err)
		t.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
		conn := dial(t, server)
		do(t, conn, "AUTH", "secret")
		if got := number(t, do(t, conn, "INFO").Text, "process_id"); got != pid || pid == cmd.Process.Pid {
			t.Errorf("process %d serves, the pidfile names %d, and %d was started", got, pid, cmd.Process.Pid)
		}
		if log := read(t, server.Dir, "log"); strings.Count(log, "the journal is off") != 1 {
			t.Errorf("the log is:\n%s", log)
		}

		again := exec.Command(program, cmd.Args[1:]...)
		again.Dir, again.Stdin, again.Env = cmd.Dir, strings.NewReader("daemonize yes\nappendonly no\nsave ''"), cmd.Env
		output, err = again.CombinedOutput()
		if err == nil || !strings.Contains(string(output), "in use") || read(t, server.Dir, "pid") != strconv.Itoa(pid)+"\n" {
			t.Errorf("a second start on the port: %v, %s", err, output)
		}
	})

	t.Run("under systemd", func(t *testing.T) {
		cmd, server := prepare(t, "daemonize yes")
		dir, err := os.MkdirTemp("", "") // A socket's path must be short.
		check(t, err)
		defer func() { _ = os.RemoveAll(dir) }()
		supervisor, err := net.ListenPacket("unixgram", filepath.Join(dir, "s"))
		check(t, err)
		defer func() { _ = supervisor.Close() }()
		cmd.Env = []string{"NOTIFY_SOCKET=" + supervisor.LocalAddr().String()}
		start(t, cmd)
		check(t, supervisor.SetDeadline(time.Now().Add(time.Minute)))
		_, _, err = supervisor.ReadFrom(make([]byte, 64))
		check(t, err)
		info := do(t, dial(t, server), "INFO").Text
		if number(t, info, "process_id") != cmd.Process.Pid || !strings.Contains(info, "process_supervised:systemd") {
			t.Errorf("the server left its supervisor:\n%s", info)
		}
	})

	t.Run("in the image", func(t *testing.T) {
		for settings, want := range map[string]string{"": "127.0.0.1 -::1", "bind 127.0.0.1": "127.0.0.1"} {
			cmd, server := prepare(t, settings)
			cmd.Env = []string{"REDSTART_DEFAULT_BIND=127.0.0.1 -::1"}
			log, err := cmd.StdoutPipe()
			check(t, err)
			start(t, cmd)
			for lines := bufio.NewScanner(log); !strings.Contains(lines.Text(), "* Ready to accept connections tcp"); {
				if more := lines.Scan(); !more {
					t.Fatal("the log ends without the line that test containers wait for")
				}
			}
			if got := do(t, dial(t, server), "CONFIG", "GET", "bind").At(1).Text; got != want {
				t.Errorf("with %q, bind is %q", settings, got)
			}
		}
	})

	t.Run("by the name of Redis", func(t *testing.T) {
		cmd := &exec.Cmd{Path: program, Args: []string{"redis-server", "--version"}}
		if got, err := cmd.Output(); !strings.HasPrefix(string(got), "Redis server v=8.") {
			t.Errorf("got %q, %v", got, err)
		}
	})

	t.Run("with no secrets in the log", func(t *testing.T) { testLogHoldsNoSecrets(t, program) })
}

func testLogHoldsNoSecrets(t *testing.T, program string) {
	const secret = "hunter2"
	server := testpeer.StartProgram(t, program, "--loglevel", "debug", "--appendonly", "no", "--masterauth", secret,
		"--user", "ann", "on", ">"+secret, "--busy-reply-threshold", "1", "--rename-command", "keys", secret)
	conn := dial(t, server)
	for _, command := range []string{
		"SET ? ?", "LPUSH ? ?", "?x ?", "AUTH ann ?x", "HELLO 3 AUTH ? ?", "CLIENT SETNAME ?", "ACL SETUSER bob ?", "CONFIG SET maxmemory ?",
		"CONFIG SET requirepass ? port -1", "RESTORE ?2 0 ?", "EVAL error(ARGV[1]) 0 ?", "EVAL for\ti=1,3e6\tdo\tend--? 0 ?", "SAVE",
	} {
		_, err := conn.Pipeline(strings.Split(strings.ReplaceAll(command, "?", secret), " "))
		check(t, err)
	}
	for _, junk := range []string{"POST /? HTTP/1.1\r\nHost: ?\r\n\r\n", "*1\r\n$?\r\n", "SET \"?\r\n"} {
		stranger := dial(t, server)
		_, err := stranger.Write([]byte(strings.ReplaceAll(junk, "?", secret)))
		for err == nil {
			_, err = client.ReadValue(stranger.Reader)
		}
	}
	server.Terminate()

	// A dump that holds the key twice, and has no checksum.
	entry := "\x00\x07" + secret + "\x07" + secret
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "dump.rdb"), []byte("REDIS0009\xfe\x00"+entry+entry+"\xff"+strings.Repeat("\x00", 8)), 0o600))
	refusal, _ := exec.Command(program, "--dir", dir, "--port", strconv.Itoa(server.Port)).CombinedOutput()
	if log := server.Output() + string(refusal); strings.Contains(log, secret) || !strings.Contains(log, "twice") {
		t.Errorf("the log is:\n%s", log)
	}
}
