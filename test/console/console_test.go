package console

import (
	"bufio"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

const htmlKey = "<img src=x onerror=alert(1)>"

type rig struct {
	*browser
	server, cli string
}

func TestConsole(t *testing.T) {
	r := rig{browser: startBrowser(t), server: testpeer.BuildRedstart(t), cli: testpeer.BuildCLI(t)}
	for name, test := range map[string]func(*testing.T, rig){
		"Server": testServer, "Values": testValues, "Rights": testRights, "Group": testGroup, "Cluster": testCluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, r)
		})
	}
}

// console runs the console for a server, and opens its page.
func (r rig) console(t *testing.T, address string, flags ...string) *page {
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.CommandContext(t.Context(), r.cli, append([]string{"-h", host, "-p", port, "console"}, flags...)...)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It is killed as the test ends.
	url, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return r.open(t, strings.TrimSpace(url))
}

// viewersConsole is the console of a user who has just the rights that the manual lists.
func (r rig) viewersConsole(t *testing.T, address string, others ...string) *page {
	manual, err := os.ReadFile("../../docs/console.md")
	check(t, err)
	for _, server := range append(others, address) {
		run(t, server, "ACL SETUSER viewer on >hush ~* "+regexp.MustCompile(`\+@read[^\x60]*`).FindString(string(manual)))
	}
	return r.console(t, address, "--user", "viewer", "-a", "hush")
}

// run runs commands as they would be typed, and returns the last reply.
func run(t *testing.T, address string, lines ...string) (reply client.Value) {
	t.Helper()
	conn, err := client.Dial(t.Context(), "tcp", address, nil)
	check(t, err)
	defer func() { _ = conn.Close() }()
	sent := 0
	for _, line := range lines {
		if args, _ := resp.SplitArgs([]byte(line)); len(args) > 0 && line[0] != '#' {
			conn.SendBytes(args...)
			sent++
		}
	}
	check(t, conn.Flush())
	for range sent {
		reply, err = conn.Receive()
		check(t, err)
		check(t, reply.Err())
	}
	return reply
}

func plant(t *testing.T, address string) {
	text, err := os.ReadFile("testdata/keys.txt")
	check(t, err)
	lines := append(strings.Split(string(text), "\n"), `JSON.SET catalogue $ '{"the \"items\"":[]}'`)
	for i := range 1500 {
		lines = append(lines,
			fmt.Sprintf("SETRANGE user:%d:avatar 1500 x", i), fmt.Sprintf("SETRANGE session:%d 600 x", i),
			fmt.Sprintf("ZADD board %d player%d", i*i, i), fmt.Sprintf("RPUSH feed post%d", i),
			fmt.Sprintf("TS.ADD heat %d %.2f", 1_700_000_000_000+60_000*int64(i), 20+5*math.Sin(float64(i)/70)),
			fmt.Sprintf(`JSON.ARRAPPEND catalogue $.* '{"sku":"article-%d-of-a-long-catalogue"}'`, i))
	}
	run(t, address, lines...)
}

// findPlanted looks for the big key, a hot key, a slow command and the key that is HTML.
func findPlanted(t *testing.T, p *page, address string) {
	p.view("2", "Memory")
	p.await("main", "Measured all")
	p.await("tbody tr:first-child", "report:2026:export")
	p.screenshot(filepath.Base(t.Name()) + "-memory")
	p.click(".treemap g", "user:")
	p.await(".treemap", "user:*:", "1.5K keys")

	p.view("3", "Hot keys")
	p.click("button", "Put HOTKEYS START")
	p.until("document.activeElement.value.startsWith('HOTKEYS START')")
	if run(t, address, "HOTKEYS GET").Kind != client.Null {
		t.Error("the console started the tracking by itself")
	}
	p.press("Enter")
	p.await("#transcript", "OK")
	run(t, address, strings.Split(strings.Repeat("GET user:7:avatar\n", 500), "\n")...)
	p.await("tbody tr:first-child", "user:7:avatar")
	p.screenshot(filepath.Base(t.Name()) + "-hot")

	run(t, address, "CONFIG SET slowlog-log-slower-than 1000", `EVAL "local slow = 0 for i = 1, 3e6 do slow = slow + i end" 0`, "CONFIG SET slowlog-log-slower-than -1")
	p.view("4", "Slow log")
	p.await("tbody", "local slow = 0")
	p.screenshot(filepath.Base(t.Name()) + "-slow")

	p.view("5", "Keys")
	p.openKey(htmlKey, "<script>alert(2)</script>")
	if got := p.evaluate("document.querySelectorAll('main img, main script').length"); got != "0" {
		t.Errorf("stored text made %s elements", got)
	}
}

// openKey finds a key in the browser, and waits for some texts in its view.
func (p *page) openKey(key string, texts ...string) {
	p.t.Helper()
	p.enter("#pattern", key)
	p.click(".scroll button", key)
	p.await("#value h2", key)
	p.await("#value", texts...)
}

func testServer(t *testing.T, r rig) {
	server := testpeer.StartProgram(t, r.server, "--appendonly", "no")
	plant(t, server.Addr)
	p := r.console(t, server.Addr)
	findPlanted(t, p, server.Addr)

	p.press("Escape", "/")
	p.call("Input.insertText", object{"text": "zincrb"})
	p.press("Tab")
	p.await("#hint", "zincrby key increment member")
	p.enter("#line", "HELP ZADD")
	p.await("#transcript", "complexity")
	p.until("document.querySelector('#stop').hidden")
	p.enter("#line", "SUBSCRIBE news")
	p.await("#transcript", `"news"`)
	run(t, server.Addr, "PUBLISH news <b>Zoë</b>")
	p.await("#transcript", `"<b>Zoë</b>"`)
	p.screenshot("prompt")
	p.click("button", "Stop")
	grouptest.Eventually(t, "the subscription to end", func() bool { return run(t, server.Addr, "PUBSUB NUMSUB news").At(1).Int == 0 })

	p.view("1", "Overview")
	p.await("main", "commands a second", "No replicas")
	p.screenshot("overview")
	p.press("t")
	p.until("getComputedStyle(document.documentElement).colorScheme === 'dark'")
	p.screenshot("overview-dark")

	server.Kill()
	p.await("#trouble", "The server at "+server.Addr+" does not answer")
	p.screenshot("gone")
	testpeer.StartProgramAt(t, r.server, server.Port)
	p.until("document.querySelector('#trouble').textContent === ''")
}

