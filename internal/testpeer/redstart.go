package testpeer

import (
	"flag"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

var compress = flag.Bool("compress", false, "have Redstart compress every value after every command")

// RedstartFlags returns flags for a Redstart, with those that the test's own flags ask for.
func RedstartFlags(flags ...string) []string {
	if *compress {
		return append([]string{"--value-compression", "always"}, flags...)
	}
	return flags
}

// BuildRedstart compiles cmd/redstart and returns the program's path, which lasts until the test ends.
// Build once, and pass the path to StartProgram for each server.
func BuildRedstart(t testing.TB) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "redstart")
	build := exec.Command("go", "build", "-o", program, "github.com/redstartdb/redstart/cmd/redstart")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the server: %v\n%s", err, output)
	}
	return program
}

// Output ends the process if it still runs, and returns all that it printed.
func (p *Process) Output() string {
	p.Kill()
	return p.output.String()
}

// Terminate sends SIGTERM, and waits for the process to end.
func (p *Process) Terminate() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It may have exited already.
	<-p.exited
}

// Wait waits for the process to end, and returns its exit status.
func (p *Process) Wait() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}
