package durability

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

var episodes = flag.Int("episodes", testpeer.Effort(4, 12), "how many episodes of random commands a test sends")

const library = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)"

// play sends episodes of random commands, from the first on.
func (s *server) play(first, count int) {
	generator, err := workload.New(7)
	must(s.t, err)
	for n := first; n < first+count; n++ {
		conn, err := workload.Dial(s.Addr)
		must(s.t, err)
		_, err = conn.Do(slices.DeleteFunc(generator.Episode(n).Commands(), func(c workload.Command) bool {
			return c.Name() == "FLUSHALL" || hasTwoFieldExpiries(c)
		})...)
		conn.Close()
		must(s.t, err)
	}
}

// hasTwoFieldExpiries picks out an HSETEX that Valkey accepts, but then drops from its own append-only file when it starts.
func hasTwoFieldExpiries(c workload.Command) bool {
	words := strings.ToUpper(strings.Join(c.Args, " "))
	return strings.Contains(words, "HSETEX ") && strings.Count(words, " EX")+strings.Count(words, " PX") > 1
}

func (s *server) loadLibrary() {
	_, err := s.conn.Do("FUNCTION", "LOAD", "REPLACE", library)
	must(s.t, err)
}

func (s *server) contents() workload.Contents {
	contents, err := workload.ReadAll(s.Addr)
	if must(s.t, err); s.likeValkey {
		return contents.WithoutIdempotence()
	}
	return contents
}

func (s *server) expect(want workload.Contents) {
	s.t.Helper()
	if difference := want.Diff(s.contents()); difference != "" {
		s.t.Fatal(difference)
	}
	if s.do("FCALL answer 0").Int != 42 {
		s.t.Fatal("the function is lost")
	}
}

// TestRestart shows that the effects of every command replay to the same data.
func TestRestart(t *testing.T) {
	dir := t.TempDir()
	s := start(t, redstart, dir)
	for n := range *episodes {
		s.do("FLUSHALL")
		if s.play(3*n, 2); n%2 == 1 {
			s.do("BGREWRITEAOF")
		}
		s.play(3*n+2, 1)
		s.loadLibrary()
		want := s.contents()
		s.Kill()
		s = start(t, redstart, dir)
		s.expect(want)
		s.do([]string{"DEBUG RELOAD", "DEBUG LOADAOF"}[n%2])
		s.expect(want)
	}
}

func TestMovingIn(t *testing.T) {
	for _, peer := range []testpeer.Kind{testpeer.Redis, testpeer.Valkey} {
		for form, flags := range map[string][]string{
			"dump":            {"--appendonly", "no"},
			"folder":          {"--appendonly", "yes", "--aof-timestamp-enabled", "yes"},
			"folder, in text": {"--appendonly", "yes", "--aof-use-rdb-preamble", "no"},
			"single file":     {"--appendonly", "yes"},
		} {
			t.Run(peer.String()+" "+form, func(t *testing.T) {
				dir := t.TempDir()
				old := start(t, peer.Program(t, "server"), dir, append(flags, "--save", "")...)
				old.loadLibrary()
				old.play(0, *episodes)
				if form != "dump" {
					old.do("BGREWRITEAOF")
					old.await("aof_rewrite_in_progress:0")
				}
				if old.play(*episodes, *episodes); form == "dump" {
					old.do("SAVE")
				}
				want := old.contents()
				if old.Kill(); form == "single file" {
					joinFolder(t, dir)
				}
				// The peer itself says what its files hold, as it does not restore every detail.
				if form != "dump" {
					copied := t.TempDir()
					must(t, os.CopyFS(copied, os.DirFS(dir)))
					want = start(t, peer.Program(t, "server"), copied, flags...).contents()
				}
				for range 2 { // The second start is from the journal.
					s := start(t, redstart, dir)
					s.likeValkey = peer == testpeer.Valkey
					s.expect(want)
					s.Kill()
				}
			})
		}
	}
}

// joinFolder turns an append-only folder into the one file of Redis 6.
func joinFolder(t *testing.T, dir string) {
	parts, err := filepath.Glob(filepath.Join(dir, "appendonlydir", "*.[ra][do][bf]"))
	must(t, err)
	var file []byte
	for _, part := range parts {
		data, err := os.ReadFile(part)
		must(t, err)
		file = append(file, data...)
	}
	must(t, os.RemoveAll(filepath.Join(dir, "appendonlydir")))
	must(t, os.WriteFile(filepath.Join(dir, "appendonly.aof"), file, 0o600))
}

func TestMovingOut(t *testing.T) {
	dir := t.TempDir()
	file, s := filepath.Join(dir, "dump.rdb"), start(t, redstart, dir)
	s.loadLibrary()
	for i := range 5000 { // These go out in pieces.
		member := strings.Repeat("m", 40) + string(rune('一'+i))
		for _, command := range [][]string{{"ZADD", "huge:z", "1"}, {"SADD", "huge:s"}, {"RPUSH", "huge:l"}, {"APPEND", "huge:t"}, {"HSET", "huge:h", member}, {"XADD", "huge:x", "*", "f"}} {
			s.conn.Send(append(command, member)...)
		}
	}
	must(t, s.conn.Flush())
	for range 6 * 5000 {
		_, err := s.conn.Receive()
		must(t, err)
	}
	moveTo := func(peer testpeer.Kind) {
		s.do("SAVE")
		if output, err := exec.Command(peer.Program(t, "check-rdb"), file).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		moved := start(t, peer.Program(t, "server"), dir, "--save", "")
		s.likeValkey = peer == testpeer.Valkey
		moved.expect(s.contents())
	}
	moveTo(testpeer.Valkey)
	if data, err := os.ReadFile(file); err != nil || !strings.HasPrefix(string(data), "REDIS0011") {
		t.Errorf("the file starts with %.9q: %v", data, err)
	}
	moveTo(testpeer.Redis)
	s.play(0, 2**episodes)
	moveTo(testpeer.Redis)
}
