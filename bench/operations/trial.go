package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

// An operation prepares what it needs, and returns the time that its own work took.
type operation struct {
	name, title string
	suits       func(dataSet) bool
	run         func(*trial) (time.Duration, error)
}

func anyData(dataSet) bool { return true }

// operations run in this order. The journal's comes before any that could make a server compact it.
var operations = []operation{
	{"index", "Build of an index", func(d dataSet) bool { return d.index != nil }, (*trial).buildIndex},
	{"journal", "Restart from the journal", anyData, (*trial).restartFromJournal},
	{"sync", "Full sync", anyData, (*trial).fullSync},
	{"backup", "Backup", anyData, (*trial).backUp},
	{"snapshot", "Start on a snapshot or backup", anyData, (*trial).startOnBackup},
	{"restore", "Restore into a running server", anyData, (*trial).restore},
	{"slots", "Move of half the slots", func(d dataSet) bool { return d.moves }, (*trial).moveSlots},
}

// A trial is one program's turn with one set of data.
type trial struct {
	program    string
	isRedstart bool
	data       dataSet
	dir        string

	source            *rig.Server // has the data, and keeps a journal
	keys              int64
	indexed, backedUp bool
}

var journalFlags = append([]string{"--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"}, rig.SyncFlags...)

// runTrial returns the time of each operation, or none if the program cannot hold the data.
func runTrial(program string, data dataSet, chosen []operation) (times []time.Duration, err error) {
	if len(chosen) == 0 {
		return nil, nil
	}
	t := &trial{program: program, data: data}
	if t.dir, err = os.MkdirTemp("", "operations"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(t.dir)) }()
	if err := errors.Join(os.Mkdir(t.sourceDir(), 0o700), os.Mkdir(t.backupDir(), 0o700), t.startSource()); err != nil {
		return nil, err
	}
	defer func() { t.source.Stop() }()
	if known, err := data.isKnownTo(t.source); !known || err != nil {
		return nil, err
	}
	if err := t.fillSource(); err != nil {
		return nil, err
	}
	for _, o := range chosen {
		if data.index != nil && !t.indexed && o.name != "index" {
			if _, err := t.buildIndex(); err != nil {
				return nil, err
			}
		}
		took, err := o.run(t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.name, err)
		}
		times = append(times, took)
	}
	return times, nil
}

func (t *trial) sourceDir() string { return filepath.Join(t.dir, "source") }
func (t *trial) backupDir() string { return filepath.Join(t.dir, "backup") }

func (t *trial) startSource() error {
	s, err := rig.Start(t.program, rig.Options{Dir: t.sourceDir(), Flags: journalFlags})
	if err == nil {
		t.source = s
	}
	return err
}

func (t *trial) fillSource() error {
	version, infoErr := t.source.Info("server", "redstart_version")
	fillErr := t.data.fill(t.source)
	size, err := t.source.Do("DBSIZE")
	t.isRedstart, t.keys = version != "", size.Int
	return errors.Join(infoErr, fillErr, err)
}

// timed returns how long some steps take, up to the first that fails.
func timed(steps ...func() error) (time.Duration, error) {
	start := time.Now()
	for _, step := range steps {
		if err := step(); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

// awaitWhole fails unless a server has all the keys, and waits until it has indexed them.
func (t *trial) awaitWhole(s *rig.Server) error {
	if size, err := s.Do("DBSIZE"); err != nil || size.Int != t.keys {
		return errors.Join(err, fmt.Errorf("it has %d keys of %d", size.Int, t.keys))
	}
	if t.data.index == nil {
		return nil
	}
	err := rig.Await("the index", func() (bool, error) {
		info, err := s.Do("FT.INFO", indexName)
		return info.Get("percent_indexed").Text == "1", err
	})
	if err != nil {
		return err
	}
	if found, err := s.Do("FT.SEARCH", indexName, "*", "LIMIT", "0", "0"); err != nil || found.At(0).Int != t.keys {
		return errors.Join(err, fmt.Errorf("the index finds %d keys of %d", found.At(0).Int, t.keys))
	}
	return nil
}

func (t *trial) buildIndex() (time.Duration, error) {
	t.indexed = true
	return timed(func() error {
		_, err := t.source.Do(t.data.createIndex()...)
		return err
	}, func() error { return t.awaitWhole(t.source) })
}

// restartFromJournal follows a crash.
func (t *trial) restartFromJournal() (time.Duration, error) {
	if _, err := t.source.Pipeline([]string{"CONFIG", "SET", "appendfsync", "always"}, []string{"SET", "synced", "yes"}, []string{"DEL", "synced"}); err != nil {
		return 0, err
	}
	t.source.Stop()
	return timed(t.startSource, func() error { return t.awaitWhole(t.source) })
}

func (t *trial) fullSync() (time.Duration, error) {
	replica, err := rig.Start(t.program, rig.Options{Flags: rig.SyncFlags})
	if err != nil {
		return 0, err
	}
	defer replica.Stop()
	return timed(func() error { return replica.Follow(t.source) }, func() error { return t.awaitWhole(replica) })
}
