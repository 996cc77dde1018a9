package array_test

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/internal/types/array"
	_ "github.com/redstartdb/redstart/internal/types/array/arraycmd" // registers the type
)

const noIndex = "\x81\xff\xff\xff\xff\xff\xff\xff\xff"

func payloadOf(body string) []byte { return rdb.AppendDumpFooter([]byte("\x1c"+body), 0, 14) }

func restore(t *testing.T, payload []byte) (*value.Cell, error) {
	cell := valuetest.New(t).Cell("k")
	v, err := new(rdb.Dump).Open(payload)
	if err != nil {
		return cell, err
	}
	return cell, v.Load(cell, 0, 0)
}

func dump(cell *value.Cell) string {
	body, _ := array.Codec.Append(nil, cell)
	return string(body)
}

func double(f float64) string {
	return "\x02" + string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)))
}

func TestCorruptPayloadsAreRefused(t *testing.T) {
	for name, body := range map[string]string{
		"a flag of 2":          "\x01\x02\x00\x00\x01a",
		"a cursor past all":    "\x01\x01" + noIndex + "\x00\x00\x01a",
		"an index past all":    "\x01\x00" + noIndex + "\x00\x01a",
		"a long short text":    "\x01\x00\x00\x03\x08abcdefgh",
		"an unknown tag":       "\x01\x00\x00\x04\x01a",
		"half a number":        "\x01\x00\x00\x01\x00\x00",
		"a count far too high": "\x80\x7f\xff\xff\xff\x00\x00\x00\x40\xc8" + strings.Repeat("x", 200),
	} {
		if cell, err := restore(t, payloadOf(body)); err == nil || cell.Exists() {
			t.Errorf("%s: error %v, and the key exists: %v", name, err, cell.Exists())
		}
	}
}

// oddBodies are sound, but not as Redis writes them.
var oddBodies = []string{
	"\x03\x01\x07\x05\x00\x01a\x03\x00\xc0\x05\x05\x03\x01b",
	"\x01\x00\x00\x01\xff\xff\xff\xff\xff\xff\xff\x7f",
	"\x04\x00\x00" + double(0.1) + "\x01" + double(1e30) + "\x02" + double(math.Inf(-1)) + "\x03" + double(math.NaN()),
}

func TestPayloadsAreThoseOfRedis(t *testing.T) {
	conn, err := client.Dial(t.Context(), "tcp", testpeer.Redis.Start(t, "--rdbcompression", "no").Addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	do := func(args ...string) string {
		reply, err := conn.Do(args...)
		if err != nil {
			t.Fatalf("%.40q: %v", args, err)
		}
		return reply.Text
	}
	texts := append(strings.Fields(`0 -1 2305843009213693951 2305843009213693952 -2305843009213693952 1.5 3.0 0.0 0.1 3.14 3.141 1.50 0.00001
		0.000030517578125 0.0009765625 1e3 007 abcdefg abcdefgh`), "", strings.Repeat("long", 5000))
	do(append([]string{"ARINSERT", "k"}, texts...)...)
	do("ARSET", "k", "18446744073709551614", "top")
	payloads := [][]byte{[]byte(do("DUMP", "k"))}
	for _, body := range oddBodies {
		payloads = append(payloads, payloadOf(body))
	}
	for _, payload := range payloads {
		cell, err := restore(t, payload)
		if err != nil {
			t.Fatal(err)
		}
		ours := string(payloadOf(dump(cell)))
		do("RESTORE", "theirs", "0", string(payload), "REPLACE")
		do("RESTORE", "ours", "0", ours, "REPLACE")
		// Redis may tag an element otherwise than we do, so its payloads are compared by loading them.
		for _, key := range []string{"theirs", "ours"} {
			back, err := restore(t, []byte(do("DUMP", key)))
			if err != nil || dump(back) != dump(cell) {
				t.Errorf("%.80q comes back changed as %s: %v", payload, key, err)
			}
		}
		first, _ := array.Of(cell).Get(0)
		if got, want := string(first.Text(new(array.Digits))), do("ARGET", "theirs", "0"); got != want {
			t.Errorf("%.80q starts with %q, want %q", payload, got, want)
		}
	}
	if cell, _ := restore(t, payloads[0]); string(payloadOf(dump(cell))) != string(payloads[0]) {
		t.Errorf("got %.300q, want %.300q", dump(cell), payloads[0])
	}
}

// Whatever is accepted can be written, and reads back the same. Nothing leaks either way.
func FuzzPayload(f *testing.F) {
	for _, body := range oddBodies {
		f.Add(body)
	}
	f.Add("\x01\x00\x81\xff\xff\xff\xff\xff\xff\xff\xfe\x00\x40\xc8" + strings.Repeat("x", 200))
	f.Fuzz(func(t *testing.T, body string) {
		cell, err := restore(t, payloadOf(body))
		if err != nil || !cell.Exists() {
			return
		}
		again, err := restore(t, payloadOf(dump(cell)))
		if err != nil || dump(again) != dump(cell) {
			t.Fatalf("%q does not read back: %v", dump(cell), err)
		}
	})
}
