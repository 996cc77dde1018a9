package cli

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// TestMain lets the test binary stand in for redstart-cli, so that tests see a whole process.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_CLI") != "" {
		os.Exit(Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(t *testing.T, program string, port int, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, append([]string{"-p", strconv.Itoa(port)}, args...)...)
	cmd.Env = []string{"RUN_AS_CLI=1", "TERM=xterm", "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func runProgram(t *testing.T, program string, port int, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := command(t, program, port, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// expect runs redstart-cli, and matches its standard output followed by its standard error.
func expect(t *testing.T, port int, stdin, args string, status int, pattern string) {
	t.Helper()
	got := runProgram(t, os.Args[0], port, stdin, strings.Fields(args)...)
	if got.status != status || !regexp.MustCompile(`(?s)\A`+pattern+`\z`).MatchString(got.stdout+got.stderr) {
		t.Errorf("%s: got %+v, want status %d and %q", args, got, status, pattern)
	}
}

func do(t *testing.T, server *testpeer.Process, args ...string) client.Value {
	t.Helper()
	conn, err := client.Dial(t.Context(), "tcp", server.Addr, nil)
	check(t, err)
	reply, err := conn.Do(args...)
	check(t, err)
	check(t, conn.Close())
	return reply
}

// fakeServer answers each command with what the function returns, and returns its port.
func fakeServer(t *testing.T, answer func(args []string) string) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { check(t, listener.Close()) })
	serve := func(conn *client.Conn) {
		defer func() { _ = conn.Close() }()
		for request, err := conn.Receive(); err == nil; request, err = conn.Receive() {
			if reply := answer(request.Strings()); reply != "" {
				_, _ = conn.Write([]byte(reply))
			} else {
				return
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(client.New(conn))
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// everydayScript returns the recorded everyday cases as lines of input.
func everydayScript(t *testing.T) string {
	text, err := os.ReadFile("../../test/cases/testdata/everyday.json")
	check(t, err)
	var cases []struct{ Steps [][2]json.RawMessage }
	check(t, json.Unmarshal(text, &cases))
	var script strings.Builder
	for _, c := range cases {
		script.WriteString("FLUSHALL\n")
		for _, step := range c.Steps {
			var args []string
			check(t, json.Unmarshal(step[0], &args))
			for _, arg := range args {
				script.WriteString(quote(arg) + " ")
			}
			script.WriteString("\n")
		}
	}
	return script.String()
}

const oddReplies = `
eval "return {'\\0\\255\\n\\t\\a\\b\\f\\127/é', {err='x y'}, {}, {ok='fine'}, 1,2,3,4,5,{{6,7}}}" 0
eval "return {{map={a={1}}}, {map={b={{1,2}}}}, {map={c={map={x={}}}}}, {map={}}, {set={}}}" 0
debug protocol map
debug protocol set
debug protocol double
debug protocol verbatim
debug protocol null
info cluster
nonsense
get "open
2 incr n
multi
incr n
exec
`

func TestOutputEqualsRedisCLI(t *testing.T) {
	theirs := testpeer.Redis.Program(t, "cli")
	server := testpeer.Redis.Start(t, "--enable-debug-command", "yes")
	script := everydayScript(t) + oddReplies
	for _, flags := range []string{
		"", "--raw -3", "--no-raw", "--no-raw -3", "--csv", "--csv -3", "--json", "--json -2", "--quoted-json", "-d , -D ;",
	} {
		args := strings.Fields(flags)
		text := runProgram(t, theirs, server.Port, script, args...).stdout
		if flags == "--quoted-json" { // redis-cli leaves a quote unescaped, which is not JSON.
			text = strings.ReplaceAll(text, `\\"`, `\\\"`)
		}
		want := strings.SplitAfter(text, "\n")
		got := strings.SplitAfter(runProgram(t, os.Args[0], server.Port, script, args...).stdout, "\n")
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				t.Fatalf("%q, line %d: got %q, want %q", flags, i+1, got[i], want[i])
			}
		}
		if len(got) != len(want) {
			t.Errorf("%q: got %d lines, want %d", flags, len(got), len(want))
		}
	}
}

func TestCommands(t *testing.T) {
	server := testpeer.Redis.Start(t)
	script := filepath.Join(t.TempDir(), "script.lua")
	check(t, os.WriteFile(script, []byte("return {#KEYS, ARGV[1]}"), 0o600))
	for _, c := range []struct {
		stdin, args string
		status      int
		output      string
	}{
		{"", "-r 3 -i 0.001 incrby n -1", 0, "-1\n-2\n-3\n"},
		{"a\x00\x1b\n", "-x echo", 0, "a\x00\x1b\n\n"},
		{"field", "-X tag hset h tag 1", 0, "1\n"},
		{"", "hkeys h", 0, "field\n"},
		{"", "-n 2 exists h", 0, "0\n"},
		{"", "-n 99 set k v", 1, "Error: SELECT failed: ERR DB index is out of range\n"},
		{"", "--name me client getname", 0, "me\n"},
		{"", "--eval " + script + " a b , c", 0, "2\nc\n"},
		{"", "incr h", 1, "WRONGTYPE .*"},
		{"\ufeffincr h\r\n\r\nping", "", 1, "WRONGTYPE .*PONG\n"},
		{"incr h\nping\n", "-e", 1, "WRONGTYPE [^\n]*\n"},
		{"multi\nincr h\nexec\n", "", 1, "OK\nQUEUED\nWRONGTYPE .*"},
		{"unsubscribe a b\nping\nquit\nping\n", "-3 --csv", 0, `"unsubscribe","a",0\n"unsubscribe","b",0\n"PONG"\n`},
		{"", "help lrange", 0, `\n  LRANGE key start stop\n  summary: .*complexity: O\(S\+N\).*`},
		{"", "help @hyperloglog", 0, ".*PFADD.*PFCOUNT.*"},
		{"", "help nothing", 1, "No command .*"},
		{"", "--typo", 1, "Error: .*typo.*--help\n"},
		{"", "--insecure ping", 1, "Error: .* need --tls\n"},
		{"", "--help", 0, "Usage: .*--latency-dist.*"},
		{"", "--scan --count 1 --pattern h*", 0, "h\n"},
		{"", "--stat -r 2 -i 0.001", 0, `keys .*\n2 .*\(\+0\).*\n2 .*\(\+1\).*`},
		{"", "--latency -i 0.001", 0, `([0-9.]+ ){3}1( [0-9.]+){2}\n`},
		{"", "--latency-history -r 2 -i 0.001 --json", 0, `(\{"min":[^\n]*\}\n){2}`},
		{"", "--latency-dist -i 0.001", 0, `<= .*#\| 100.0% 1\nmin: .*p99: [0-9.]+ ms \(1 samples\)\n`},
		{strings.Repeat("incr p\r\n", 50000) + "incr p", "--pipe", 0, "All data .*errors: 0, replies: 50001\n"},
		{"incr h\r\n", "--pipe", 1, ".*errors: 1, replies: 1\nWRONGTYPE .*"},
		{"*1\r\n$999\r\n", "--pipe --pipe-timeout 0.01", 1, ".*no reply for 10ms.*"},
		{"", "shutdown nosave", 0, ""},
		{"", "ping", 1, "Error: could not connect .*"},
	} {
		expect(t, server.Port, c.stdin, c.args, c.status, c.output)
	}
}

func TestKeySurveysEqualRedisCLI(t *testing.T) {
	theirs, server := testpeer.Redis.Program(t, "cli"), testpeer.Redis.Start(t)
	expect(t, server.Port, "mset a 1 long 12345\nrpush l a b\nhset h a 1\nsadd s a\nzadd z 1 a\nxadd x 1-1 a b", "", 0, ".*")
	summary := func(program, flag string) []string {
		_, text, _ := strings.Cut(runProgram(t, program, server.Port, "", flag).stdout, "summary")
		return slices.Sorted(strings.Lines(text))
	}
	for _, flag := range []string{"--bigkeys", "--memkeys"} {
		if got, want := summary(os.Args[0], flag), summary(theirs, flag); len(got) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", flag, got, want)
		}
	}
}

func TestNewConnectionIsLikeTheOld(t *testing.T) {
	server := testpeer.Redis.Start(t)
	again := fmt.Sprintf("connect 127.0.0.1 %d\nclient info\n", server.Port)
	expect(t, server.Port, "multi\nping\nselect 2\nexec\n"+again, "", 0, ".* db=2 .*")
	expect(t, server.Port, "multi\nselect 2\ndiscard\nmulti\nping\nexec\n"+again, "", 0, ".* db=0 .*")
	expect(t, server.Port, "hello 3 setname auth auth default any\n"+again, "", 0, ".* name=auth .* resp=3 .*")
}

func TestWaysToConnect(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	server := testpeer.Redis.Start(t, "--unixsocket", socket, "--requirepass", "first")
	expect(t, server.Port, "", "ping", 1, "NOAUTH .*")
	expect(t, server.Port, "", "-a wrong ping", 1, "Warning: .*AUTH failed: WRONGPASS .*")
	expect(t, server.Port, "", "--no-auth-warning -a first acl setuser ann on >p@ss +@all", 0, "OK\n")
	expect(t, server.Port, "", "--user ann --pass p@ss -s "+socket+" client info", 0, ".* flags=U .* user=ann .*")
	expect(t, server.Port, "", "-u redis://ann:p%40ss@"+server.Addr+"/3 client info", 0, ".* db=3 .* user=ann .*")
}

func TestTLS(t *testing.T) {
	// A web server lends its certificate. Its answer is no RESP, but shows that the handshake passed.
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	port, authority := web.Listener.Addr().(*net.TCPAddr).Port, filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600))
	expect(t, port, "", "--tls ping", 1, ".*failed to verify certificate.*")
	expect(t, port, "", "--tls --cacert "+authority+" --sni other.invalid ping", 1, ".*failed to verify certificate.*")
	expect(t, port, "", "--tls --cacert "+authority+" ping", 1, ".*a reply starts with 'H'\n")
}

