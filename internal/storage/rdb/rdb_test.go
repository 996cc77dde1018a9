package rdb_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/stream"
	"github.com/redstartdb/redstart/internal/types/stream/streamrdb"
)

func members(texts ...string) (list []element) {
	for _, text := range texts {
		list = append(list, element{Member: text})
	}
	return list
}

func text(s string) string { return string(rdb.AppendString(nil, s)) }

func zl(count byte, items string) string {
	size := len(items) + 10 + 1
	return text(string([]byte{byte(size), byte(size >> 8), 0, 0, 0, 0, 0, 0, count, 0}) + items + "\xff")
}

func lp(count int, items string) string {
	size := len(items) + 6 + 1
	return text(string([]byte{byte(size), byte(size >> 8), 0, 0, byte(count), byte(count >> 8)}) + items + "\xff")
}

const (
	id57   = "\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00\x07"
	time9  = "\x09\x00\x00\x00\x00\x00\x00\x00"
	oneRow = "\x01\x01\x00\x01\x01\x01\x81f\x02\x00\x01" + "\x02\x01\x00\x01\x00\x01\x81v\x02\x04\x01"
)

var long = strings.Repeat("x", 16378)

// fixtures are values in the forms that today's servers no longer write.
var fixtures = []struct {
	name, value string
	want        []element
	state       *streamrdb.State
}{
	{name: "overlapping LZF", value: "\x00\xc3\x08\x10\x01ab\xe0\x02\x01\x20\x00", want: members("ababababababaaaa")},
	{name: "text scores", value: "\x03\x03\x01a\x031.5\x01b\xfe\xc0\x07\xff",
		want: []element{{Member: "7", Score: math.Inf(-1)}, {Member: "a", Score: 1.5}, {Member: "b", Score: math.Inf(1)}}},
	{name: "zipmap", value: "\x09" + text("\x02\x01a\x02\x03bc???\x00\xfe\x2c\x01\x00\x00\x00"+long[:300]+"\xff"),
		want: []element{{Data: long[:300]}, {Member: "a", Data: "bc"}}},
	{name: "ziplist of integers", value: "\x0a" + zl(7, "\x00\xf1\x02\xfd\x02\xfe\x80\x03\xc0\x00\x80\x04\xf0\xff\xff\xff"+
		"\x05\xd0\x00\x00\x00\x40\x06\xe0\x00\x00\x00\x00\x00\x00\x00\x80"),
		want: members("0", "12", "-128", "-32768", "-1", "1073741824", "-9223372036854775808")},
	{name: "ziplist of strings", value: "\x0a" + zl(3, "\x00\x41\x2c"+long[:300]+"\xfe\x2f\x01\x00\x00\x00\x06\x80\x00\x00\x00\x02hi"),
		want: members(long[:300], "", "hi")},
	{name: "ziplist sorted set", value: "\x0c" + zl(4, "\x00\x01a\x03\xf3\x02\x01b\x03\x03inf"),
		want: []element{{Member: "a", Score: 2}, {Member: "b", Score: math.Inf(1)}}},
	{name: "ziplist hash", value: "\x0d" + zl(2, "\x00\xf2\x02\xf3"), want: []element{{Member: "1", Data: "2"}}},
	{name: "quicklist", value: "\x0e\x03" + zl(1, "\x00\x01a") + zl(0, "") + zl(1, "\x00\x01b"), want: members("a", "b")},
	{name: "uncounted listpack", value: "\x14" + lp(0xffff, "\x81a\x02\xdf\xff\x02"), want: members("-1", "a")},
	{name: "padded listpack size", value: "\x14" + lp(2, "\xf0\xfa\x3f\x00\x00"+long+"\x00\xff\xff\x05\x01"), want: members("5", long)},
	{name: "pre-release TTL table", value: "\x16\x02\x09\x01a\x01b\x00\x01c\x01d",
		want: []element{{Member: "a", Data: "b", ExpireAt: 9}, {Member: "c", Data: "d"}}},
	{name: "pre-release TTL listpack", value: "\x17" + lp(3, "\x81a\x02\x81b\x02\x09\x01"), want: []element{{Member: "a", Data: "b", ExpireAt: 9}}},
	{name: "stream of Redis 5", value: "\x0f\x01" + text(id57) + lp(10, oneRow) + "\x01\x05\x07" +
		"\x01\x01g\x05\x07\x01" + id57 + time9 + "\x02\x01\x01c" + time9 + "\x01" + id57,
		want: []element{{ID: stream.ID{Ms: 5, Seq: 7}, Fields: []string{"f", "v"}}},
		state: &streamrdb.State{Length: 1, LastID: stream.ID{Ms: 5, Seq: 7}, FirstID: stream.ID{Ms: 5, Seq: 7}, EntriesAdded: 1, Uncounted: true, Groups: []streamrdb.Group{{
			Name: "g", LastID: stream.ID{Ms: 5, Seq: 7}, EntriesRead: -1,
			Pending: []streamrdb.Pending{{ID: stream.ID{Ms: 5, Seq: 7}, DeliveredAt: 9, Deliveries: 2}}, Consumers: []streamrdb.Consumer{{Name: "c", SeenAt: 9, ActiveAt: 9}},
		}}}},
	{name: "stream of Redis 7.0", value: "\x13\x00\x00\x05\x07\x00\x00\x05\x06\x03\x01\x01g\x01\x02\x03\x00\x01\x01c" + time9 + "\x00",
		state: &streamrdb.State{LastID: stream.ID{Ms: 5, Seq: 7}, MaxDeletedID: stream.ID{Ms: 5, Seq: 6}, EntriesAdded: 3, Groups: []streamrdb.Group{{
			Name: "g", LastID: stream.ID{Ms: 1, Seq: 2}, EntriesRead: 3, Consumers: []streamrdb.Consumer{{Name: "c", SeenAt: 9, ActiveAt: 9}},
		}}}},
}

