package replication

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

const patience = 60 * time.Second

var redstart string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "redstart")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if redstart, err = testpeer.Build(dir, "redstart"); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for check to find nothing wrong.
func eventually(t *testing.T, check func() (problem string)) {
	t.Helper()
	for giveUp := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		if problem := check(); problem == "" {
			return
		} else if time.Now().After(giveUp) {
			t.Fatal(problem)
		}
	}
}

// A server keeps its directory and flags over restarts, though not its port.
type server struct {
	*testpeer.Process
	t       *testing.T
	program string
	flags   []string
	conn    *client.Conn
	redial  bool // whether to try once more on a new connection
}

var inMemory = []string{"--appendonly", "no", "--save", ""}

func start(t *testing.T, program string, flags ...string) *server {
	s := &server{t: t, program: program}
	s.flags = slices.Concat([]string{"--dir", t.TempDir(), "--repl-diskless-sync-delay", "0", "--enable-debug-command", "yes"}, flags)
	s.start()
	return s
}

func (s *server) start() {
	p := testpeer.StartProgram(s.t, s.program, s.flags...)
	s.t.Cleanup(func() {
		if log := p.Output(); s.t.Failed() {
			log, _, _ = strings.Cut(log, "------ STACK TRACE") // Of Redis's report of a crash, the start says why.
			s.t.Logf("%s on %d:\n%s", filepath.Base(s.program), p.Port, log[max(0, len(log)-1500):])
		}
	})
	s.Process = p
	s.conn = s.dial()
}

func (s *server) isValkey() bool { return strings.HasSuffix(s.program, "valkey-server") }

func (s *server) dial() *client.Conn {
	conn, err := client.Dial(context.Background(), "tcp", s.Addr, nil)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *server) send(args ...string) string {
	s.t.Helper()
	must(s.t, s.conn.SetDeadline(time.Now().Add(patience)))
	replies, err := s.conn.Pipeline(args)
	if err != nil && s.redial {
		s.conn = s.dial()
		replies, err = s.conn.Pipeline(args)
	}
	must(s.t, err)
	return clienttest.Show(replies[0])
}

func (s *server) do(command string) string {
	s.t.Helper()
	return s.send(strings.Fields(command)...)
}

// expect takes commands, each followed by how its reply must start.
func (s *server) expect(steps ...string) {
	s.t.Helper()
	for step := range slices.Chunk(steps, 2) {
		if got := s.do(step[0]); !strings.HasPrefix(got, step[1]) {
			s.t.Fatalf("%s: got %q, want %q", step[0], got, step[1])
		}
	}
}

func (s *server) info(field string) string {
	s.t.Helper()
	_, rest, _ := strings.Cut(s.do("INFO"), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// await waits for a command's reply to hold a text.
func (s *server) await(command, text string) {
	s.t.Helper()
	eventually(s.t, func() string {
		if got := s.do(command); !strings.Contains(got, text) {
			return fmt.Sprintf("%s: no %q in %s", command, text, got)
		}
		return ""
	})
}

func (s *server) awaitLink(status string) {
	s.t.Helper()
	s.await("INFO replication", "master_link_status:"+status)
}

func (s *server) follow(port int) {
	s.t.Helper()
	s.expect("REPLICAOF 127.0.0.1 "+strconv.Itoa(port), "OK")
	s.awaitLink("up")
}

// expectSyncs checks how many replicas have been given all data, and how many have resumed.
func (s *server) expectSyncs(full, resumed int) {
	s.t.Helper()
	if got, want := s.info("sync_full")+" "+s.info("sync_partial_ok"), fmt.Sprint(full, resumed); got != want {
		s.t.Fatalf("full and partial syncs: got %s, want %s", got, want)
	}
}

// awaitCopyOf waits until the server has all of a master's stream.
func (s *server) awaitCopyOf(master *server) {
	s.t.Helper()
	place := func(s *server) string { return s.info("master_replid") + " " + s.info("master_repl_offset") }
	eventually(s.t, func() string {
		if s.info("master_link_stopped") == "1" {
			s.t.Fatal(s.info("master_link_error"))
		}
		if got, want := place(s), place(master); got != want || s.info("master_link_status") != "up" {
			return fmt.Sprintf("the replica is at %s, and its master at %s", got, want)
		}
		return ""
	})
}

func (s *server) contents() workload.Contents {
	s.t.Helper()
	contents, err := workload.ReadAll(s.Addr)
	must(s.t, err)
	return contents
}

func (s *server) expectCopyOf(master *server) {
	s.t.Helper()
	s.awaitCopyOf(master)
	want, got := master.contents(), s.contents()
	if master.program != redstart || s.isValkey() {
		want, got = want.AllowForPeerMaster(), got.AllowForPeerMaster()
	}
	if diff := want.Diff(got); diff != "" {
		s.t.Fatal(diff)
	}
}

// A wire carries replicas' connections to a master, until it is cut.
type wire struct {
	port int
	// budget is how many more bytes pass from the master before a cut. There is no limit once it is negative.
	budget atomic.Int64
	// flow is locked to hold up the master's bytes.
	flow sync.RWMutex

	mu    sync.Mutex
	addr  string
	conns []net.Conn
}

func newWire(t *testing.T, master *server) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	w := &wire{port: listener.Addr().(*net.TCPAddr).Port, addr: master.Addr}
	w.budget.Store(-1)
	t.Cleanup(func() {
		_ = listener.Close()
		w.leadTo("")
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go w.carry(conn)
		}
	}()
	return w
}

func (w *wire) replicaOf() []string {
	return []string{"--replicaof", "127.0.0.1 " + strconv.Itoa(w.port)}
}

// leadTo cuts the connections, and sends later ones to an address, or nowhere if that is empty.
func (w *wire) leadTo(addr string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.conns {
		_ = conn.Close()
	}
	w.addr, w.conns = addr, nil
}

func (w *wire) connect(replica net.Conn) (master net.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.addr != "" {
		master, _ = net.Dial("tcp", w.addr)
	}
	if master != nil {
		w.conns = append(w.conns, master, replica)
	}
	return master
}

func (w *wire) carry(replica net.Conn) {
	defer func() { _ = replica.Close() }()
	master := w.connect(replica)
	if master == nil {
		return
	}
	defer func() { _ = master.Close() }()
	go func() {
		_, _ = io.Copy(master, replica)
		_ = master.Close()
	}()
	for buf := make([]byte, 64<<10); ; {
		n, err := master.Read(buf)
		if left := w.budget.Add(-int64(n)); left < 0 && left+int64(n) >= 0 {
			n, err = n+int(left), io.EOF
		}
		w.flow.RLock()
		_, writeErr := replica.Write(buf[:n])
		w.flow.RUnlock()
		if err != nil || writeErr != nil {
			return
		}
	}
}
