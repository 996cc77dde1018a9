package rdb

import (
	"reflect"
	"testing"
)

func seeds() (values []string) {
	for _, c := range fixtures {
		if len(c.value) < 1000 {
			values = append(values, c.value)
		}
	}
	id := StreamID{5, 7}
	stream := key{Type: Stream, Elements: []element{{ID: id, Fields: []string{"f", "v"}}}, State: &StreamState{
		Length: 1, LastID: id,
		Groups: []Group{{Pending: []Pending{{ID: id, Consumer: NoConsumer}}, Nacked: []StreamID{id}}},
		IDMP:   IDMP{Producers: []Producer{{"p", []Produced{{"i", id}}}}},
	}}
	hash := key{Type: Hash, Elements: []element{{Member: "f", ExpireAt: 9}}}
	for _, k := range []key{stream, hash} {
		values = append(values, string(k.appendValue(AppendDumpHeader(nil, k.encoding()))))
	}
	return append(values, "\x12\x02\x01\x01a\x02"+lp(1, "\x01\x01"), "\x0b"+str("\x02\x00\x00\x00\x01\x00\x00\x00\x01\x00"))
}

// Whatever is accepted can be written, and reads back the same.
func FuzzDump(f *testing.F) {
	for _, value := range seeds() {
		f.Add([]byte(value), uint16(MaxVersion))
		f.Add([]byte(value), uint16(valkeyVersion))
	}
	f.Fuzz(func(t *testing.T, value []byte, version uint16) {
		k, err := readDump(AppendDumpFooter(value[:len(value):len(value)], 0, Version(version)))
		if err != nil {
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
	for _, value := range seeds() {
		data := fileOf(value)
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
	f.Add(AppendFunction(AppendFunction(nil, "one"), "two"))
	f.Fuzz(func(t *testing.T, body []byte) {
		libraries, err := ReadFunctionDump(payload(string(body)))
		if err == nil && (len(libraries) == 0) != (len(body) == 0) {
			t.Fatalf("%d libraries from %q", len(libraries), body)
		}
	})
}
