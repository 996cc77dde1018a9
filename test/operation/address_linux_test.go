package operation

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestThreadsShareOneMallocArenaUnderAnAddressLimit(t *testing.T) {
	program := filepath.Join(t.TempDir(), "limited")
	script := "#!/bin/sh\nunset MALLOC_ARENA_MAX\nulimit -v 3000000 && exec '" + testpeer.BuildRedstart(t) + `' "$@"` + "\n"
	check(t, os.WriteFile(program, []byte(script), 0o700))
	pid := number(t, do(t, dial(t, testpeer.StartProgram(t, program)), "INFO").Text, "process_id")
	if !strings.Contains(read(t, "/proc", strconv.Itoa(pid), "environ"), "MALLOC_ARENA_MAX=1\x00") {
		t.Error("the server runs with an arena for each thread")
	}
}
