package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// A terminal runs redstart-cli on a pseudo-terminal.
type terminal struct {
	t      *testing.T
	cmd    *exec.Cmd
	file   *os.File
	output chan string
	shown  string // All output so far.
	seen   int    // How much of it await has passed.
}

func startTerminal(t *testing.T, port int, historyPath string, args ...string) *terminal {
	term := &terminal{t: t, cmd: command(t, os.Args[0], port, args...), output: make(chan string, 1<<12)}
	term.cmd.Env = append(term.cmd.Env, "REDISCLI_HISTFILE="+historyPath)
	var err error
	term.file, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 40, Cols: 120})
	check(t, err)
	t.Cleanup(func() {
		_ = term.cmd.Wait() // It is killed as the test ends.
		check(t, term.file.Close())
	})
	go func() {
		defer close(term.output)
		buffer := make([]byte, 1<<16)
		for n, err := term.file.Read(buffer); err == nil; n, err = term.file.Read(buffer) {
			if strings.Contains(string(buffer[:n]), "\x1b[6n") { // Where is the cursor?
				_, _ = term.file.WriteString("\x1b[1;1R")
			}
			term.output <- string(buffer[:n])
		}
	}()
	return term
}

// await waits for each text in turn.
func (term *terminal) await(texts ...string) {
	term.t.Helper()
	giveUp := time.After(30 * time.Second)
	for _, text := range texts {
		for !strings.Contains(term.shown[term.seen:], text) {
			select {
			case chunk, open := <-term.output:
				if term.shown += chunk; open {
					continue
				}
			case <-giveUp:
			}
			term.t.Fatalf("no %q in %q", text, term.shown[term.seen:])
		}
		term.seen += strings.Index(term.shown[term.seen:], text) + len(text)
	}
}

func (term *terminal) press(keys string, awaited ...string) {
	term.t.Helper()
	_, err := term.file.WriteString(keys)
	check(term.t, err)
	term.await(awaited...)
}

// enter types a line, and waits for the texts and then for the next prompt.
func (term *terminal) enter(line string, awaited ...string) {
	term.t.Helper()
	term.press(line+"\r", append(append([]string{"\n"}, awaited...), "> ")...)
}

func TestEditing(t *testing.T) {
	server := testpeer.Redis.Start(t)
	term := startTerminal(t, server.Port, os.DevNull)
	term.await(server.Addr + "> ")
	term.press("lrange", grey+" key start stop"+plain)
	term.press(" k ", grey+"start stop"+plain)
	term.enter("0 -1", "(empty array)")
	term.enter("zadd z inc\t1.5 a", `"1.5"`)
	term.enter("obj\tenc\tz", `"listpack"`)
	term.enter("\x1b[A\x1b[A", `"3"`)
	term.enter("help zadd", "complexity: ", "O(log(N))")
	term.press("abandoned\x03", "^C", "> ")
	term.enter("select 2", "OK", "[2]")
	term.enter("multi", "OK", "[2](TX)")
	term.enter("discard", "OK")
	term.press("\x04")
	check(t, term.cmd.Wait())
}

func TestHistoryHoldsNoSecrets(t *testing.T) {
	server, path := testpeer.Redis.Start(t), filepath.Join(t.TempDir(), "history")
	term := startTerminal(t, server.Port, path)
	term.await("> ")
	term.enter("incr n")
	for _, line := range []string{
		"config set maxclients 99 REQUIREPASS hush", "AUTH hush", `auth "hush`, `2 "\x61uth" hush`, " set k hush",
		"hello 3 auth default hush", "acl setuser ann >hush", "migrate h p k 0 x AUTH2 ann hush",
	} {
		term.enter(line)
	}
	term.enter("\x1b[A", "(integer) 2")
	term.press("exit\r")
	check(t, term.cmd.Wait())

	text, err := os.ReadFile(path)
	check(t, err)
	info, err := os.Stat(path)
	check(t, err)
	if string(text) != "incr n\nincr n\nexit\n" || info.Mode().Perm() != 0o600 {
		t.Errorf("history has mode %v and holds %q", info.Mode(), text)
	}
	term = startTerminal(t, server.Port, path, "--askpass")
	term.await("Password: ")
	term.press("hush\r", "> ")
	term.enter("\x1b[A\x1b[A", "(integer) 3")
}

