package sketchcmd_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/redstarttest"
	"github.com/redstartdb/redstart/test/grouptest"
)

type conn struct {
	t testing.TB
	*client.Conn
}

func dial(t testing.TB, addr string) conn {
	return conn{t, clienttest.Dial(t, addr)}
}

func start(t testing.TB) conn { return dial(t, redstarttest.Run(t).Addr()) }

// try splits the command into words, and adds the last arguments as they are.
func (c conn) try(command string, last ...string) client.Value {
	c.t.Helper()
	reply, err := c.Do(append(strings.Fields(command), last...)...)
	if err != nil && reply.Err() == nil {
		c.t.Fatalf("%s: %v", command, err)
	}
	return reply
}

func (c conn) do(command string, last ...string) client.Value {
	c.t.Helper()
	reply := c.try(command, last...)
	if reply.Err() != nil {
		c.t.Fatalf("%s: %v", command, reply.Err())
	}
	return reply
}

func show(v client.Value) string {
	if v.Kind == client.Integer {
		return strconv.FormatInt(v.Int, 10)
	}
	words := []string{v.Text}
	for _, item := range v.Elems {
		words = append(words, show(item))
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

// expect takes commands, each followed by how its reply starts.
func (c conn) expect(dialogue ...string) {
	c.t.Helper()
	for pair := range slices.Chunk(dialogue, 2) {
		if got := show(c.try(pair[0])); !strings.HasPrefix(got, pair[1]) {
			c.t.Errorf("%s: got %q, want %q", pair[0], got, pair[1])
		}
	}
}

func items(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, "item"+strconv.Itoa(i))
	}
	return all
}

func countOnes(reply client.Value) (n int) {
	for _, item := range reply.Elems {
		n += int(item.Int)
	}
	return n
}

// copyInChunks moves the key k, with the commands that start with a prefix.
func copyInChunks(from, to conn, prefix, destination string) {
	for position := "0"; ; {
		reply := from.do(prefix+".SCANDUMP k", position)
		if position = show(reply.At(0)); position == "0" {
			return
		}
		to.do(prefix+".LOADCHUNK", destination, position, reply.At(1).Text)
	}
}

func TestFiltersKeepTheirPromises(t *testing.T) {
	for _, test := range []struct {
		prefix, create string
		mostFalse      int
	}{
		{"BF", "BF.RESERVE k 0.01 300", 130},
		{"BF", "BF.RESERVE k 0.001 10000 NONSCALING", 20},
		{"BF", "BF.RESERVE k 0.001 10000000", 0}, // more than a chunk
		{"CF", "CF.RESERVE k 1024 EXPANSION 4", 400},
	} {
		c := start(t)
		c.do(test.create)
		c.do(test.prefix+".INSERT k ITEMS", items(0, 10_000)...)
		copyInChunks(c, c, test.prefix, "copy")
		if c.do("DUMP k").Text != c.do("DUMP copy").Text {
			t.Errorf("%s: the copy differs", test.create)
		}
		found, falsely := countOnes(c.do(test.prefix+".MEXISTS copy", items(0, 10_000)...)), countOnes(c.do(test.prefix+".MEXISTS k", items(10_000, 20_000)...))
		if found != 10_000 || falsely > test.mostFalse {
			t.Errorf("%s: of 10000 each, %d are found and %d falsely", test.create, found, falsely)
		}
	}
}

func TestManyTablesAreCompactedAsTheModuleDoes(t *testing.T) {
	run := func(c conn) (dump string) {
		c.do("CF.RESERVE k 32 EXPANSION 1")
		c.do("CF.INSERT k ITEMS", items(0, 900)...)
		before := len(c.do("DUMP k").Text)
		for i, item := range items(0, 900) {
			if i%3 != 0 {
				c.do("CF.DEL k", item)
			}
		}
		c.do("CF.COMPACT k")
		for position := "0"; ; {
			reply := c.do("CF.SCANDUMP k", position)
			if position = show(reply.At(0)); position == "0" {
				break
			}
			dump += reply.At(1).Text
		}
		if found := countOnes(c.do("CF.MEXISTS k", items(0, 900)...)); found < 300 || len(dump) > before/2 {
			t.Errorf("%d items are found in %d bytes, of %d", found, len(dump), before)
		}
		return dump
	}
	if run(start(t)) != run(dial(t, testpeer.StartModules(t).Addr)) {
		t.Error("the filters differ")
	}
}

