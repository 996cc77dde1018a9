package operation

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/testpeer"
)

// These use the real tools, as what matters is how those treat the times of files.
func TestDirectoriesThatOperatorsHaveHandled(t *testing.T) {
	program := testpeer.BuildRedstart(t)
	const viaTar = "mkdir ../new && tar -cf - . | tar -xf - -C ../new && rm -r ./* && mv ../new/* . && rmdir ../new"
	for name, c := range map[string]struct {
		shell      string
		flags      []string
		want, kept string
	}{
		"archived":                   {shell: viaTar, want: "new"},
		"archived, journal off":      {shell: viaTar, flags: []string{"--appendonly", "no"}, want: "new"},
		"all given another mode":     {shell: "chmod -R g+r .", flags: []string{"--appendonly", "no"}, want: "new"},
		"the dump given one":         {shell: "chmod g+r dump.rdb", want: "new", kept: "dump.rdb.kept"},
		"last backup put back as is": {shell: "cp -p dump.rdb ../b && cp -p ../b dump.rdb", flags: []string{"--appendonly", "no"}, want: "saved", kept: "journal.kept"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "data")
			shell(t, filepath.Dir(dir), "mkdir data")
			testpeer.StartProgram(t, program, "--dir", dir).Kill()
			shell(t, dir, viaTar) // From here on the snapshot's time is in whole seconds.
			server := testpeer.StartProgram(t, program, "--dir", dir)
			_, err := dial(t, server).Pipeline([]string{"SET", "k", "saved"}, []string{"SAVE"}, []string{"SET", "k", "new"})
			check(t, err)
			server.Kill()
			shell(t, dir, c.shell)
			conn := dial(t, testpeer.StartProgram(t, program, append(c.flags, "--dir", dir)...))
			if got := do(t, conn, "GET", "k").Text; got != c.want {
				t.Errorf("it has loaded %q", got)
			}
			do(t, conn, "SAVE")
			_, err = os.Stat(filepath.Join(dir, c.kept))
			check(t, err)
		})
	}
}

func TestTheDumpMayBeRenamedWithItsSetting(t *testing.T) {
	program, dir := testpeer.BuildRedstart(t), t.TempDir()
	server := testpeer.StartProgram(t, program, "--dir", dir)
	do(t, dial(t, server), "SET", "k", "v")
	server.Terminate()
	server.Wait()
	shell(t, dir, "mv dump.rdb other.rdb")
	if do(t, dial(t, testpeer.StartProgram(t, program, "--dir", dir, "--dbfilename", "other.rdb")), "GET", "k").Text != "v" {
		t.Error("the key is gone")
	}
}

func shell(t *testing.T, dir, line string) {
	t.Helper()
	time.Sleep(20 * time.Millisecond) // The file system's clock moves in steps, and cannot be injected.
	command := exec.Command("sh", "-c", line)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
}
