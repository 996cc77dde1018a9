package searchcmd_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/base/table"
)

var manyExpansions = []string{"--search-max-prefix-expansions", "100000"}

func TestQueriesAgreeWithAScan(t *testing.T) {
	n, g, seen := start(t, t.TempDir(), "--enable-debug-command", "yes"), newGenerator(1, 30), 0
	n.do(createIndex)
	for round := range 400 {
		n.do("DEBUG SET-ACTIVE-EXPIRE " + strconv.Itoa(round/50%2))
		n.send(repeat(g.IntN(60), g.write)...)
		n.millis.Add(int64(g.IntN(20)))
		switch g.IntN(60) {
		case 0:
			n.do(g.oneOf("FLUSHALL/FLUSHDB"))
			n.do(createIndex)
		case 1, 2:
			n.do("SWAPDB 0 1")
		case 3:
			n.do("DEBUG RELOAD")
		case 4:
			n.do("SAVE")
		case 5, 6:
			n.restart()
		case 7:
			n.do("FT.DROPINDEX i " + g.oneOf("/DD"))
			n.do(createIndex)
		case 8, 9, 10:
			n.compareTags()
			n.millis.Add(-15)
		case 11, 12, 13, 14, 15:
			n.compareTags() // What this hides is then written to.
			continue
		}
		seen += n.compare(g, 2)
	}
	if seen < 4000 {
		t.Errorf("only %d records were compared", seen)
	}
}

// compareTags holds FT.TAGVALS to FT.FACETS, which compare holds to the model.
func (n *node) compareTags() {
	n.t.Helper()
	for _, field := range []string{"t", "u"} {
		var want []string
		for count := range slices.Chunk(n.do("FT.FACETS i * FIELDS 1 "+field+" LIMIT 10000").At(3).At(1).Elems, 2) {
			want = append(want, count[0].Text)
		}
		slices.Sort(want)
		if got := n.do("FT.TAGVALS i " + field).Strings(); !slices.Equal(got, want) {
			n.t.Fatalf("%s has the tags %q, want %q", field, got, want)
		}
	}
}

// Enough records for dense containers, and for a build in the background, while others write.
func TestQueriesAgreeWithAScanUnderConcurrency(t *testing.T) {
	const keys = 25_000
	n, g := start(t, t.TempDir(), manyExpansions...), newGenerator(2, keys)
	for range 20 {
		n.send(repeat(keys/4, g.fill)...)
	}
	var writers sync.WaitGroup
	for seed := range 3 {
		c, g := dial(t, n.server.Addr()), newGenerator(10+seed, keys)
		writers.Go(func() {
			for range 300 {
				batch := append(repeat(20, g.write), []string{"MULTI"}, g.write(), g.write(), []string{"EXEC"})
				if _, err := c.Pipeline(batch...); err != nil && t.Context().Err() != nil {
					return
				}
				n.millis.Add(1)
			}
		})
	}
	defer writers.Wait()
	n.do(createIndex)
	n.do("FT.SEARCH i *")
	if got := n.compare(g, 6); got < 33_000 {
		t.Errorf("only %d records", got)
	}
	writers.Wait()
	n.compare(g, 3)
	n.restart()
	n.compare(g, 3)
}

func TestQueriesSeeWholeTransactions(t *testing.T) {
	n := start(t, "")
	n.do("FT.CREATE i SCHEMA t TAG")
	n.do("HSET k0 t token")
	writer := dial(t, n.server.Addr())
	var writing sync.WaitGroup
	defer writing.Wait()
	writing.Go(func() {
		for i := range 2000 {
			if _, err := writer.Pipeline(split("MULTI"), split(fmt.Sprintf("DEL k%d", i)), split(fmt.Sprintf("HSET k%d t token", i+1)), split("EXEC")); err != nil {
				t.Error(err)
			}
		}
	})
	for range 2000 {
		n.replay("FT.SEARCH i @t:{token} LIMIT 0 0 => [1]")
	}
}

// twins returns two keys with the same ID: the top 31 bits of their hashes, and their shard.
func twins() (a, b string) {
	seen := map[uint64]int{}
	for i := 0; ; i++ {
		key := "a:" + strconv.Itoa(i)
		bits := table.Hash([]byte(key)) &^ (1<<33 - 1<<8)
		if other, found := seen[bits]; found {
			return "a:" + strconv.Itoa(other), key
		}
		seen[bits] = i
	}
}

func TestKeysWithOneIDStayApart(t *testing.T) {
	n, g := start(t, ""), newGenerator(3, 1)
	a, b := twins()
	n.do(createIndex)
	for range 500 {
		for _, command := range repeat(3, g.write) {
			for i, word := range command {
				if word == "a:0" || word == "b:0" {
					command[i] = g.oneOf(a + "/" + b)
				}
			}
			n.send(command)
		}
		n.millis.Add(5)
		n.compare(g, 1)
	}
}

