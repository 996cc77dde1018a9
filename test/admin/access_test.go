package admin

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/redstarttest"
)

// start serves with flags or a file on a listener of the test's choice, and returns the address.
func start(t *testing.T, wrap func(net.Listener) net.Listener, args ...string) (string, error) {
	settings, err := config.Parse(append(args, "--save", "", "--appendonly", "no", "--dir", t.TempDir()))
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s, err := server.Start(server.Options{Config: settings, Listener: wrap(listener), Log: slog.New(slog.DiscardHandler)})
	if err == nil {
		t.Cleanup(func() { check(t, s.Close()) })
	}
	return listener.Addr().String(), err
}

func plain(l net.Listener) net.Listener { return l }

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A farListener makes its loopback connections seem to come from another machine.
type farListener struct{ net.Listener }

type farConn struct{ *net.TCPConn }

func (l farListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	socket, _ := c.(*net.TCPConn)
	return farConn{socket}, err
}

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestOtherMachines(t *testing.T) {
	connect := func(args ...string) conn {
		addr, err := start(t, func(l net.Listener) net.Listener { return farListener{l} }, args...)
		check(t, err)
		return dial(t, addr)
	}
	if c := connect(); !strings.HasPrefix(c.next(), "-DENIED") || c.next() != "closed" {
		t.Error("protected mode let a stranger in")
	}
	connect("--requirepass", "p").expect("AUTH p; PING", "+PONG")
	c := connect("--protected-mode", "no", "--enable-debug-command", "local", "--enable-protected-configs", "local")
	c.expect("DEBUG HELP", "not allowed")
	c.expect("CONFIG SET dbfilename x", "protected config")
}

func TestDebugIsOffByDefault(t *testing.T) {
	dial(t, redstarttest.Run(t).Addr()).expect("DEBUG SLEEP 0", "not allowed")
}

func TestSmallLimitsBeforeAuthentication(t *testing.T) {
	addr, big := redstarttest.Run(t, "--requirepass", "p").Addr(), strings.Repeat("x", 20_000)
	for _, request := range []string{"*11\r\n", "*1\r\n$20000\r\n"} {
		c := dial(t, addr)
		_, err := c.Write([]byte(request))
		check(t, err)
		if got := c.next(); !strings.Contains(got, "unauthenticated") || c.next() != "closed" {
			t.Errorf("%q: got %s", request, got)
		}
	}
	dial(t, addr).expect("AUTH p; ECHO "+big, big)
}

func TestSecretsStayHidden(t *testing.T) {
	addr := redstarttest.Run(t, "--slowlog-log-slower-than", "0").Addr()
	c, monitor := dial(t, addr), dial(t, addr)
	monitor.do("MONITOR")
	c.do("AUTH hunter2; AUTH u hunter2; HELLO 2 AUTH u hunter2 SETNAME me; HELLO 2 AUTH hunter2; HELLO AUTH u hunter2; HELLO 2 hunter2;" +
		"ACL SETUSER u >hunter2; ACL DRYRUN u AUTH hunter2; CONFIG SET masterauth hunter2; CONFIG SET requirepas hunter2;" +
		"CONFIG SET timeout requirepass hunter2; MIGRATE 127.0.0.1 1 absent 0 1 AUTH2 u hunter2; ECHO end")
	seen := c.do("SLOWLOG GET -1") + c.do("ACL LOG") + c.do("CLIENT LIST")
	for line := ""; !strings.Contains(line, `"end"`); seen += line {
		line = monitor.next()
	}
	if strings.Contains(seen, "hunter2") || !strings.Contains(seen, `"AUTH" "(redacted)" "(redacted)" "SETNAME" "me"`) {
		t.Errorf("others see %s", seen)
	}
}

