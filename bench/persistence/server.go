package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/client"
)

type server struct {
	name string
	cmd  *exec.Cmd
	conn *client.Conn
}

func dial() (*client.Conn, error) {
	return client.Dial(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(*port), nil)
}

// start returns once the server has loaded the directory's dump file.
func start(command []string, dir string) (s *server, err error) {
	if conn, err := dial(); err == nil {
		return nil, errors.Join(errors.New("the port is in use"), conn.Close())
	}
	s = &server{name: filepath.Base(command[len(command)-1])}
	s.cmd = exec.Command(command[0], append(command[1:],
		"--bind", "127.0.0.1", "--port", strconv.Itoa(*port), "--dir", dir, "--save", "", "--appendonly", "no")...)
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	for giveUp := time.Now().Add(5 * time.Minute); time.Now().Before(giveUp); time.Sleep(5 * time.Millisecond) {
		if s.conn == nil {
			s.conn, _ = dial() // It is not listening yet.
		} else if _, err := s.conn.Do("DBSIZE"); err == nil {
			return s, nil
		}
	}
	s.kill()
	return nil, errors.New("the server does not answer")
}

func (s *server) kill() {
	if s != nil {
		_, _ = s.cmd.Process.Kill(), s.cmd.Wait() // A killed server has no useful status.
	}
}

func (s *server) saveInBackground() error {
	for _, err := s.conn.Do("BGSAVE"); ; time.Sleep(10 * time.Millisecond) {
		var info client.Value
		if err == nil {
			info, err = s.conn.Do("INFO", "persistence")
		}
		switch {
		case err != nil:
			return err
		case strings.Contains(info.Text, "rdb_last_bgsave_status:err"):
			return errors.New("BGSAVE failed")
		case strings.Contains(info.Text, "rdb_bgsave_in_progress:0"):
			return nil
		}
	}
}

// memory leaves out a child that ends while it is being read.
func (s *server) memory() (bytes int64) {
	pid := strconv.Itoa(s.cmd.Process.Pid)
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%s/task/%[1]s/children", pid))
	for _, pid := range append(strings.Fields(string(children)), pid) {
		rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
		_, line, _ := strings.Cut(string(rollup), "\nPss:")
		var kilobytes int64
		if _, err := fmt.Sscan(line, &kilobytes); err == nil {
			bytes += kilobytes << 10
		}
	}
	return bytes
}
