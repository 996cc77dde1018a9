package compress_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/features/upkeep"
)

var modelSteps = flag.Int("steps", 3000, "random commands of each client in TestAgainstAServerThatDoesNotCompress")

// In these, K and L stand for keys of the type, # for a number below 400, % for one below 200000, and @ for a record.
var forms = map[string][]string{
	"s": {
		"SET K @", "GET K", "APPEND K @", "SETRANGE K # @", "SETBIT K # 1", "GETEX K EX 1000000", "STRLEN K", "LCS K K LEN", "MGET K L K",
		"BITFIELD K INCRBY u8 # 1 GET u16 #", "BITOP XOR K K L", "SET K short-ascii-text-#", "GETDEL K",
	},
	"S": {
		"SETRANGE K % @", "APPEND K @", "GETRANGE K % %", "GETBIT K %", "SETBIT K % 1", "BITCOUNT K % -1", "BITCOUNT K # % BIT",
		"BITPOS K 1 %", "BITFIELD K GET u16 % SET u8 % 7", "DIGEST K", "BITOP OR K K L",
	},
	"h": {"HSET K a @ n 1", "HINCRBY K n 1", "HGETALL K", "HDEL K a", "HEXPIRE K 1000000 FIELDS 1 n", "HPERSIST K FIELDS 1 n"},
	"H": {
		"HSET K f# @ f# @ f# @ f# @ f# @ f# @", "HGET K f#", "HDEL K f#", "HSTRLEN K f#", "HSET K f# 1", "HINCRBY K f# 1", "HGETDEL K FIELDS 1 f#",
		"HEXPIRE K 1000000 FIELDS 2 f# f#", "HPERSIST K FIELDS 1 f#", "HGETALL K",
	},
	"l": {
		"RPUSH K @ @ @ x @ @ @ @ @ @", "LPUSH K @ x @ @ @ @ @ @ @", "LPOP K", "RPOP K 3", "LINDEX K #", "LSET K # @", "LREM K 3 x", "LREM K 0 x",
		"LINSERT K AFTER x @", "LRANGE K # #", "LTRIM K 2 -3", "LMOVE K L LEFT RIGHT", "LPOS K x RANK -2",
	},
	"x": {
		"XADD K 1-* a @ b @ c @ d @", "XADD K 1-* a @ b @ c @ d @", "XADD K MAXLEN 150 1-* other @", "XRANGE K 1-# + COUNT 9", "XREVRANGE K 1-# - COUNT 9",
		"XDEL K 1-#", "XTRIM K MAXLEN ~ 100", "XTRIM K MAXLEN 20 ACKED", "XGROUP CREATE K g 0", "XREADGROUP GROUP g c COUNT 9 STREAMS K >",
		"XACK K g 1-# 1-# 1-#", "XAUTOCLAIM K g d 0 1-# COUNT 5", "XINFO STREAM K",
	},
	"z": {"ZADD K # member-# # member-#", "ZINCRBY K 1 member-#", "ZRANGE K 0 -1 WITHSCORES", "ZUNIONSTORE K 2 K L", "ZPOPMIN K"},
}

var genericForms = []string{"COPY K L REPLACE", "RENAME K L", "EXPIRE K 1000000", "PERSIST K", "OBJECT ENCODING K", "COPY K L REPLACE; UNLINK K"}

var readWhole = map[string]string{
	"s": "GET K", "S": "GET K", "h": "HGETALL K", "H": "HGETALL K", "l": "LRANGE K 0 -1", "x": "XRANGE K - +", "z": "ZRANGE K 0 -1 WITHSCORES",
}

func fill(form, prefix string, r *rand.Rand) string {
	words := strings.Fields(form)
	for i, word := range words {
		if word == "K" || word == "L" {
			words[i] = fmt.Sprint(prefix, r.IntN(2))
		} else if strings.HasSuffix(word, "#") {
			words[i] = fmt.Sprint(word[:len(word)-1], r.IntN(400))
		} else if word == "%" {
			words[i] = fmt.Sprint(r.IntN(200_000))
		} else if word == "@" {
			words[i] = record(r.IntN(1e6))
		}
	}
	return strings.Join(words, " ")
}

// sameReplies lets a table list its fields in any order.
func sameReplies(command, a, b string) bool {
	if strings.HasPrefix(command, "HGETALL") {
		return slices.Equal(slices.Sorted(strings.FieldsSeq(a)), slices.Sorted(strings.FieldsSeq(b)))
	}
	return a == b
}

// Each type has a client, and they run at once beside the background work and compaction. The
// setting goes back and forth, so that values are also met partly compressed, and expanded for good.
func TestAgainstAServerThatDoesNotCompress(t *testing.T) {
	s, model := start(t, "--value-compression", "always"), start(t, "--value-compression", "no")
	s.each(records, "SET k# @; RPUSH list @; XADD stream 1-# a @; HSET hash f# @")
	s.restUntil("dictionaries", func() bool { return s.stats().Dictionaries >= 4 })
	model.seconds.Store(s.seconds.Load())
	var clients sync.WaitGroup
	for kind, own := range forms {
		tested, reference := enginetest.NewClient(t, s.Engine), enginetest.NewClient(t, model.Engine)
		clients.Go(func() {
			r := rand.New(rand.NewPCG(uint64(kind[0]), 1))
			for step := 0; step < *modelSteps && !t.Failed(); step++ {
				form := own[r.IntN(len(own))]
				switch n := r.IntN(400); {
				case n < len(genericForms):
					form = genericForms[n]
				case n < 10:
					form = readWhole[kind]
				case n < 14:
					tested.Do("CONFIG SET value-compression " + []string{"always", "yes"}[n%2])
				case n == 14 && step%4 == 0:
					upkeep.Compact(t.Context(), s.Engine)
				}
				command := fill(form, kind, r)
				if got, want := tested.Do(command), reference.Do(command); !sameReplies(command, got, want) {
					t.Errorf("step %d, %.100s:\ngot  %.300q\nwant %.300q", step, command, got, want)
				}
			}
		})
	}
	clients.Wait()
	s.Do("FLUSHALL SYNC")
	if s.Engine.Keyspace.Reclaimer.Wait(); s.stats().Blocks != 0 || s.stats().StoredBytes != 0 || s.stats().ExpandedBytes != 0 {
		t.Errorf("after FLUSHALL: %+v", s.stats())
	}
}
