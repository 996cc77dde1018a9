package json

import (
	"math"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// The package of the commands registers the type, and cannot be imported here.
func init() {
	value.Describe(Type, value.Traits{Name: Name, KeptWhenEmpty: true})
	rdb.Register(Type, Codec)
}

func load(cell *value.Cell, body []byte) error {
	v, err := new(rdb.Dump).Open(rdb.AppendDumpFooter(append([]byte{byte(rdb.EncModule)}, body...), 0, rdb.BaseVersion))
	if err != nil {
		return err
	}
	return v.Load(cell, 0, 0)
}

func restore(t *testing.T, store *valuetest.Store, body []byte) string {
	t.Helper()
	cell := store.Cell("restored")
	if err := load(cell, body); err != nil {
		t.Fatal(err)
	}
	defer cell.Delete()
	return Root(cell).String()
}

func begin(version int) rdb.ModuleWriter { return rdb.BeginModule(nil, Name, version) }

func cbor(data string) []byte { return begin(versionCBOR).Text([]byte(data)).End() }

var soundBodies = []struct {
	body []byte
	want string
}{
	{begin(versionTree).Unsigned(treeObject).Unsigned(2).
		Unsigned(treeMember).Text([]byte("a")).Unsigned(treeArray).Unsigned(4).
		Unsigned(treeNull).Unsigned(treeBool).Text([]byte("1")).Unsigned(treeInteger).Unsigned(math.MaxUint64).Unsigned(treeFloat).Double(2).
		Unsigned(treeMember).Text([]byte("b")).Unsigned(treeString).Text([]byte("x\n")).End(), `{"a":[null,true,-1,2.0],"b":"x\n"}`},
	{begin(versionTextIndex).Text([]byte(`[1]`)).Unsigned(0).End(), `[1]`},
	{begin(versionTextIndex).Text([]byte(`[2]`)).Unsigned(1).Text([]byte("index")).Text([]byte("field")).End(), `[2]`},
	{begin(versionText).Text([]byte(`{"a": 1.50}`)).End(), `{"a":1.5}`},
	{cbor("\xa2\x61a\x83\xf9\x3e\x00\x38\x63\xf6\x61b\xf5"), `{"a":[1.5,-100,null],"b":true}`},
	{cbor("\x84\xd8\x40\x42\xff\x01\xd8\x48\x42\xff\x01\xd8\x47\x48\xff\xff\xff\xff\xff\xff\xff\xff\xd8\x4d\x40"), `[[255,1],[-1,1],[18446744073709551615],[]]`},
	{cbor("\x83\xd8\x54\x42\x66\x2e\xd8\x55\x44\xcd\xcc\xcc\x3d\xda\x00\x01\x00\x00\x42\xcd\x3d"), `[[0.1],[0.1],[0.1]]`},
}

func TestEveryVersionLoads(t *testing.T) {
	store := valuetest.New(t)
	for _, c := range soundBodies {
		if got := restore(t, store, c.body); got != c.want {
			t.Errorf("loaded %s, want %s", got, c.want)
		}
	}
}

func TestCorruptPayloadsAreRefused(t *testing.T) {
	for name, body := range map[string][]byte{
		"version 1":            begin(1).Text([]byte(`1`)).End(),
		"bad text":             begin(versionText).Text([]byte(`{`)).End(),
		"a huge tree":          begin(versionTree).Unsigned(treeArray).Unsigned(math.MaxUint64).End(),
		"nothing":              cbor(""),
		"more than one item":   cbor("\x01\x01"),
		"a count far too high": cbor("\x9b\x7f\xff\xff\xff\xff\xff\xff\xff\x01"),
		"a text far too long":  cbor("\x7b\xff\xff\xff\xff\xff\xff\xff\xff"),
		"text that is not":     cbor("\x61\xff"),
		"a number for a name":  cbor("\xa1\x01\x01"),
		"infinity":             cbor("\xf9\x7c\x00"),
		"half an element":      cbor("\xd8\x55\x42\x00\x00"),
		"an unknown tag":       cbor("\xc1\x40"),
		"too deep":             cbor(strings.Repeat("\x81", MaxDepth) + "\x80"),
	} {
		cell := valuetest.New(t).Cell("k")
		if err := load(cell, body); err == nil || cell.Exists() {
			t.Errorf("%s: error %v, and the key exists: %v", name, err, cell.Exists())
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range soundBodies {
		f.Add(c.body)
	}
	store := valuetest.New(f)
	f.Fuzz(func(t *testing.T, body []byte) {
		cell := store.Cell("k")
		if load(cell, body) != nil {
			return
		}
		defer cell.Delete()
		text := Root(cell).String()
		parse(t, text)
		if saved, _ := appendRDB(nil, cell); restore(t, store, saved) != text {
			t.Fatalf("%s changes when it is saved", text)
		}
	})
}