func TestTopKFindsTheHeavyItems(t *testing.T) {
	c, random := start(t), rand.New(rand.NewPCG(1, 2))
	c.do("TOPK.RESERVE k 5 100 4 0.9")
	zipf := rand.NewZipf(random, 1.3, 1, 100_000)
	for range 20 {
		batch := make([]string, 2000)
		for i := range batch {
			batch[i] = strconv.FormatUint(zipf.Uint64(), 10)
		}
		c.do("TOPK.ADD k", batch...)
	}
	c.expect("TOPK.LIST k", "0 1 2 3 4", "TOPK.INCRBY k late 100000", "4", "TOPK.LIST k", "late 0")
}

func TestReplicasWithOtherSettingsAndReadsStayTheSame(t *testing.T) {
	server, random := redstarttest.Run(t), rand.New(rand.NewPCG(1, 2))
	master, replica := dial(t, server.Addr()), start(t)
	master.do("CONFIG SET repl-diskless-sync-delay 0 bf-error-rate 0.002 bf-initial-size 7 bf-expansion-factor 3 cf-initial-size 8 cf-bucket-size 1 cf-max-iterations 3")
	replica.do("CONFIG SET cf-max-expansions 1 cf-bucket-size 100 bf-expansion-factor 0")
	replica.do("REPLICAOF " + strings.Replace(server.Addr(), ":", " ", 1))
	catchUp := func(mark string) {
		master.do("SET mark", mark)
		grouptest.Eventually(t, "the replica to catch up", func() bool { return replica.try("GET mark").Text == mark })
	}
	catchUp("start")
	master.expect("BF.RESERVE reserved 0.1 5", "OK", "TOPK.RESERVE top 3 4 2 0.9", "OK", "TDIGEST.CREATE digest COMPRESSION 10", "OK",
		"BF.ADD bloom a", "1", "BF.INFO bloom", "Capacity 7", "CF.ADD cuckoo a", "1", "CF.DEBUG cuckoo", "bktsize:1 buckets:8")
	for i := range 30 {
		for _, add := range []string{"BF.MADD bloom", "BF.MADD reserved", "CF.INSERT cuckoo CAPACITY 8 ITEMS", "TOPK.ADD top", "TDIGEST.ADD digest"} {
			master.do(add, fmt.Sprint(random.IntN(999)), fmt.Sprint(random.IntN(999)), fmt.Sprint(random.IntN(999)))
		}
		catchUp(strconv.Itoa(i))
		[]conn{master, replica}[random.IntN(2)].do("TDIGEST.QUANTILE digest 0.5")
	}
	master.do("TDIGEST.ADD digest 1")
	catchUp("end")
	for _, key := range strings.Fields("bloom reserved cuckoo top digest") {
		if master.do("DUMP", key).Text != replica.do("DUMP", key).Text {
			t.Errorf("%s differs", key)
		}
	}
}

func TestADigestIsSavedAsItIs(t *testing.T) {
	c := start(t)
	c.do("TDIGEST.CREATE k COMPRESSION 5")
	for i := range 100 {
		c.do("RESTORE copy 0", c.do("DUMP k").Text, "REPLACE")
		for _, command := range []string{"TDIGEST.INFO %s", "TDIGEST.ADD %s " + strconv.Itoa(i*i%17), "TDIGEST.INFO %s", "DUMP %s"} {
			if want, got := show(c.do(fmt.Sprintf(command, "k"))), show(c.do(fmt.Sprintf(command, "copy"))); got != want {
				t.Fatalf("after %d values, %s: got %q, want %q", i, command, got, want)
			}
		}
	}
}

func TestHugeReservationsAreRefused(t *testing.T) {
	c := start(t)
	c.do("CONFIG SET maxmemory 20mb")
	c.expect(
		"BF.RESERVE k 1e-300 1000000000", "ERR could not create filter", "BF.RESERVE k 0.01 1000000000", "OOM",
		"BF.RESERVE k 5e-324 1", "ERR could not create filter", "CF.RESERVE k 1000000000", "OOM",
		"CMS.INITBYDIM k 1000000000000 100", "CMS: Insufficient memory", "CMS.INITBYDIM k 100000000 1", "OOM",
		"TOPK.RESERVE k 1 4294967295 4294967295 1", "ERR Insufficient memory", "TOPK.RESERVE k 4294967295", "OOM",
		"TDIGEST.CREATE k COMPRESSION 9223372036854775807", "ERR T-Digest: allocation failed", "EXISTS k", "0",
		"BF.RESERVE b 1e-100 100 EXPANSION 32768", "OK", "BF.MADD b "+strings.Join(items(0, 101), " "), "OOM", "BF.CARD b", "0",
		"CF.RESERVE c 4096 EXPANSION 32768", "OK", "CF.INSERT c ITEMS a a a a a b", "1 1 1 1 -1 -1", "CF.ADD c a", "OOM", "CF.COUNT c a", "4")
}

