package operation

import (
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestThreadsShareOneMallocArenaUnderAnAddressLimit(t *testing.T) {
	t.Setenv("MALLOC_ARENA_MAX", "")
	program := underUlimit(t, testpeer.BuildRedstart(t), "-v 3000000")
	pid := number(t, do(t, dial(t, testpeer.StartProgram(t, program)), "INFO").Text, "process_id")
	if !strings.Contains(read(t, "/proc", strconv.Itoa(pid), "environ"), "MALLOC_ARENA_MAX=1\x00") {
		t.Error("the server runs with an arena for each thread")
	}
}