func payload(value string) []byte { return rdb.AppendDumpFooter([]byte(value), 0, rdb.MaxVersion) }

// fileOf returns a file that holds the value under the key "k".
func fileOf(value string) []byte { return wrap([]byte(value[:1]+"\x01k"+value[1:]), rdb.MaxVersion) }

func TestOldEncodings(t *testing.T) {
	for _, c := range fixtures {
		t.Run(c.name, func(t *testing.T) {
			dumped, err := readDump(payload(c.value))
			check(t, err)
			data := fileOf(c.value)
			deferred, err := readFile(buffered(data), math.MaxInt32)
			check(t, err)
			for _, k := range []key{dumped, deferred.Keys[0]} {
				if !reflect.DeepEqual(k.Elements, c.want) || !reflect.DeepEqual(k.State, c.state) {
					t.Errorf("got %v, %+v", k.Elements, k.State)
				}
			}
			for cut := range min(len(data), 500) {
				if _, err := readFile(buffered(data[:cut]), cut%2*1000); !errors.Is(err, io.ErrUnexpectedEOF) {
					t.Fatalf("cut at %d: %v", cut, err)
				}
			}
		})
	}
}

func TestRecords(t *testing.T) {
	const vectorset = "\x81\xbd\xe7\x2d\xa2\xbb\x1e\xb4\x00"
	in := buffered([]byte("REDIS0004\xfa\x01a\xc0\x40\xfe\x03\xfb\x02\x01\xf4\x01\x02\x03" +
		"\xf7" + vectorset + "\x02\x02\x05\x01s\x03abcd\x04abcdefgh\x00" +
		"\xfd\x02\x00\x00\x00\xf8\x05\x01\x01k\x02\x01x\x01y\xf9\x06\x00\x01j\x00\xffrest"))
	r, err := rdb.NewReader(in, 0)
	check(t, err)
	next := func() *rdb.Record {
		rec, err := r.Next()
		check(t, err)
		return rec
	}
	if rec := next(); rec.Kind != rdb.KindAux || string(rec.Key) != "a" || string(rec.Data) != "64" {
		t.Errorf("aux: %+v", rec)
	}
	if rec := next(); rec.Kind != rdb.KindResize || rec.DB != 3 || rec.Keys != 2 || rec.Expiring != 1 {
		t.Errorf("resize: %+v", rec)
	}
	if rec := next(); rec.Kind != rdb.KindModuleAux || string(rec.Key) != "vectorset" {
		t.Errorf("module data: %+v", rec)
	}
	if rec := next(); rec.Meta != (rdb.Meta{DB: 3, ExpireAt: 2000, IdleSeconds: 5, Frequency: -1}) || rec.Value.Type != value.List {
		t.Errorf("a list left unread: %+v", rec)
	}
	if rec := next(); rec.Meta != (rdb.Meta{DB: 3, IdleSeconds: -1, Frequency: 6}) || string(rec.Key) != "j" {
		t.Errorf("a key left unread: %+v", rec)
	}
	_, err = r.Next()
	if rest, _ := io.ReadAll(in); !errors.Is(err, io.EOF) || string(rest) != "rest" {
		t.Errorf("ended with %v before %q", err, rest)
	}
}