func TestReconnecting(t *testing.T) {
	server := testpeer.Redis.Start(t)
	do(t, server, "ACL", "SETUSER", "ann", "on", ">pass", "+@all", "~*")
	term := startTerminal(t, server.Port, os.DevNull)
	term.await("> ")
	term.enter("auth ann pass", "OK")
	term.enter("select 3", "OK")
	term.enter("hello 3", "(empty array)")
	do(t, server, "CLIENT", "KILL", "TYPE", "normal")
	term.enter("client info", " db=3 ", " user=ann ", " resp=3 ")
	term.enter("multi", "OK")
	do(t, server, "CLIENT", "KILL", "TYPE", "normal")
	term.enter("set k v", "the command was not sent")
	term.enter("get k", "(nil)")
}

func TestStreamsEndWithCtrlC(t *testing.T) {
	server := testpeer.Redis.Start(t)
	for _, protocol := range []string{"-2", "-3"} {
		term := startTerminal(t, server.Port, os.DevNull, protocol)
		term.await("> ")
		term.press("subscribe a b\r", "(integer) 2")
		do(t, server, "PUBLISH", "b", "news")
		term.await(`3) "news"`)
		term.press("\x03", server.Addr+"> ")
		term.press("monitor\r", "OK")
		do(t, server, "GET", "watched")
		term.await(`"GET" "watched"`)
		term.press("\x03", "> ")
		term.enter("ping", "PONG")
	}
}

func TestLiveViews(t *testing.T) {
	server := testpeer.Redis.Start(t)
	do(t, server, "MSET", "a", "1", "b", "2", "c", "3")
	startTerminal(t, server.Port, os.DevNull, "--latency", "-i", "0.001").await("p99", "\x1b[1A", "(2 samples)")
	startTerminal(t, server.Port, os.DevNull, "--bigkeys").await("Scanning", "Sampled 3 keys")
}

func TestServerCannotControlTheTerminal(t *testing.T) {
	const title, shown = "\x1b]0;x\a", `\x1b]0;x\x07`
	bulk := func(text string) string { return string(resp.AppendBulk(nil, text)) }
	port := fakeServer(t, func(args []string) string {
		switch args[0] {
		case "COMMAND":
			return "*2\r\n+odd\r\n*4\r\n+summary\r\n" + bulk(title) + "+arguments\r\n*1\r\n*2\r\n+token\r\n" + bulk(title)
		case "error":
			return "-" + title + "\r\n"
		case "status":
			return "+" + title + "\r\n"
		}
		return bulk(title)
	})
	for _, style := range []string{"--raw", "--no-raw"} {
		term := startTerminal(t, port, os.DevNull, style)
		term.await("> ")
		for _, line := range []string{"error", "status", "info", "help odd"} {
			term.enter(line, shown)
		}
		term.press("odd", shown)
		term.enter(" \t")
		if strings.Contains(term.shown, "\x1b]") {
			t.Errorf("%s: the terminal got %q", style, term.shown)
		}
	}
}

func TestTerminalShowsText(t *testing.T) {
	server := testpeer.Redis.Start(t)
	do(t, server, "SET", "clé", "Zoë 東京\n\x1b\x7f\u009b\u202e\xff\"")
	startTerminal(t, server.Port, os.DevNull, "GET", "clé").await(`"Zoë 東京\n\x1b\x7f\xc2\x9b\xe2\x80\xae\xff\""`)
	startTerminal(t, server.Port, os.DevNull, "--bigkeys").await(`found "clé"`)
	expect(t, server.Port, "", "--no-raw GET clé", 0, `"Zo\\xc3\\xab .*`)
}
