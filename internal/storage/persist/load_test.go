package persist_test

import (
	"fmt"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

func TestADumpThatDoesNotFitStopsTheLoad(t *testing.T) {
	if mem.Checked || sysmem.Resident() == 0 {
		t.Skip("it needs to measure the memory of the data")
	}
	const keys, keyBytes = 96, 1 << 20
	flags := []string{"--dir", t.TempDir(), "--save", "", "--appendonly", "no", "--value-compression", "no"}
	n := start(t, vfs.OS, flags...)
	for i := range keys {
		n.do(t, "SET k%d %s", i, strings.Repeat("x", keyBytes))
	}
	must(t, n.Save(t.Context()))
	n.close()
	debug.FreeOSMemory()
	n, err := open(t, vfs.OS, append(flags, "--max-resident-memory", fmt.Sprint(sysmem.Resident()+keys*keyBytes/3))...)
	n.close()
	if err == nil || !strings.Contains(err.Error(), "does not fit") {
		t.Errorf("the load ends with %v", err)
	}
	start(t, vfs.OS, flags...).expect(t, "DBSIZE", fmt.Sprint(":", keys))
}

func TestLargeCollectionsAreLoadedBesideEachOther(t *testing.T) {
	const keys, elements, perCommand = 3, 4000, 500
	flags := []string{"--dir", t.TempDir(), "--save", "", "--appendonly", "no"}
	n, padding := start(t, vfs.OS, flags...), strings.Repeat("x", 100)
	for i := 0; i < keys*elements; i += perCommand {
		var pairs strings.Builder
		for k := i; k < i+perCommand; k++ {
			fmt.Fprintf(&pairs, " %d %s%d", k, padding, k)
		}
		n.do(t, "HSET hash%d%s", i/elements, &pairs)
		n.do(t, "ZADD zset%d%s", i/elements, &pairs)
	}
	must(t, n.Save(t.Context()))
	n.close()
	n = start(t, vfs.OS, flags...)
	for key := range keys {
		last := (key+1)*elements - 1
		n.expect(t, fmt.Sprintf("HLEN hash%d", key), fmt.Sprint(":", elements))
		n.expect(t, fmt.Sprintf("HSTRLEN hash%d %d", key, last), fmt.Sprint(":", len(fmt.Sprint(padding, last))))
		n.expect(t, fmt.Sprintf("ZRANK zset%d %s%d", key, padding, last), fmt.Sprint(":", elements-1))
	}
}