func TestRefusals(t *testing.T) {
	const huge = "\x80\xff\xff\xff\xff"
	entry := "\x0f\x01" + text(id57) + lp(10, oneRow)
	for _, c := range []struct {
		data []byte
		want error
		text string
	}{
		{[]byte("*1\r\n$4\r\nPING\r\n"), rdb.ErrCorrupt, "not an RDB file"},
		{[]byte("REDIS0016"), rdb.ErrUnsupported, "REDIS0016"},
		{[]byte("REDIS0015\x00\x01k\x01v\xf2"), rdb.ErrUnsupported, "template"},
		{[]byte("REDIS0015\x1f\x01k"), rdb.ErrUnsupported, "template"},
		{[]byte("REDIS0015\x21\x01k"), rdb.ErrUnsupported, "GCRA"},
		{[]byte("VALKEY081"), rdb.ErrUnsupported, "VALKEY081"},
		{[]byte("VALKEY080\x18\x01k"), rdb.ErrUnsupported, "unknown type 24"},
		{[]byte("REDIS0011\xff12345678"), rdb.ErrCorrupt, "checksum"},
		{fileOf("\x64"), rdb.ErrUnsupported, `key "k": at offset 12: unsupported RDB data: unknown type 100`},
		{fileOf("\x00" + huge), io.ErrUnexpectedEOF, `key "k"`},
		{fileOf("\x00\x81\xff\xff\xff\xff\xff\xff\xff\xff"), rdb.ErrCorrupt, "length"},
		{fileOf("\x00\xc3\x02" + huge + "\x00a"), rdb.ErrCorrupt, "LZF"},
		{fileOf("\x00\xc3\x02\x03\x20\x00"), rdb.ErrCorrupt, "LZF"},
		{fileOf("\x02" + huge + huge), io.ErrUnexpectedEOF, ""},
		{fileOf("\x03\x01\x01a\xfd"), rdb.ErrCorrupt, "not a number"},
		{fileOf("\x0b" + text("\x02\x00\x00\x00\xff\xff\xff\xff\x01\x00")), rdb.ErrCorrupt, "packed"},
		{fileOf("\x0b" + text("\x02\x00\x00\x00\x02\x00\x00\x00\x01\x00\x01\x00")), rdb.ErrCorrupt, "packed"},
		{fileOf("\x10" + lp(1, "\x01\x01")), rdb.ErrCorrupt, "incomplete"},
		{fileOf("\x14" + lp(1, "\x01\x01\x02\x01")), rdb.ErrCorrupt, "packed"},
		{fileOf("\x02\x02\x01a\x01a"), rdb.ErrCorrupt, "twice"},
		{fileOf(entry + "\x02\x05\x07\x00"), rdb.ErrCorrupt, "disagrees"},
		{fileOf("\x0f\x02" + entry[2:] + entry[2:] + "\x02\x05\x07\x00"), rdb.ErrCorrupt, "order"},
		{fileOf(entry + "\x01\x05\x07\x01\x01g\x05\x07\x01" + id57 + time9 + "\x02\x00"), rdb.ErrCorrupt, "no consumer"},
		{fileOf(entry + "\x01\x05\x07" + huge + "\x01g\x00\x00\x00\x00\x01g"), rdb.ErrCorrupt, "repeats a group"},
	} {
		for _, limit := range []int{0, 1000} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := readFile(buffered(c.data), limit)
			runtime.ReadMemStats(&after)
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.text) {
				t.Errorf("%q: got %v, want %v with %q", c.data, err, c.want, c.text)
			}
			if n := after.TotalAlloc - before.TotalAlloc; n > 1<<20 {
				t.Errorf("%q: allocated %d bytes", c.data, n)
			}
		}
	}
	damaged := payload("\x00\x01a")
	damaged[2]++
	for _, p := range [][]byte{nil, damaged, rdb.AppendDumpFooter([]byte("\x00\x00"), 0, rdb.MaxVersion+2)} {
		if _, err := new(rdb.Dump).Open(p); !errors.Is(err, rdb.ErrFooter) {
			t.Errorf("%q: %v", p, err)
		}
	}
}

