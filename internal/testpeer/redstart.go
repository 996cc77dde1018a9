package testpeer

import (
	"flag"
	"fmt"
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

// Build puts one of the programs under cmd into dir, and returns its path.
func Build(dir, name string) (program string, err error) {
	program = filepath.Join(dir, name)
	// Unlike "go build", this keeps the program in Go's cache, so all tests together link it once.
	build := exec.Command("go", "run", "-exec", "cp", "github.com/redstartdb/redstart/cmd/"+name, program)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return program, nil
}

// BuildRedstart returns the path of the server's program, which lasts until the test ends.
// Build once, and pass the path to StartProgram for each server.
func BuildRedstart(t testing.TB) string { return buildFor(t, "redstart") }

// BuildCLI is BuildRedstart for the client.
func BuildCLI(t testing.TB) string { return buildFor(t, "redstart-cli") }

func buildFor(t testing.TB, name string) string {
	t.Helper()
	program, err := Build(t.TempDir(), name)
	if err != nil {
		t.Fatal(err)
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