func TestRenamedCommands(t *testing.T) {
	c := dial(t, redstarttest.Run(t, "--rename-command", "FLUSHALL", "", "--rename-command", "config", "Hunter2").Addr())
	c.expect("FLUSHALL", "unknown command")
	c.expect("CONFIG GET timeout", "unknown command")
	c.expect(`EVAL "return redis.call('flushall')" 0`, "Unknown Redis command")
	c.expect("hunter2 GET timeout", "timeout")
	if strings.Contains(strings.ToLower(c.do("COMMAND")+c.do("COMMAND DOCS")+c.do("INFO everything")), "hunter2") {
		t.Error("the new name is shown")
	}
}

func TestBadProtectionStopsTheStart(t *testing.T) {
	for text, want := range map[string]string{
		"\nrename-command flushal x":     "file:2: rename-command",
		"rename-command keys get":        "taken",
		"user u +gte":                    "file:1: user 'u'",
		"user u\naclfile /absent":        "choose one",
		"aclfile /absent/redstart/users": "no such file",
	} {
		if _, err := start(t, plain, write(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestACLFile(t *testing.T) {
	path := write(t, "user ann on >a &* +@all\r\nuser bob on >b +@all\r\n")
	addr := redstarttest.Run(t, "--aclfile", path).Addr()
	admin, ann, bob := dial(t, addr), dial(t, addr), dial(t, addr)
	ann.expect("AUTH ann a; SUBSCRIBE news", "subscribe")
	bob.expect("AUTH bob b; ACL WHOAMI", "bob")

	check(t, os.WriteFile(path, []byte("user ann on +nope"), 0o600))
	admin.expect("ACL LOAD", "file:1")
	bob.expect("PING", "PONG")
	check(t, os.WriteFile(path, []byte("user ann on >a &weather +@all"), 0o600))
	admin.expect("ACL LOAD", "+OK")
	if ann.next() != "closed" || bob.next() != "closed" {
		t.Error("a connection outlived its rights")
	}

	admin.expect("ACL SETUSER cy on >c %R~x* (+get ~y); ACL SAVE", "+OK")
	if want, got := admin.do("ACL LIST"), dial(t, redstarttest.Run(t, "--aclfile", path).Addr()).do("ACL LIST"); got != want {
		t.Errorf("saved %s, loaded %s", want, got)
	}
}

func TestRewriteKeepsUsersAndPasswords(t *testing.T) {
	path := write(t, "requirepass old\n")
	addr, err := start(t, plain, path)
	check(t, err)
	dial(t, addr).expect("AUTH old; CONFIG SET requirepass new; ACL SETUSER u on >p (+ping); CONFIG REWRITE", "+OK")
	addr, err = start(t, plain, path)
	check(t, err)
	c := dial(t, addr)
	c.expect("AUTH old", "WRONGPASS")
	c.expect("AUTH new", "+OK")
	c.expect("AUTH u p; PING", "PONG")
}

func TestFailedConfigSetKeepsThePassword(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	_, port, _ := net.SplitHostPort(redstarttest.Run(t).Addr())
	dial(t, addr).expect("ACL SETUSER default >p; CONFIG SET requirepass q port "+port, "Unable to listen")
	c := dial(t, addr)
	c.expect("PING", "NOAUTH")
	c.expect("AUTH p", "+OK")
}

func TestQueuedCommandIsCheckedAgain(t *testing.T) {
	c := dial(t, redstarttest.Run(t).Addr())
	c.expect("MULTI; ACL SETUSER default resetkeys; GET k; EXEC", "no permission to touch the specified keys")
}

func TestBlockedCommandIsCheckedAgain(t *testing.T) {
	addr := redstarttest.Run(t).Addr()
	admin, c := dial(t, addr), dial(t, addr)
	c.do("ACL SETUSER u on nopass +@all ~q; AUTH u x")
	c.send("BLPOP q 0")
	admin.await("INFO clients", "blocked_clients:1")
	admin.expect("ACL SETUSER u resetkeys; RPUSH q item; LLEN q", ":1")
	if got := c.next(); !strings.HasPrefix(got, "-NOPERM") {
		t.Errorf("got %s", got)
	}
}
