package operation

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

// Each of these fits alone. They must not all be granted the same room.
func TestManyGreedyClientsStayWithinTheLimit(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	s := startWatched(t, testpeer.BuildRedstart(t))
	s.send(t, new(expander).expand("SET string v@15m ; ( RPUSH list ( ## )1k ; )500 ( ZADD zset ( # #:##@24 )1k ; )100"))
	var clients sync.WaitGroup
	for _, text := range []string{
		"( GET string ; )5", "( COPY string c# ; DEL c# ; )5", "( SORT list LIMIT 0 1 ; )3", "( ZUNION 2 zset zset ; )3",
		"( SET other v@8m ; )3", "( DEL ( k )200k ; )2", "( SET k# v@1k ; )30k",
	} {
		requests := new(expander).expand(text)
		for range 4 {
			clients.Go(func() { s.send(t, requests) })
		}
	}
	clients.Wait()
	if peak := s.peakMB(t); peak > 200 {
		t.Errorf("the server took %d MB", peak)
	}
	do(t, s.admin, "PING")
}

// Evicting small values frees no room for larger ones until the rest have been moved together.
func TestACacheTakesWritesAsItsValuesChangeSize(t *testing.T) {
	const limit = 80
	s := startWatched(t, testpeer.BuildRedstart(t), "--appendonly", "no", "--maxmemory-policy", "allkeys-random")
	s.limitTo(t, limit)
	for _, text := range []string{
		"( SET a# v@100 ; )400k", "( SET b# v@1k ; )60k", "( SET c# v@20k ; )3k", "( SET d# v@300 ; )200k", "( SET e# v@1m ; )60",
	} {
		if o := s.send(t, new(expander).expand(text)); o != (outcome{}) {
			t.Fatalf("%s: %+v\n%s", text, o, s.Output())
		}
	}
	if peak, used := s.peakMB(t), s.info(t, "used_memory")>>20; peak > limit || used < limit/3 {
		t.Errorf("the server took %d MB, for %d MB of data", peak, used)
	}
}

// Each value is within the bounds on a client's buffers, but needs more than a full cache keeps free: to arrive, to be stored, and for the journal.
func TestAFullCacheTakesLargeValues(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	const limit = 80
	for _, journal := range []string{"no", "yes"} {
		s := startWatched(t, testpeer.BuildRedstart(t), "--appendonly", journal, "--maxmemory-policy", "allkeys-lru", "--value-compression", "no")
		s.limitTo(t, limit)
		for _, text := range []string{"( SET a# v@2k ; )25k ( SET b# v@4m ; )6", "( SET c# v@2k ; )25k ( HSET d# f v@4500k ; )6"} {
			if o := s.send(t, new(expander).expand(text)); o != (outcome{}) {
				t.Fatalf("%s: %+v\n%s", text, o, s.Output())
			}
		}
		if peak := s.peakMB(t); peak > limit {
			t.Errorf("the server took %d MB", peak)
		}
		s.Kill()
	}
}

func TestLimitsOnTheAddressSpaceGiveOOM(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces these limits")
	}
	program := testpeer.BuildRedstart(t)
	for _, limit := range []string{"-d 400000", "-v 1800000"} {
		launcher := underUlimit(t, program, limit)
		s := startWatched(t, launcher, "--appendonly", "no", "--max-resident-memory", "0")
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(s.Output())
			}
		})
		// Holes of one size do not serve the next, and each buffer is larger than those before.
		for size := 1 << 20; size < 1<<29; size += size / 2 {
			text := fmt.Sprintf("( SETRANGE k# %d v ; )2k ( DEL k#0 k#2 k#4 k#6 k#8 ; )200 GET k1", size)
			if o := s.send(t, new(expander).expand(text)); !o.refused {
				t.Fatalf("under ulimit %s nothing was refused: %+v", limit, o)
			}
			do(t, s.admin, "DEL", "k1")
		}
		do(t, s.admin, "FLUSHALL")
		do(t, s.admin, "SET", "k", strings.Repeat("v", 1<<20))
	}
}

// The commands here are short, and it is the indexes that make much of them.
func TestIndexesGrowWithinTheLimit(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	const limit = 80
	program := testpeer.BuildRedstart(t)
	for _, c := range []struct {
		indexes, tags int
		command       []string
	}{
		{1, 700_000, []string{"RENAME", "source", "h"}},
		{1, 700_000, []string{"COPY", "source", "h"}},
		{1, 700_000, []string{"RESTORE", "h", "0"}},
		{100, 9000, []string{"HSET", "h", "t"}},
	} {
		s := startWatched(t, program, "--appendonly", "no")
		s.send(t, new(expander).expand(fmt.Sprintf("( FT.CREATE i# ON HASH PREFIX 1 h SCHEMA t TAG ; )%d", c.indexes)))
		var tags []byte
		for i := range c.tags {
			tags = fmt.Appendf(tags, "%x,", i)
		}
		do(t, s.admin, "HSET", "source", "t", string(tags))
		switch c.command[0] {
		case "RESTORE":
			c.command = append(c.command, do(t, s.admin, "DUMP", "source").Text)
		case "HSET":
			c.command = append(c.command, string(tags))
		}
		do(t, s.admin, "MEMORY", "PURGE")
		s.limitTo(t, limit)
		reply, _ := s.admin.Do(c.command...)
		if peak := s.peakMB(t); peak > limit || !strings.HasPrefix(reply.Text, "OOM ") || do(t, s.admin, "EXISTS", "h").Int != 0 {
			t.Errorf("%s: %v, and the server took %d MB", c.command[0], reply, peak)
		}
		s.Kill()
	}
}

func TestRoomReturnsAsSoonAsAScriptIsStopped(t *testing.T) {
	s := startWatched(t, testpeer.BuildRedstart(t))
	s.limitTo(t, 80)
	for _, object := range []string{"{}", "loadstring('return ' .. i)"} {
		reply, _ := s.admin.Do("EVAL", "local t = {} for i = 1, 1e9 do t[i] = "+object+" end", "0")
		if !strings.HasPrefix(reply.Text, "OOM ") {
			t.Fatal(reply)
		}
		do(t, s.admin, "SET", "k", strings.Repeat("v", 3<<20))
	}
}

// The load's own buffers must fit in what the data leaves.
func TestAFullServerLoadsItsDataUnderTheSameLimit(t *testing.T) {
	const limit = 48
	program, flags := testpeer.BuildRedstart(t), []string{"--appendonly", "no", "--value-compression", "no", "--rdbcompression", "no", "--max-resident-memory", fmt.Sprint(limit, "mb")}
	for _, text := range []string{"( SET k# v@500 ; )60k", "( SET k# v@200k ; )150"} {
		full := startWatched(t, program, flags...)
		if o := full.send(t, new(expander).expand(text)); !o.refused {
			t.Fatalf("%s has not filled the server: %+v", text, o)
		}
		keys := do(t, full.admin, "DBSIZE").Int
		do(t, full.admin, "SAVE")
		full.Kill()
		s := startWatched(t, program, append(flags, "--dir", full.Dir)...)
		if loaded, peak := do(t, s.admin, "DBSIZE").Int, s.peakMB(t); keys == 0 || loaded != keys || peak >= limit {
			t.Errorf("%s: %d of %d keys were loaded, in %d MB", text, loaded, keys, peak)
		}
		s.Kill()
	}
}
