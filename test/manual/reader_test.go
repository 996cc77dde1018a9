package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// The ports that the manual's hosts "new" and "old" have, before they are replaced by free ones.
const (
	defaultPort = "6379"
	oldPort     = "6378"
)

// A reader follows examples in a directory and on ports of its own.
type reader struct {
	*testing.T
	bin, dir string
	place    string            // of the block that is being followed
	ports    map[string]int    // by the port in the manual
	running  map[string]*job   // by its data directory, or its command if it is no server
	last     *job              // whose output the next block may show
	samples  map[string]string // what was really printed, by what a sample of output shows in its place
}

func newReader(t *testing.T, bin string) *reader {
	r := &reader{T: t, bin: bin, dir: t.TempDir(), ports: map[string]int{}, running: map[string]*job{}, samples: map[string]string{}}
	for _, dir := range []string{"etc/redis", "etc/redstart", "var/lib/redis", "var/lib/redstart", "run/redstart", "backups", "data"} {
		check(t, os.MkdirAll(filepath.Join(r.dir, dir), 0o700))
	}
	return r
}

// installPrograms returns a directory for PATH. Its client goes to the reader's server unless it is given a port.
func installPrograms(t *testing.T) string {
	bin, client := filepath.Dir(testpeer.BuildRedstart(t)), testpeer.BuildCLI(t)
	check(t, os.Symlink("redstart", filepath.Join(bin, "redis-server")))
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' -p \"$PORT\" \"$@\"\n", client)
	check(t, os.WriteFile(filepath.Join(bin, "redstart-cli"), []byte(script), 0o755))
	check(t, os.WriteFile(filepath.Join(bin, "docker-entrypoint.sh"), []byte(read(t, "packaging/docker-entrypoint.sh")), 0o755))
	return bin
}

func (r *reader) fail(format string, args ...any) {
	r.Helper()
	r.Fatalf("%s: %s", r.place, fmt.Sprintf(format, args...))
}

// port returns the free port that stands for one in the manual. There the members of groups have ports from 7001 on,
// and need a second one at a fixed distance.
func (r *reader) port(written string) string {
	for r.ports[written] == 0 {
		port := testpeer.FreePort(r)
		if !strings.HasPrefix(written, "700") {
			r.ports[written] = port
		} else if r.isUnclaimed(port - link.PortOffset) {
			r.ports[written] = port - link.PortOffset
		}
	}
	return strconv.Itoa(r.ports[written])
}

// isUnclaimed binds a bare socket, as a listener would succeed even where testpeer.FreePort holds the port for another test.
func (r *reader) isUnclaimed(port int) bool {
	syscall.ForkLock.RLock() // A child must not inherit the socket.
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	check(r, err)
	defer func() { check(r, syscall.Close(socket)) }()
	return syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) == nil
}

var (
	hosts = strings.NewReplacer(
		"-h old", "-p "+oldPort, "old:6379", "127.0.0.1:"+oldPort, "old 6379", "127.0.0.1 "+oldPort,
		"-h new", "-p "+defaultPort, "new 6379", "127.0.0.1 "+defaultPort)
	ipAddress    = regexp.MustCompile(`\b\d+\.\d+\.\d+\.\d+\b`)
	portNumber   = regexp.MustCompile(`(\bport |-p |127\.0\.0\.1[: ])([1-9]\d*)`)
	namedHost    = regexp.MustCompile(`(?i)(-h |\b(?:redis|valkey)s?://|curl .*://|\breplicaof "?|\bmigrate )(\S+)`)
	absolutePath = regexp.MustCompile(`(^|[\s"])(/(?:etc|var|run|backups|data)\b)`)
)

// localize moves every address in an example to loopback and a free port, and every path into the reader's directory.
func (r *reader) localize(text string) string {
	text = ipAddress.ReplaceAllString(hosts.Replace(text), "127.0.0.1")
	text = portNumber.ReplaceAllStringFunc(text, func(match string) string {
		parts := portNumber.FindStringSubmatch(match)
		return parts[1] + r.port(parts[2])
	})
	for _, match := range namedHost.FindAllStringSubmatch(text, -1) {
		if host := match[2]; host != "NO" && !strings.Contains(host, "127.0.0.1") {
			r.fail("the test has no host %s", host)
		}
	}
	for sample, printed := range r.samples {
		text = strings.ReplaceAll(text, sample, printed)
	}
	return absolutePath.ReplaceAllString(text, "${1}"+r.dir+"${2}")
}

func (r *reader) write(path, text string) {
	check(r, os.WriteFile(filepath.Join(r.dir, path), []byte(text), 0o600))
}

// configure writes a configuration file, whose default port is the reader's.
func (r *reader) configure(path, settings string) {
	r.write(path, r.localize("port "+defaultPort+"\n"+settings))
}

func (r *reader) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(r.Context(), "sh", "-c", line)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + r.bin + ":" + os.Getenv("PATH"), "PORT=" + r.port(defaultPort), "HOME=" + r.dir, "TMPDIR=" + r.dir, "TZ=UTC"}
	return cmd
}