func testValues(t *testing.T, r rig) {
	// Under this policy every use of a key counts, so one by the console would show.
	server := testpeer.StartProgram(t, r.server, "--appendonly", "no", "--maxmemory-policy", "allkeys-lfu", "--lfu-log-factor", "0", "--lfu-decay-time", "0")
	plant(t, server.Addr)
	views := [][]string{
		{`bin:\xff\x00\xe2\x80\xaeZoë`, `café\x1b`}, {"report:2026:export", "00000ff0"}, {"profile:ann", "cityOslo"}, {"tags", "green"},
		{"board", "1player1499"}, {"feed", "post99"}, {"orders", "billing", "item tea"}, {"seats", "9007199254740994aisle"},
		{"doc", "12345678901234567890", "<b>new</b>", "Zoë"}, {"heat", "1700089940000"}, {"seen", "Capacity"}, {"invited", "Bucket size"},
		{"visits", "Width"}, {"popular", "1tea30"}, {"waits", "Maximum777"}, {"films", "1979"}, {"words", "redstart"}, {"catalogue", `the "items"`},
	}
	state := func() string {
		_, changes, _ := strings.Cut(run(t, server.Addr, "INFO persistence").Text, "rdb_changes_since_last_save")
		text := strings.Fields(changes)[0]
		for _, view := range views {
			text += " " + run(t, server.Addr, `OBJECT FREQ "`+view[0]+`"`).Text
		}
		return text
	}
	p := r.viewersConsole(t, server.Addr)
	before := state()
	p.view("5", "Keys")
	for i, view := range views {
		p.openKey(view[0], view[1:]...)
		p.screenshot(fmt.Sprint("value-", i))
	}
	p.click("summary", `the "items"`)
	p.click("#value button", "Next")
	p.click("summary", "51 ")
	p.await("#value", "article-51-")
	p.openKey("board", "player1499")
	p.click("#value button", "Next")
	p.await("#value", "101player1399")
	p.openKey("visits")
	p.enter("#value input", "ann")
	p.await("#value", "at most 41")
	p.openKey("films")
	p.click("#value button", "aliens")
	p.await("#value", "Nearest to aliens")
	p.view("3", "Hot keys")
	p.await("main", "Measured all", "255")
	if after := state(); after != before {
		t.Errorf("looking changed the count of writes or the keys' uses from\n%s to\n%s", before, after)
	}
}

func testRights(t *testing.T, r rig) {
	server := testpeer.StartProgram(t, r.server, "--appendonly", "no")
	run(t, server.Addr, "SELECT 2", "MSET mine visible theirs hidden", "ACL SETUSER ann on >hush ~mine +@read +@connection +info")
	p := r.console(t, server.Addr, "--user", "ann", "-a", "hush", "-n", "2")
	p.view("4", "Slow log")
	p.await("main", "lacks a right", "slowlog|get")
	p.view("5", "Keys")
	p.openKey("mine", "visible")
	p.enter("#pattern", "theirs")
	p.click(".scroll button", "theirs")
	p.await("#value", "lacks a right")
	p.screenshot("rights")
	p.enter("#line", "DEL mine")
	p.await("#transcript", "NOPERM")
	p.await("#label", "[2]")
}

func testGroup(t *testing.T, r rig) {
	g := grouptest.Start(t, r.server, 3, "--group-election-timeout", "2000") // A busy machine must not cause an election.
	old := g.Leader()
	plant(t, old.Addr)
	p := r.console(t, g.Others(old)[0].Addr)
	awaitLeader := func(m *grouptest.Member) {
		p.until("document.querySelector('#server').value === %q", m.Addr)
		p.await("#about", "leader")
	}
	awaitLeader(old)
	findPlanted(t, p, old.Addr)

	p.view("6", "Groups")
	p.await("tr", old.Addr+"leader")
	old.Kill()
	next := g.Leader()
	awaitLeader(next)
	p.await("tr", next.Addr+"leader", old.Addr+"followerunreachable")
	p.screenshot("group")
	p.enter("#line", "INCRBY after 42")
	p.await("#transcript", "(integer) 42")
}

func testCluster(t *testing.T, r rig) {
	start := func() *grouptest.Member {
		return grouptest.Start(t, r.server, 1, "--cluster-enabled", "yes").Members[0]
	}
	first, second := start(), start()
	run(t, first.Addr, "CLUSTER CREATE "+second.Addr)
	p := r.viewersConsole(t, first.Addr, second.Addr)
	p.view("6", "Groups")
	p.await("tr", first.Addr+"0-8191", second.Addr+"8192-16383")
	p.click("main button", second.Addr)
	p.await("dd", second.Addr)
	p.click("main button", first.Addr)
	p.await("dd", first.Addr)

	// A move to a group that is down stays in progress.
	second.Kill()
	run(t, first.Addr, "CLUSTER MOVESLOTS 0 99 "+second.Addr)
	p.await("main", "Slots to move100", "down")
	p.screenshot("cluster")
}