func TestRedirections(t *testing.T) {
	asked := make(chan struct{}, 1)
	importing := fakeServer(t, func(args []string) string {
		switch {
		case args[0] == "ASKING":
			asked <- struct{}{}
			return "+OK\r\n"
		case len(asked) > 0:
			return "+found\r\n"
		}
		return "-ERR not asked\r\n"
	})
	owner := fakeServer(t, func([]string) string { return fmt.Sprintf("-ASK 7 :%d\r\n", importing) })
	first := fakeServer(t, func([]string) string { return fmt.Sprintf("-MOVED 7 127.0.0.1:%d\r\n", owner) })
	expect(t, first, "", "get k", 1, "MOVED .*")
	expect(t, first, "", "-c get k", 0, "found\n")

	circle := fakeServer(t, func(args []string) string { return "-MOVED 7 :" + args[1] + "\r\n" })
	expect(t, circle, "", fmt.Sprint("-c get ", circle), 1, "Error: gave up .*")
}

func TestLostCommandIsNotSentAgain(t *testing.T) {
	received := make(chan string, 100)
	port := fakeServer(t, func(args []string) string {
		received <- args[0]
		return ""
	})
	expect(t, port, "incr n\nincr n\n", "", 1, "Error: the server closed the connection\n")
	if len(received) != 1 {
		t.Errorf("the server got %d commands", len(received))
	}
}
