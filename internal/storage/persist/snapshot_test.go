package persist_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/upkeep"
	"github.com/redstartdb/redstart/internal/storage/vfs"
	"github.com/redstartdb/redstart/internal/testpeer"
)

var cache = []string{"--appendonly", "no", "--save", ""}

// hugeMembers is enough for each collection to go out in pieces, over several writes.
const hugeMembers = 12_000

const padding = "-0123456789012345678901234567890123456789"

func populate(t *testing.T, n *node) {
	for i := range hugeMembers {
		member := fmt.Sprint(i, padding)
		n.do(t, "ZADD zset %[1]d %[2]s;SADD set %[2]s %[1]d;RPUSH list %[2]s;XADD stream %[1]d-1 f %[2]s;APPEND string %[2]s;"+
			"HSET hash %[2]s %[1]d;SET account:%[1]d 100;SELECT 1;SET brief:%[1]d x PX %[3]d;SELECT 0", i, member, 1+i%500)
	}
	n.do(t, "XGROUP CREATE stream g 0;XREADGROUP GROUP g c COUNT 50 STREAMS stream >")
}

// Changes, in which # stands for a number and @ for a member.
var (
	commonChanges = []string{
		"MULTI;DECRBY account:# 5;INCRBY account:# 5;EXEC", "RENAME account:# account:#", "MOVE account:# 1", "SET new:#:# x", "DEL account:#",
		"APPEND account:# @", "SELECT 1;GET brief:#;SELECT 0", "PEXPIRE account:# 100",
		"ZINCRBY zset # @", "ZADD zset 0.# @", "ZREM zset @", "ZADD zset 1 new@", "ZPOPMIN zset 3",
		"SADD set new@", "SREM set @ #", "SADD set #", "SPOP set",
		"LPOP list 3", "RPOP list", "LPUSH list new@", "RPUSH list @", "LSET list # @", "LSET list -1 x",
		"XADD stream * f @", "XDEL stream #-1", "XREADGROUP GROUP g c COUNT 1 STREAMS stream >",
		"SETBIT string #77 1", "SETRANGE string #0 @", "APPEND string @", "BITFIELD string INCRBY u8 #11 1",
		"HSET hash @ #", "HSET hash @ @", "HINCRBY hash @ 1", "HDEL hash @", "HSET hash new@ 1", "HPEXPIRE hash # FIELDS 1 @", "HPERSIST hash FIELDS 1 @",
	}
	rareChanges = []string{
		"ZREMRANGEBYRANK zset 100 7000", "LTRIM list 3000 -3000", "LREM list 0 @", "LINSERT list BEFORE @ x", "XTRIM stream MINID #",
		"RENAME ? moved:#", "MOVE ? 2", "DEL ?", "SET ? x", "COPY ? copy:#", "RENAME ? other;RENAME other ?", "SWAPDB 0 1", "SWAPDB 0 2",
		"SELECT 2;FLUSHDB;SELECT 0", "FLUSHALL",
	}
)

func change(s *engine.Session, random *rand.Rand, choices []string) {
	var commands strings.Builder
	huge := []string{"zset", "set", "list", "stream", "string", "hash"}[random.IntN(6)]
	for _, c := range choices[random.IntN(len(choices))] {
		switch c {
		case '#':
			fmt.Fprint(&commands, random.IntN(hugeMembers))
		case '@':
			fmt.Fprint(&commands, random.IntN(hugeMembers), padding)
		case '?':
			commands.WriteString(huge)
		default:
			commands.WriteRune(c)
		}
	}
	_, _ = send(s, commands.String()) // There is no journal to fail.
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func TestSnapshotEqualsTheStateAtItsCut(t *testing.T) {
	n := start(t, vfs.NewSim(), cache...)
	populate(t, n)
	original := n.dump()
	for seed := range testpeer.Effort[uint64](2, 6) {
		must(t, n.Replace(t.Context(), bytes.NewReader(original)))
		var background sync.WaitGroup
		var finished atomic.Bool
		background.Go(func() {
			for s, random := n.engine.NewSession(), rand.New(rand.NewPCG(seed, 1)); seed%2 == 1 && !finished.Load(); {
				change(s, random, commonChanges)
			}
		})
		var want, got []byte
		random, writes := rand.New(rand.NewPCG(seed, 0)), 0
		err := n.Stream(t.Context(), writerFunc(func(p []byte) error {
			got = append(got, p...)
			for range 600 {
				change(n.session, random, commonChanges)
			}
			if n.now.Add(20); seed > 0 {
				change(n.session, random, rareChanges[:len(rareChanges)-1])
			}
			if writes++; writes == 3*int(seed)-5 {
				n.do(t, "FLUSHALL")
			}
			if writes%8 == 0 {
				upkeep.Compact(t.Context(), n.engine)
			}
			return nil
		}), func(c *engine.Call) ([]string, error) {
			want = dump(c)
			return nil, nil
		})
		finished.Store(true)
		background.Wait()
		must(t, err)
		expectSame(t, want, got)
	}
	expectNoLeak(t, n)
}

func expectNoLeak(t *testing.T, n *node) {
	t.Helper()
	n.do(t, "FLUSHALL")
	n.engine.Keyspace.Reclaimer.Wait()
	upkeep.Compact(t.Context(), n.engine)
	if used := n.engine.Keyspace.Pool.Used() - start(t, vfs.NewSim(), cache...).engine.Keyspace.Pool.Used(); used != 0 {
		t.Errorf("%d bytes are still allocated", used)
	}
}

func TestFailedSnapshotLeavesNoTrace(t *testing.T) {
	n := start(t, vfs.NewSim(), cache...)
	populate(t, n)
	noFields, random := func(*engine.Call) ([]string, error) { return nil, nil }, rand.New(rand.NewPCG(1, 2))
	for _, failAt := range []int{1, 3, 8} {
		writes := 0
		err := n.Stream(t.Context(), writerFunc(func([]byte) error {
			for range 300 {
				change(n.session, random, commonChanges)
			}
			if writes++; writes == failAt {
				return io.ErrShortWrite
			}
			return nil
		}), noFields)
		if !errors.Is(err, io.ErrShortWrite) {
			t.Fatalf("failing write %d: %v", failAt, err)
		}
	}
	var file bytes.Buffer
	must(t, n.Stream(t.Context(), &file, noFields))
	expectSame(t, n.dump(), file.Bytes())
	expectNoLeak(t, n)
}
