package rdb_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/internal/types/stream"
	"github.com/redstartdb/redstart/internal/types/stream/streamrdb"
)

const (
	future  = 4_000_000_000_000
	library = "#!lua name=lib\nredis.register_function('one', function() return 1 end)"
)

type peer struct {
	*redis.Client
	t   *testing.T
	dir string
}

func start(t *testing.T, kind testpeer.Kind, flags ...string) peer {
	p := kind.Start(t, append([]string{"--enable-debug-command", "yes", "--sanitize-dump-payload", "yes"}, flags...)...)
	c := redis.NewClient(&redis.Options{Addr: p.Addr, Protocol: 2})
	t.Cleanup(func() { _ = c.Close() })
	return peer{c, t, p.Dir}
}

// do runs a command given as words, then as further arguments.
func (p peer) do(words string, more ...any) any {
	p.t.Helper()
	var args []any
	for word := range strings.FieldsSeq(words) {
		args = append(args, word)
	}
	reply, err := p.Do(p.t.Context(), append(args, more...)...).Result()
	if err != nil {
		p.t.Fatalf("%s: %v", words, err)
	}
	return reply
}

func (p peer) save() []byte {
	p.do("SAVE")
	data, err := os.ReadFile(filepath.Join(p.dir, "dump.rdb"))
	check(p.t, err)
	return data
}

// fillBasics makes every encoding of the types that version 11 holds.
func fillBasics(p peer) {
	values := []any{"", "007", "text", long[:63], long[:64], long[:4095], long[:4096], long[:16377], long, long + "x"}
	for bits := range 64 {
		values = append(values, int64(1)<<bits-1, -1<<bits)
	}
	p.do("DEBUG QUICKLIST-PACKED-THRESHOLD 16379")
	for i, v := range values {
		p.do("SET", fmt.Sprint("string", i), v, "PXAT", future+i)
		p.do("RPUSH list", v)
		p.do("SADD set", v)
		p.do("HSET hash", v, i)
		p.do("ZADD zset", float64(i)/4, v)
		p.do("XADD stream", fmt.Sprint(i/3+1, "-", 5-i/3%2*4+i%3), "f", v, fmt.Sprint("g", i/7%2), i)
	}
	for _, command := range []string{
		"RPUSH small-list a 1 -5000", "SADD small-set a 1", "HSET small-hash a 1 2 b", "ZADD small-zset -inf a 1.5 2 3 c inf d",
		"SADD set16 1 -2", "SADD set32 1 -70000", "SADD set64 1 -5000000000",
		"XDEL stream 1-5 20-6 46-3", "XGROUP CREATE stream g 0", "XGROUP CREATE stream idle $", "XGROUP CREATECONSUMER stream g never",
		"XREADGROUP GROUP g bob COUNT 3 STREAMS stream >", "XREADGROUP GROUP g amy COUNT 3 STREAMS stream >",
		"XCLAIM stream g amy 0 1-7", "XGROUP CREATE empty g $ MKSTREAM",
		"XADD far 1-1 a b", "XADD far 18446744073709551615-18446744073709551615 a b",
	} {
		p.do(command)
	}
	p.do("FUNCTION LOAD", library)
}

func fillFieldTTLs(p peer) {
	p.do("HSET ttl-small a 1 b 2 c 3")
	p.do("HSET ttl-large a 1 b 2 c", long)
	for _, name := range []string{"ttl-small", "ttl-large"} {
		p.do("HPEXPIREAT", name, future+5, "FIELDS", 1, "a")
		p.do("HPEXPIREAT", name, future, "FIELDS", 1, "c")
	}
}

func fillIDMP(p peer) {
	for _, command := range []string{
		"XADD idmp * a b", "XCFGSET idmp IDMP-DURATION 5000 IDMP-MAXSIZE 7", "XADD idmp IDMP p z * a b",
		"XADD idmp IDMP p 1 * a b", "XADD idmp IDMP p 1 * a b", "XADD idmp IDMPAUTO q * a b",
		"XGROUP CREATE idmp g 0", "XREADGROUP GROUP g bob COUNT 2 STREAMS idmp >",
	} {
		p.do(command)
	}
}