func TestKnownSizeStopsALongLengthAtOnce(t *testing.T) {
	in := bytes.NewReader(append(fileOf("\x00\x80\x7f\xff\xff\xff"), make([]byte, 1<<20)...))
	r, err := rdb.NewReader(bufio.NewReader(in), in.Size())
	for err == nil {
		_, err = r.Next()
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) || in.Len() == 0 {
		t.Errorf("%v, with %d bytes unread", err, in.Len())
	}
}

var texts = rapid.OneOf(
	rapid.String(),
	rapid.Map(rapid.Int64(), func(n int64) string { return strconv.FormatInt(n, 10) }),
	rapid.Map(rapid.IntRange(0, 90000), func(n int) string { return strings.Repeat("ab", n) }),
)

func drawKey(t *rapid.T) key {
	k := key{Name: texts.Draw(t, "name"), Type: value.Type(rapid.IntRange(int(value.String), int(value.Stream)).Draw(t, "type"))}
	k.Meta = rdb.Meta{DB: rapid.IntRange(0, 99).Draw(t, "db"), ExpireAt: rapid.Int64Min(0).Draw(t, "expiry"),
		IdleSeconds: rapid.Int64Min(-1).Draw(t, "idle"), Frequency: rapid.IntRange(-1, 255).Draw(t, "frequency")}
	n, id := 1, stream.ID{}
	if k.Type != value.String {
		n = rapid.IntRange(0, 12).Draw(t, "n")
	}
	for range n {
		e := element{Member: texts.Draw(t, "member")}
		switch k.Type {
		case value.Hash:
			e.Data, e.ExpireAt = texts.Draw(t, "data"), rapid.Int64Range(0, 1<<48-1).Draw(t, "ttl")
		case value.ZSet:
			e.Score = rapid.Float64().Draw(t, "score")
		case value.Stream:
			id = stream.ID{Ms: id.Ms + rapid.Uint64Range(1, 1<<60).Draw(t, "ms"), Seq: rapid.Uint64().Draw(t, "seq")}
			e = element{ID: id, Fields: []string{"f", e.Member, "g", ""}[:2*rapid.IntRange(1, 2).Draw(t, "pairs")]}
		}
		k.Elements = append(k.Elements, e)
	}
	k.sortMembers()
	if k.Type == value.Stream {
		k.State = &streamrdb.State{Length: uint64(n), LastID: id}
	}
	return k
}

