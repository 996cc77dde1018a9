package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CanPin reports whether processes can be given cores of their own.
func CanPin() bool {
	_, err := exec.LookPath("taskset")
	return err == nil && runtime.NumCPU() > 1
}

// PinSelf confines this process to the given cores, if it can be pinned.
func PinSelf(cpus string) error {
	if !CanPin() {
		return nil
	}
	if output, err := exec.Command("taskset", "-a", "-p", "-c", cpus, strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("pinning to cores %s: %w\n%s", cpus, err, output)
	}
	runtime.SetDefaultGOMAXPROCS()
	return nil
}

// CPU is the time that all the server's threads have run, in user and kernel mode.
func (s *Server) CPU() time.Duration {
	const scheduledTime = 2 // With the complement of a process id, this makes Linux's id for that process's CPU clock.
	var t unix.Timespec
	_ = unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|scheduledTime), &t) // A process that has gone reads as zero.
	return time.Duration(t.Nano())
}

// Resident is the server's resident memory in bytes.
func (s *Server) Resident() int64 {
	return readBytes(strconv.Itoa(s.cmd.Process.Pid), "status", "VmRSS")
}

// Descriptors counts the server's open files and sockets.
func (s *Server) Descriptors() int { return len(s.descriptors()) }

// Pipes counts the descriptors that are ends of pipes.
func (s *Server) Pipes() (count int) {
	for _, path := range s.descriptors() {
		if target, _ := os.Readlink(path); strings.HasPrefix(target, "pipe:") {
			count++
		}
	}
	return count
}

func (s *Server) descriptors() []string {
	paths, _ := filepath.Glob("/proc/" + strconv.Itoa(s.cmd.Process.Pid) + "/fd/*") // The pattern is valid.
	return paths
}

// Proportional is the memory of the server and its children together, with a page that they share counted once.
func (s *Server) Proportional() (bytes int64) {
	pid := strconv.Itoa(s.cmd.Process.Pid)
	children, _ := os.ReadFile("/proc/" + pid + "/task/" + pid + "/children") // A process that has gone has none.
	for _, pid := range append(strings.Fields(string(children)), pid) {
		bytes += readBytes(pid, "smaps_rollup", "Pss")
	}
	return bytes
}

// readBytes reads a size from one of a process's files. A process that has gone reads as zero.
func readBytes(pid, file, field string) int64 {
	text, _ := os.ReadFile("/proc/" + pid + "/" + file)
	_, line, _ := strings.Cut(string(text), "\n"+field+":")
	var kilobytes int64
	_, _ = fmt.Sscan(line, &kilobytes)
	return kilobytes << 10
}