func fillNacks(p peer) {
	p.do("XNACK stream g FAIL IDS 1 2-2")
	p.do("XNACK stream g FATAL IDS 1 1-6")
}

// describe returns the peer's own account of a key's elements, in the form of key.describe.
func (p peer) describe(k key) (lines []string) {
	ctx := p.t.Context()
	add := func(e element) { lines = append(lines, fmt.Sprint(e)) }
	switch k.Type {
	case value.String:
		add(element{Member: p.Get(ctx, k.Name).Val()})
	case value.List, value.Set:
		for _, m := range p.do("SORT", k.Name, "BY", "nosort").([]any) {
			add(element{Member: m.(string)})
		}
	case value.ZSet:
		for _, z := range p.ZRangeWithScores(ctx, k.Name, 0, -1).Val() {
			add(element{Member: z.Member.(string), Score: z.Score})
		}
	case value.Hash:
		for f, v := range p.HGetAll(ctx, k.Name).Val() {
			add(element{Member: f, Data: v, ExpireAt: max(0, p.HPExpireTime(ctx, k.Name, f).Val()[0])})
		}
	case value.Stream:
		for _, entry := range p.do("XRANGE", k.Name, "-", "+").([]any) {
			var e element
			_, err := fmt.Sscanf(entry.([]any)[0].(string), "%d-%d", &e.ID.Ms, &e.ID.Seq)
			check(p.t, err)
			for _, f := range entry.([]any)[1].([]any) {
				e.Fields = append(e.Fields, f.(string))
			}
			add(e)
		}
	}
	return canonical(k.Type, lines)
}

func (k *key) describe() (lines []string) {
	for _, e := range k.Elements {
		lines = append(lines, fmt.Sprint(e))
	}
	return canonical(k.Type, lines)
}

func canonical(typ value.Type, lines []string) []string {
	if typ != value.List && typ != value.Stream {
		slices.Sort(lines)
	}
	return lines
}

// streamInfo is XINFO's full account, less the shape of the peer's index.
func (p peer) streamInfo(name string) map[any]any {
	info := map[any]any{}
	for pair := range slices.Chunk(p.do("XINFO STREAM", name, "FULL", "COUNT", 0).([]any), 2) {
		if !strings.HasPrefix(pair[0].(string), "radix") {
			info[pair[0]] = pair[1]
		}
	}
	return info
}

// holds checks that the peer has exactly these keys.
func (p peer) holds(keys []key) {
	p.t.Helper()
	if n := p.do("DBSIZE"); n != int64(len(keys)) {
		p.t.Errorf("peer has %d keys, not %d", n, len(keys))
	}
	for _, k := range keys {
		if !slices.Equal(p.describe(k), k.describe()) || p.do("PEXPIRETIME", k.Name) != cmp.Or(k.ExpireAt, -1) {
			p.t.Errorf("%s differs", k.Name)
		}
	}
}

func TestTripBetweenPeers(t *testing.T) {
	r, v := testpeer.Redis, testpeer.Valkey
	for _, c := range []struct {
		from, to testpeer.Kind
		header   string
		fill     []func(peer)
	}{
		{r, v, "REDIS0011", nil},
		{v, v, "REDIS0011", nil},
		{v, r, "REDIS0012", []func(peer){fillFieldTTLs}},
		{r, r, "REDIS0013", []func(peer){fillFieldTTLs, fillIDMP}},
		{r, r, "REDIS0014", []func(peer){fillIDMP, fillNacks}},
	} {
		t.Run(fmt.Sprint(c.from, " to ", c.to, " as ", c.header), func(t *testing.T) {
			from := start(t, c.from)
			for _, fill := range append([]func(peer){fillBasics}, c.fill...) {
				fill(from)
			}
			saved := from.save()
			f, err := readFile(buffered(saved), 0)
			check(t, err)
			from.holds(f.Keys)
			if split, err := readFile(buffered(saved), math.MaxInt32); err != nil || !reflect.DeepEqual(split, f) {
				t.Errorf("split file differs: %v", err)
			}

			dir, data := t.TempDir(), f.encode()
			if header := string(data[:rdb.HeaderSize]); header != c.header {
				t.Errorf("wrote %s", header)
			}
			path := filepath.Join(dir, "dump.rdb")
			check(t, os.WriteFile(path, data, 0o600))
			if out, err := exec.Command(c.to.Program(t, "check-rdb"), path).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			to := start(t, c.to, "--dir", dir)
			checkCopy(from, to, f.Keys, c.from == c.to)

			copyByDump(from, to, f.Keys)
			checkCopy(from, to, f.Keys, c.from == c.to)
		})
	}
}