func TestInsertGivesUpAfterManyFruitlessMoves(t *testing.T) {
	c := start(t)
	c.do("CF.RESERVE k 1000 MAXITERATIONS 65535 EXPANSION 0")
	c.expect("CF.INSERT k ITEMS a a a a a b", "1 1 1 1 -1 1")
	c.expect("CF.INSERT k ITEMS "+strings.Repeat("a ", 10_000)+"c", strings.Repeat("-1 ", 10_000)+"-1", "CF.EXISTS k c", "0", "CF.ADD k c", "1")
}

func TestWhatRedisGetsWrong(t *testing.T) {
	c := start(t)
	c.expect("TDIGEST.CREATE d", "OK", "TDIGEST.ADD d 5", "OK", "TDIGEST.QUANTILE d 0.5", "5", "TDIGEST.RANK d 5", "0", "TDIGEST.CDF d 5", "0.5",
		"TOPK.RESERVE k 1 8 1 1", "OK", "TOPK.INCRBY k a 0 b x c 1", "TopK: increment must", "TOPK.QUERY k a c", "1 0",
		"BF.RESERVE expansion 0.1 10", "OK")
	for i, item := range []string{"", "nul\x00inside"} {
		c.do("TOPK.INCRBY k", item, strconv.Itoa(100*(i+1)))
		c.do("RESTORE k 0", c.do("DUMP k").Text, "REPLACE")
		if got := c.do("TOPK.LIST k").Strings(); !slices.Equal(got, []string{item}) {
			t.Errorf("%q comes back as %q", item, got)
		}
	}
}

// Filters of early versions have 32-bit hashes, and sizes that are powers of two. Only a header can make one now.
func TestChunksAndOldFiltersAgainstTheModule(t *testing.T) {
	redis, ours := dial(t, testpeer.StartModules(t).Addr), start(t)
	for _, options := range []uint32{0, 1, 4, 5} {
		le := binary.LittleEndian
		header := le.AppendUint32(le.AppendUint32(le.AppendUint32(make([]byte, 8), 1), options), 2)
		for _, n := range []uint64{16, 128, 0, math.Float64bits(0.01), math.Float64bits(9.585)} {
			header = le.AppendUint64(header, n)
		}
		header = append(le.AppendUint64(le.AppendUint32(header, 7), 13), 7*byte(1-options&1))
		var replies []string
		for _, c := range []conn{redis, ours} {
			c.do("FLUSHALL")
			c.do("BF.LOADCHUNK k 1", string(header))
			replies = append(replies, show(c.do("BF.MADD k", items(0, 500)...))+show(c.do("BF.DEBUG k"))+show(c.do("BF.MEXISTS k", items(0, 5000)...)))
		}
		if replies[0] != replies[1] {
			t.Errorf("with the options %d the replies differ", options)
		}
	}
	for _, prefix := range []string{"BF", "CF"} {
		ours.do("FLUSHALL")
		redis.do("FLUSHALL")
		ours.do(prefix+".INSERT k ITEMS", items(0, 3000)...)
		copyInChunks(ours, redis, prefix, "k")
		copyInChunks(redis, ours, prefix, "back")
		if ours.do("DUMP k").Text != ours.do("DUMP back").Text {
			t.Errorf("a %s filter comes back changed", prefix)
		}
	}
}

// FuzzLoadChunk leaves the payloads of DUMP to FuzzRestore in test/conformance.
func FuzzLoadChunk(f *testing.F) {
	c := start(f)
	c.do("CONFIG SET maxmemory 20mb")
	for _, prefix := range []string{"BF", "CF"} {
		c.do(prefix+".INSERT k CAPACITY 8 ITEMS", items(0, 20)...)
		f.Add(prefix == "BF", []byte(c.do(prefix+".SCANDUMP k 0").At(1).Text), int64(5), []byte("bits"))
		c.do("DEL k")
	}
	f.Fuzz(func(t *testing.T, bloom bool, header []byte, position int64, chunk []byte) {
		c, prefix := conn{t, c.Conn}, map[bool]string{true: "BF", false: "CF"}[bloom]
		c.do("FLUSHALL")
		if c.try(prefix+".LOADCHUNK k 1", string(header)).Err() != nil {
			c.expect("EXISTS k", "0")
			return
		}
		c.try(prefix+".LOADCHUNK k", strconv.FormatInt(position, 10), string(chunk))
		if added := c.try(prefix + ".ADD k a"); added.Err() == nil {
			c.expect(prefix+".EXISTS k a", "1")
		}
		c.do("CONFIG SET maxmemory 0")
		c.do("RESTORE k 0", c.do("DUMP k").Text, "REPLACE")
		c.do("CONFIG SET maxmemory 20mb")
	})
}