// The input fails past the expected rest, as a socket would block there.
func TestRoundTripTakesExactlyTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := file{Keys: rapid.SliceOfN(rapid.Custom(drawKey), 1, 8).Draw(t, "keys"), Functions: []string{"code"}}
		rest, blocked := texts.Draw(t, "rest"), errors.New("would block")
		in := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(append(want.encode(), rest...)), iotest.ErrReader(blocked)),
			rapid.IntRange(16, 1<<20).Draw(t, "buffer"))
		got, err := readFile(in, rapid.IntRange(0, 1<<20).Draw(t, "limit"))
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("read something else, error %v", err)
		}
		if left, err := io.ReadAll(in); string(left) != rest || !errors.Is(err, blocked) {
			t.Fatalf("left %d bytes, want %d: %v", len(left), len(rest), err)
		}
	})
}

func manyKeys(n int) []byte {
	var body []byte
	for i := range n {
		body = rdb.AppendString(rdb.AppendKey(body, encString, fmt.Appendf(nil, "key:%012d", i), 0), long[:32])
	}
	return wrap(body, rdb.BaseVersion)
}

func oneSortedSet(n int) []byte {
	body := rdb.AppendLength(rdb.AppendKey(nil, encSortedSet, []byte("z"), 0), n)
	for i := range n {
		body = rdb.AppendFloat64(rdb.AppendString(body, fmt.Appendf(nil, "member:%d", i)), float64(i))
	}
	return wrap(body, rdb.BaseVersion)
}

func oneList(n int) []byte {
	body := rdb.AppendLength(rdb.AppendKey(nil, encList, []byte("l"), 0), n)
	for i := range n {
		body = rdb.AppendString(body, fmt.Appendf(nil, "a longer element:%d", i))
	}
	return wrap(body, rdb.BaseVersion)
}

// scan reads a file as a loader would, and returns the number of elements.
func scan(t testing.TB, data []byte, limit int) (elements int) {
	r, err := rdb.NewReader(bufio.NewReaderSize(bytes.NewReader(data), 64<<10), 0)
	check(t, err)
	read := func(rec *rdb.Record) {
		cell := scratch().Cell()
		check(t, rec.Value.Load(cell, 0, 0))
		if o := cell.Object(); o != nil {
			elements += o.Len()
		} else {
			elements++
		}
	}
	var batch rdb.Batch
	var decoder rdb.BatchReader
	var tags []uint64
	for err == nil {
		var rec *rdb.Record
		if rec, err = r.Next(); err == nil && (limit == 0 || !r.Defer(&batch, 0, int32(limit))) {
			read(rec)
		}
		if err != nil || batch.Len() == 500 {
			tags = decoder.Begin(&batch, tags[:0])
			for rec := decoder.Next(); rec != nil; rec = decoder.Next() {
				read(rec)
			}
			batch.Reset()
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return elements
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	if mem.Checked {
		t.Skip("the race detector makes sync.Pool drop items")
	}
	const n = 300_000
	scored := "\x11\x01k" + lp(2, "\xdf\xff\x02\x831.5\x04")
	for _, data := range [][]byte{manyKeys(n), oneList(n), wrap(bytes.Repeat([]byte(scored), n), rdb.BaseVersion)} {
		for _, limit := range []int{0, 64 << 10} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			elements := scan(t, data, limit)
			runtime.ReadMemStats(&after)
			count, size := after.Mallocs-before.Mallocs, after.TotalAlloc-before.TotalAlloc
			if elements != n || count > 1000 || size > 3<<20 {
				t.Errorf("%d elements took %d allocations, %d bytes", elements, count, size)
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const n = 1_000_000
	for name, data := range map[string][]byte{"keys": manyKeys(n), "members": oneSortedSet(n)} {
		for _, limit := range []int{0, 64 << 10} {
			b.Run(fmt.Sprintf("%s/defer=%d", name, limit), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					scan(b, data, limit)
				}
			})
		}
	}
}
