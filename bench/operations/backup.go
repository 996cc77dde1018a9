package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	_ "github.com/redstartdb/redstart/internal/types/all" // Package rdb needs them to find where a value ends.
)

// Redstart's backup and restore verify their files. The peers' are redis-cli --rdb, and redis-cli --pipe with the
// commands that Redstart's restore sends. The time to turn the file into those commands, for which Redis has no tool, is not counted.

func (t *trial) dumpPath() string { return filepath.Join(t.backupDir(), "dump.rdb") }

// runClient runs the program's command-line client on a server.
func (t *trial) runClient(s *rig.Server, input io.Reader, args ...string) error {
	program := *redisCLI
	if t.isRedstart {
		program = t.program + "-cli"
	}
	cmd := exec.Command(program, append([]string{"-h", "127.0.0.1", "-p", strconv.Itoa(s.Port)}, args...)...)
	cmd.Stdin = input
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%.1000s", program, err, output)
	}
	return nil
}

func (t *trial) backUp() (time.Duration, error) {
	return timed(t.needBackup)
}

func (t *trial) needBackup() error {
	if t.backedUp {
		return nil
	}
	if t.backedUp = true; t.isRedstart {
		return t.runClient(t.source, nil, "backup", t.backupDir())
	}
	return t.runClient(t.source, nil, "--rdb", t.dumpPath())
}

func (t *trial) startOnBackup() (time.Duration, error) {
	if err := t.needBackup(); err != nil {
		return 0, err
	}
	dir := filepath.Join(t.dir, "copy")
	if err := os.CopyFS(dir, os.DirFS(t.backupDir())); err != nil {
		return 0, err
	}
	start := time.Now()
	s, err := rig.Start(t.program, rig.Options{Dir: dir})
	if err != nil {
		return 0, err
	}
	defer s.Stop()
	err = t.awaitWhole(s)
	return time.Since(start), err
}

func (t *trial) restore() (time.Duration, error) {
	if err := t.needBackup(); err != nil {
		return 0, err
	}
	target, err := rig.Start(t.program, rig.Options{})
	if err != nil {
		return 0, err
	}
	defer target.Stop()
	load := func() error { return t.runClient(target, nil, "restore", t.backupDir()) }
	if !t.isRedstart {
		commands, err := t.restoreCommands()
		if err != nil {
			return 0, err
		}
		load = func() error { return t.runClient(target, bytes.NewReader(commands), "--pipe") }
	}
	return timed(load, func() error { return t.awaitWhole(target) })
}

func (t *trial) restoreCommands() (commands []byte, _ error) {
	file, err := os.ReadFile(t.dumpPath())
	if err != nil {
		return nil, err
	}
	r, err := rdb.NewReader(bufio.NewReader(bytes.NewReader(file)), int64(len(file)))
	for err == nil {
		var record *rdb.Record
		if record, err = r.Next(); err == nil && record.Kind == rdb.KindKey {
			key, err := r.Raw()
			if err != nil {
				return nil, err
			}
			commands = key.AppendRestore(commands)
		}
	}
	if err != io.EOF {
		return nil, err
	}
	if t.data.index != nil {
		commands = resp.AppendCommand(commands, t.data.createIndex()...)
	}
	return commands, nil
}
