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
