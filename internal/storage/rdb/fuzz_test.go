package rdb_test

import (
	"reflect"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/stream"
	"github.com/redstartdb/redstart/internal/types/stream/streamrdb"
)

func seeds() (values []string) {
	for _, c := range fixtures {
		if len(c.value) < 1000 {
			values = append(values, c.value)
		}
	}
	id := stream.ID{Ms: 5, Seq: 7}
	entries := key{Type: value.Stream, Elements: []element{{ID: id, Fields: []string{"f", "v"}}}, State: &streamrdb.State{
		Length: 1, LastID: id,
		Groups: []streamrdb.Group{{Pending: []streamrdb.Pending{{ID: id, Consumer: streamrdb.NoConsumer}}, Nacked: []stream.ID{id}}},
		IDMP:   streamrdb.IDMP{Producers: []streamrdb.Producer{{Name: "p", Entries: []streamrdb.Produced{{IID: "i", ID: id}}}}},
	}}
	hash := key{Type: value.Hash, Elements: []element{{Member: "f", ExpireAt: 9}}}
	for _, k := range []key{entries, hash} {
		values = append(values, string(k.appendValue([]byte{byte(k.encoding())})))
	}
	return append(values, "\x12\x02\x01\x01a\x02"+lp(1, "\x01\x01"), "\x0b"+text("\x02\x00\x00\x00\x01\x00\x00\x00\x01\x00"))
}

// Whatever is accepted can be written, and reads back the same.
func FuzzDump(f *testing.F) {
	for _, encoded := range seeds() {
		f.Add([]byte(encoded), uint16(rdb.MaxVersion))
		f.Add([]byte(encoded), uint16(rdb.ValkeyVersion))
	}
	f.Fuzz(func(t *testing.T, encoded []byte, version uint16) {
		k, err := readDump(rdb.AppendDumpFooter(encoded[:len(encoded):len(encoded)], 0, rdb.Version(version)))
		if err != nil || k.Type > value.Stream {
			return
		}
		again, err := readDump(k.dump())
		if err != nil || !reflect.DeepEqual(k.Elements, again.Elements) {
			t.Fatalf("%+v became %+v, %v", k, again, err)
		}
	})
}

// Splitting a file changes nothing of what is read from it.
func FuzzFile(f *testing.F) {
	for _, encoded := range seeds() {
		data := fileOf(encoded)
		clear(data[len(data)-8:]) // no checksum, so that mutants can be valid
		f.Add(data, uint8(200))
	}
	f.Fuzz(func(t *testing.T, data []byte, limit uint8) {
		direct, err := readFile(buffered(data), 0)
		split, splitErr := readFile(buffered(data), int(limit))
		if (err == nil) != (splitErr == nil) || err == nil && !reflect.DeepEqual(direct, split) {
			t.Fatalf("direct: %+v, %v; split: %+v, %v", direct, err, split, splitErr)
		}
	})
}

func FuzzFunctionDump(f *testing.F) {
	f.Add(rdb.AppendFunction(rdb.AppendFunction(nil, "one"), "two"))
	f.Fuzz(func(t *testing.T, body []byte) {
		libraries, err := rdb.ReadFunctionDump(payload(string(body)))
		if err == nil && (len(libraries) == 0) != (len(body) == 0) {
			t.Fatalf("%d libraries from %q", len(libraries), body)
		}
	})
}
