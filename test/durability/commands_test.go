package durability

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestRepliesAreThoseOfRedis(t *testing.T) {
	const transcript = `BGSAVE now; BGSAVE SCHEDULE x; SHUTDOWN never; SHUTDOWN SAVE NOSAVE; SHUTDOWN ABORT; SHUTDOWN ABORT NOW;
		WAITAOF 1 0 0; WAITAOF 0 0 0; WAITAOF 2 0 0; WAITAOF x 0 0; WAITAOF 0 -1 0; WAITAOF 0 x 0; WAITAOF 0 0 -1; WAITAOF 0 1 10;
		SAVE; MULTI; SAVE; EXEC; MULTI; SHUTDOWN; EXEC; DEBUG RELOAD; BGSAVE; rdb_bgsave_in_progress:0;
		MULTI; BGSAVE; EXEC; rdb_saves:3; rdb_bgsave_in_progress:0; BGREWRITEAOF; aof_rewrite_in_progress:0;
		CONFIG SET appendonly yes; aof_rewrite_in_progress:0; SET k v; WAITAOF 1 0 0; WAITAOF 1 1 10;
		CONFIG SET appendfsync no; SET k w; WAITAOF 1 0 10; MULTI; WAITAOF 1 0 0; EXEC; DEBUG LOADAOF; GET k;
		DEBUG RELOAD ALL; SAVE; SET k x; SET new y; DEBUG RELOAD NOSAVE NOFLUSH MERGE; MGET k new; DEBUG RELOAD NOSAVE; MGET k new;
		CONFIG SET appendonly no; CONFIG SET dir /dev/null; CONFIG SET dir /no/such/directory`
	flags := []string{"--appendonly", "no", "--save", "", "--enable-protected-configs", "yes"}
	ours, theirs := start(t, redstart, t.TempDir(), flags...), start(t, testpeer.Redis.Program(t, "server"), t.TempDir(), flags...)
	for step := range strings.SplitSeq(transcript, ";") {
		if step = strings.TrimSpace(step); strings.Contains(step, ":") {
			ours.await(step)
			theirs.await(step)
		} else if got, want := fmt.Sprint(ours.conn.Do(strings.Fields(step)...)), fmt.Sprint(theirs.conn.Do(strings.Fields(step)...)); got != want {
			t.Errorf("%s: got %s, want %s", step, got, want)
		}
	}
}

func TestWritesAreSafeOnceAppendOnlyIsSet(t *testing.T) {
	dir := t.TempDir()
	s := start(t, redstart, dir, "--appendonly", "no", "--save", "")
	s.do("INCR n")
	s.do("CONFIG SET appendonly yes")
	s.do("INCR n")
	s.Kill()
	if n := start(t, redstart, dir).do("GET n").Text; n != "2" {
		t.Errorf("n is %q", n)
	}
}

func TestSaveRules(t *testing.T) {
	dir := t.TempDir()
	s := start(t, redstart, dir, "--appendonly", "no", "--save", "1 2")
	s.do("MSET a 1 b 2")
	s.await("rdb_changes_since_last_save:0")
	s.Kill()
	if keys := start(t, redstart, dir).do("DBSIZE").Int; keys != 2 {
		t.Errorf("%d keys", keys)
	}
}

func TestFlushedDataDoesNotComeBack(t *testing.T) {
	for _, flush := range []string{"FLUSHALL", "FLUSHALL ASYNC", "EVAL redis.call('FLUSHALL') 0"} {
		dir := t.TempDir()
		s := start(t, redstart, dir, "--appendonly", "no")
		s.do("SET k v")
		s.do("SAVE")
		if s.do(flush); strings.HasPrefix(flush, "EVAL") {
			s.await("rdb_saves:2")
		}
		s.Kill()
		if keys := start(t, redstart, dir).do("DBSIZE").Int; keys != 0 {
			t.Errorf("%s: %d keys", flush, keys)
		}
	}
}

func TestSaveCanBeSlowedDown(t *testing.T) {
	s := start(t, redstart, t.TempDir(), "--rdb-key-save-delay", "2000000000")
	s.do("SET k v")
	s.do("BGSAVE")
	s.await("current_save_keys_processed:1")
	s.do("CONFIG SET rdb-key-save-delay 0")
	s.await("rdb_saves:1")
}

func TestStopping(t *testing.T) {
	for how, saves := range map[string]bool{"SHUTDOWN": true, "SHUTDOWN NOSAVE": false, "SIGTERM": true} {
		dir := t.TempDir()
		s := start(t, redstart, dir, "--appendonly", "no")
		if s.do("SET k v"); how == "SIGTERM" {
			s.Terminate()
		} else if reply, err := s.conn.Do(strings.Fields(how)...); err == nil {
			t.Errorf("%s replied %v", how, reply)
		}
		if _, err := os.Stat(filepath.Join(dir, "dump.rdb")); s.Wait() != 0 || (err == nil) != saves {
			t.Errorf("%s: status %d, and for the dump %v", how, s.Wait(), err)
		}
	}
}

func TestShutdownDropsHalfAScript(t *testing.T) {
	dir := t.TempDir()
	s := start(t, redstart, dir, "--busy-reply-threshold", "10")
	s.do("SET k before")
	looping := s.dial()
	looping.Send("EVAL", "redis.call('SET', 'k', 'half') while true do end", "0")
	must(t, looping.Flush())
	for err := error(nil); err == nil; {
		_, err = s.conn.Do("PING")
	}
	if _, err := s.conn.Do("SHUTDOWN", "NOSAVE"); err == nil || s.Wait() != 0 {
		t.Fatalf("status %d: %v", s.Wait(), err)
	}
	if k := start(t, redstart, dir).do("GET k").Text; k != "before" {
		t.Errorf("k is %q", k)
	}
}