func TestIndexesCountAsMemoryAndFollowEviction(t *testing.T) {
	n, g := start(t, "", manyExpansions...), newGenerator(4, 10_000)
	n.send(repeat(10_000, g.fill)...)
	plain := n.usedMemory()
	n.do(createIndex)
	n.compare(g, 1)
	eventually(t, "FT.INFO agrees with INFO", func() bool {
		megabytes, err := strconv.ParseFloat(n.do("FT.INFO i").Get("total_index_memory_sz_mb").Text, 64)
		must(t, err)
		return int(megabytes*(1<<20)) == n.usedMemory()-plain
	})
	n.do("FT.DROPINDEX i")
	eventually(t, "the index is freed", func() bool { return n.usedMemory() == plain })

	n.do(createIndex)
	before := n.compare(g, 1)
	n.do("CONFIG SET maxmemory-policy allkeys-random maxmemory " + strconv.Itoa(n.usedMemory()-100_000))
	n.send(repeat(1000, g.fill)...)
	n.do("CONFIG SET maxmemory 0")
	if after := n.compare(g, 3); after >= before {
		t.Errorf("%d records became %d", before, after)
	}
}

func TestMergesDoNotEmptyACache(t *testing.T) {
	n, g := start(t, "", "--maxmemory", "12mb", "--maxmemory-policy", "allkeys-random"), newGenerator(5, 1)
	n.do("FT.CREATE i SCHEMA t TEXT")
	most := 0
	for range 200 {
		n.send(repeat(200, func() []string {
			var text strings.Builder
			for range 30 {
				fmt.Fprintf(&text, "w%x ", g.IntN(1<<20))
			}
			return []string{"HSET", fmt.Sprint(g.Uint64()), "t", text.String()}
		})...)
		docs := int(n.do("FT.SEARCH i * LIMIT 0 0").Elems[0].Int)
		if most = max(most, docs); docs < most/2 {
			t.Fatalf("%d documents became %d", most, docs)
		}
	}
}

func TestUnusedTagsAreForgotten(t *testing.T) {
	n, g, serial := start(t, ""), newGenerator(5, 50), 0
	n.do(createIndex)
	empty := n.usedMemory()
	for range 2 {
		n.send(repeat(10_000, func() []string {
			serial++
			return []string{"HSET", g.key(), "t", fmt.Sprintf("x%d,red", serial)}
		})...)
		eventually(t, "the dictionary is swept", func() bool { return n.usedMemory() < empty+300_000 })
		n.compare(g, 5)
	}
}

func TestAUniqueFieldCostsTensOfBytes(t *testing.T) {
	const keys = 50_000
	n, g, serial := start(t, ""), newGenerator(7, keys), 0
	n.send(repeat(keys, func() []string {
		serial++
		return []string{"HSET", "a:" + strconv.Itoa(serial), "mail", fmt.Sprintf("%x@example.com", g.Uint32())}
	})...)
	plain := n.usedMemory()
	n.do("FT.CREATE i SCHEMA mail TAG")
	n.replay("FT.SEARCH i * LIMIT 0 0 => [50000]")
	eventually(t, "a document takes under 50 bytes", func() bool { return n.usedMemory()-plain < 50*keys })
}

func TestQueriesStopAtTheirTimeoutAndLetWritersIn(t *testing.T) {
	n, g := start(t, ""), newGenerator(8, 30_000)
	n.do(createTextIndex)
	n.send(repeat(g.keys, func() []string { return split(fmt.Sprintf("HSET %s body w%x", g.key(), g.Uint64())) })...)
	slow := "FT.SEARCH i " + strings.Repeat("*zz*|", 4000) + "none DIALECT 2 TIMEOUT "
	if got := n.send(split(slow + "1"))[0].Text; !strings.HasPrefix(got, "SEARCH_TIMEOUT") {
		t.Fatalf("a slow query gave %q", got)
	}

	// A script does not wait for queries, and may take their index away.
	searcher := dial(t, n.server.Addr())
	searcher.Send(split(slow + "0")...)
	must(t, searcher.Flush())
	n.do("HSET a:new body fresh")
	n.replay("FT.SEARCH i fresh NOCONTENT => [1 a:new]")
	n.do("EVAL `redis.call('FT.DROPINDEX', 'i')` 0")
	reply, err := searcher.Receive()
	if must(t, err); reply.Err() == nil {
		t.Errorf("a query on a dropped index gave %s", show(reply))
	}
}

func TestReplicasKeepTheirOwnIndexes(t *testing.T) {
	primary, replica, g := start(t, t.TempDir()), start(t, t.TempDir()), newGenerator(6, 30)
	replica.do("FT.CREATE old SCHEMA t TAG")
	primary.do(createIndex)
	primary.send(repeat(200, g.fill)...)
	replica.do("REPLICAOF " + strings.Replace(primary.server.Addr(), ":", " ", 1))
	eventually(t, "the full sync ends", func() bool { return show(replica.send(split("FT._LIST"))[0]) == "[i]" })
	for round := range 30 {
		if round == 15 {
			primary.do("FT.DROPINDEX i")
			primary.do(strings.Replace(createIndex, "SCHEMA", "SCHEMA extra TAG", 1))
		}
		primary.send(repeat(50, g.write)...)
		primary.do("SET round " + strconv.Itoa(round))
		eventually(t, "the replica catches up", func() bool { return replica.do("GET round").Text == strconv.Itoa(round) })
		// Its clock runs ahead, so it hides what the primary goes on changing.
		replica.millis.Store(primary.millis.Add(5) + 20)
		if replica.compare(g, 3) == 0 {
			t.Fatal("the replica has no records")
		}
	}
	replica.replay("FT.TAGVALS i extra => []")
	if got := replica.send(split("FT.DROPINDEX i"))[0].Text; !strings.HasPrefix(got, "READONLY") {
		t.Errorf("a replica answered %q", got)
	}
}