func copyByDump(from, to peer, keys []key) {
	to.do("FLUSHALL")
	for _, k := range keys {
		dumped, err := readDump([]byte(from.do("DUMP", k.Name).(string)))
		check(from.t, err)
		to.do("RESTORE", k.Name, k.ExpireAt, dumped.dump(), "ABSTTL")
	}
	libraries, err := rdb.ReadFunctionDump([]byte(from.do("FUNCTION DUMP").(string)))
	check(from.t, err)
	to.do("FUNCTION RESTORE", rdb.AppendDumpFooter(rdb.AppendFunction(nil, libraries[0]), 0, rdb.BaseVersion), "FLUSH")
}

func checkCopy(from, to peer, keys []key, sameKind bool) {
	to.holds(keys)
	to.do("FCALL one 0")
	for _, k := range keys {
		if k.Type != value.Stream {
			continue
		}
		if sameKind && !reflect.DeepEqual(from.streamInfo(k.Name), to.streamInfo(k.Name)) {
			to.t.Errorf("XINFO of %s differs", k.Name)
		}
		back, err := readDump([]byte(to.do("DUMP", k.Name).(string)))
		check(to.t, err)
		if got, want := streamrdb.Append(nil, new(key).entries, back.State), streamrdb.Append(nil, new(key).entries, k.State); !slices.Equal(got, want) {
			to.t.Errorf("state of %s is %+v, want %+v", k.Name, back.State, k.State)
		}
	}
}

func TestStreamStateMeansWhatRedisSays(t *testing.T) {
	p := start(t, testpeer.Redis)
	fillBasics(p)
	fillIDMP(p)
	fillNacks(p)
	k, err := readDump([]byte(p.do("DUMP stream").(string)))
	check(t, err)
	g := k.State.Groups[0]
	if !slices.Equal(g.Nacked, []stream.ID{{Ms: 2, Seq: 2}, {Ms: 1, Seq: 6}}) || g.Pending[0].Deliveries != math.MaxInt64 ||
		g.Pending[0].Consumer != streamrdb.NoConsumer || g.Consumers[g.Pending[1].Consumer].Name != "amy" || g.Consumers[2].ActiveAt != -1 {
		t.Errorf("group is %+v", g)
	}
	k, err = readDump([]byte(p.do("DUMP idmp").(string)))
	check(t, err)
	m := k.State.IDMP
	if m.DurationSeconds != 5000 || m.MaxSize != 7 || m.Added != 3 || m.Duplicates != 1 ||
		!slices.Equal(m.Producers[0].Entries, []streamrdb.Produced{{IID: "z", ID: k.Elements[1].ID}, {IID: "1", ID: k.Elements[2].ID}}) {
		t.Errorf("IDMP is %+v", m)
	}
}

func TestUnsupportedTypesAreNamed(t *testing.T) {
	p := start(t, testpeer.Redis)
	p.do("VADD odd VALUES 2 1 2 a")
	renamed := strings.Replace(string(p.save()), "\x81\xbd\xe7\x2d", "\x81\xc1\xe7\x2d", 1)
	_, err := readFile(buffered([]byte(renamed)), 0)
	if !errors.Is(err, rdb.ErrUnsupported) || !strings.Contains(err.Error(), `key "odd"`) || !strings.Contains(err.Error(), "wectorset") {
		t.Error(err)
	}
}

// Redis writes the earliest expiry as the base; ours is not one, and must not upset its schedule.
func TestRedisSchedulesWrittenFieldExpiries(t *testing.T) {
	p := start(t, testpeer.Redis)
	k := key{Type: value.Hash, Elements: []element{{Member: "a", ExpireAt: future}, {Member: "b"}}}
	p.do("RESTORE h 0", k.dump())
	if info := p.do("INFO keyspace").(string); !strings.Contains(info, "subexpiry=1") {
		t.Error(info)
	}
}
