package transfer

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

func TestCopyUntil(t *testing.T) {
	var got strings.Builder
	err := copyUntil(&got, iotest.OneByteReader(strings.NewReader("a mar b mark after")), []byte("mark"))
	if err != nil || got.String() != "a mar b " {
		t.Errorf("got %q, %v", got.String(), err)
	}
	if err := copyUntil(&got, strings.NewReader("cut ma"), []byte("mark")); err == nil {
		t.Error("a stream without its mark counts as whole")
	}
}

func TestFilterKeepsModuleDataAsItWas(t *testing.T) {
	const name, version = "anymodule", 11
	for _, hidden := range []bool{false, true} {
		record := rdb.AppendModuleAux(nil, name, rdb.BeginModuleAux(name, 1, rdb.AfterKeys).End(), hidden)
		file := append(rdb.AppendHeader(nil, version), record...)
		path := filepath.Join(t.TempDir(), "part.rdb")
		var digest rdb.Digest
		digest.Add(record)
		if err := os.WriteFile(path, rdb.AppendTrailer(file, version, digest), 0o600); err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		if err := filterFile(t.Context(), &got, path, new(slot.Set)); err != nil || !bytes.Contains(got.Bytes(), record) {
			t.Errorf("hidden %v: got %q, %v", hidden, got.Bytes(), err)
		}
	}
}

// FuzzManifest demands that a manifest which passes gives each slot to exactly one file.
func FuzzManifest(f *testing.F) {
	f.Add(`{"format":1,"files":[{"name":"a","slots":"0-99,200","sha256":"0"},{"name":"b","slots":"100-199,201-16383","sha256":"0"}]}`)
	f.Add(`{"format":1,"files":[{"name":"a","slots":"0-16383","sha256":"0"},{"name":"b","slots":"5","sha256":"0"}]}`)
	f.Add(`{"format":1,"files":[{"name":"../a","slots":"0-16383","sha256":"0"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseManifest([]byte(text))
		if err != nil {
			return
		}
		total := 0
		for _, file := range m.Files {
			slots, _ := slot.ParseSet(file.Slots)
			for _, r := range slots.Ranges() {
				total += r.Len()
			}
			if strings.Contains(file.Name, "/") {
				t.Errorf("%q passes as a name", file.Name)
			}
		}
		if total != slot.Count {
			t.Errorf("the files have %d slots", total)
		}
	})
}

func FuzzNodes(f *testing.F) {
	f.Add("a ::1:7001@17001,name myself,master - 0 0 1 connected 0-16382 16383 [5->-b]\nb :0@0 slave a 0 0 1 connected\n")
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := parseNodes(text, "127.0.0.1:1"); err == nil && (len(d.shards) == 0 || d.shards[0].firstSlot() != 0) {
			t.Errorf("nobody has the first slot: %v", d.addresses())
		}
	})
}
