// Package rig starts servers for the benchmarks, and reads their CPU time and
// memory from outside, the same way for each. The readings need Linux.
package rig

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

const patience = 5 * time.Minute

var nextPort = flag.Int("port", 0, "first of the loopback ports for the servers (default: any that are free)")

// Options say how to run a server.
type Options struct {
	CPUs  string   // cores to pin it to, as taskset lists them; empty, or without taskset, it is not pinned
	Dir   string   // its data directory; by default a temporary one, which Stop removes
	Port  int      // by default a free one
	Flags []string // these follow, and so override, the flags that turn persistence off
}

// A Server is a child process that takes redis-server's flags. Its Conn is for setting up and asking.
type Server struct {
	*client.Conn
	Name, Addr, Dir string
	Port            int

	ownsDir bool
	cmd     *exec.Cmd
	output  strings.Builder
	exited  chan struct{}
}

// Build compiles cmd/redstart into dir, and returns the program's path.
func Build(dir string) (string, error) { return BuildPackage(dir, "cmd/redstart") }

// BuildPackage is Build for any main package of this module.
func BuildPackage(dir, path string) (string, error) {
	program := filepath.Join(dir, filepath.Base(path))
	if output, err := exec.Command("go", "build", "-o", program, "github.com/redstartdb/redstart/"+path).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", path, err, output)
	}
	return program, nil
}

// FreePort returns a loopback port that nothing listens on.
func FreePort() (int, error) {
	l, err := net.Listen("tcp", loopback(*nextPort))
	if err != nil {
		return 0, err
	}
	if *nextPort != 0 {
		*nextPort++
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

// Start runs a program, and returns once it has loaded its data.
func Start(program string, o Options) (s *Server, err error) {
	s = &Server{Name: filepath.Base(program), Dir: o.Dir, Port: o.Port, ownsDir: o.Dir == "", exited: make(chan struct{})}
	if s.Port == 0 {
		if s.Port, err = FreePort(); err != nil {
			return nil, err
		}
	}
	if s.ownsDir {
		if s.Dir, err = os.MkdirTemp("", "bench"); err != nil {
			return nil, err
		}
	}
	s.Addr = loopback(s.Port)
	args := append([]string{program, "--bind", "127.0.0.1", "--port", strconv.Itoa(s.Port), "--dir", s.Dir, "--save", "", "--appendonly", "no"}, o.Flags...)
	if o.CPUs != "" && CanPin() {
		args = append([]string{"taskset", "-c", o.CPUs}, args...)
	}
	s.cmd = exec.Command(args[0], args[1:]...)
	s.cmd.Stdout, s.cmd.Stderr, s.cmd.WaitDelay = &s.output, &s.output, time.Second
	if err = s.cmd.Start(); err != nil {
		close(s.exited)
	} else {
		go func() {
			_ = s.cmd.Wait() // A killed server has no useful status.
			close(s.exited)
		}()
		err = s.awaitLoaded()
	}
	if err != nil {
		s.Stop()
		return nil, fmt.Errorf("%s: %w\n%s", program, err, s.output.String())
	}
	return s, nil
}

func (s *Server) awaitLoaded() (err error) {
	for giveUp := time.After(patience); ; {
		select {
		case <-s.exited:
			return errors.New("the server exited")
		case <-giveUp:
			return cmp.Or(err, errors.New("the server does not answer"))
		case <-time.After(3 * time.Millisecond):
		}
		if s.Conn == nil {
			s.Conn, err = s.Dial()
		} else if _, err = s.Do("PING"); err == nil || !strings.HasPrefix(err.Error(), "LOADING") {
			if errors.As(err, new(client.ReplyError)) {
				return nil // It is up, and waits for a leader or a password.
			}
			return err
		}
	}
}

// Dial opens another connection.
func (s *Server) Dial() (*client.Conn, error) {
	return client.Dial(context.Background(), "tcp", s.Addr, nil)
}

// Info returns one field of a section of INFO, or "" if there is no such field.
func (s *Server) Info(section, field string) (string, error) {
	reply, err := s.Do("INFO", section)
	_, rest, _ := strings.Cut(reply.Text, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value, err
}

// Number reads a field of INFO, as zero if that fails.
func (s *Server) Number(section, field string) float64 {
	text, _ := s.Info(section, field)
	n, _ := strconv.ParseFloat(text, 64)
	return n
}

// Await asks again and again whether something has happened. It gives up at an error, or after minutes.
func Await(what string, done func() (bool, error)) error {
	for start := time.Now(); time.Since(start) < patience; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		time.Sleep(min(time.Millisecond+time.Since(start)/100, 50*time.Millisecond))
	}
	return fmt.Errorf("gave up waiting for %s", what)
}

// Signal sends the server a signal.
func (s *Server) Signal(signal os.Signal) error { return s.cmd.Process.Signal(signal) }

// Output returns what a server that has been stopped has printed.
func (s *Server) Output() string { return s.output.String() }

// Stop ends the server as kill -9 does. It may be called again.
func (s *Server) Stop() {
	if s.cmd.Process != nil {
		_ = s.cmd.Process.Kill() // It may have exited already.
	}
	<-s.exited
	if s.Conn != nil {
		_ = s.Close() // The other end is gone.
	}
	if s.ownsDir {
		_ = os.RemoveAll(s.Dir) // At worst, a temporary directory stays.
	}
}
