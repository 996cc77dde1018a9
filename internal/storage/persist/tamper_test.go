package persist_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// files returns the contents of every file under a directory.
func files(t *testing.T, sim *vfs.Sim, dir string) map[string]string {
	all := map[string]string{}
	names, err := sim.List(dir)
	must(t, err)
	for _, name := range names {
		path := filepath.Join(dir, name)
		if strings.HasPrefix(name, "journal") || strings.HasPrefix(name, "log-") {
			maps.Copy(all, files(t, sim, path))
		} else {
			all[path] = string(get(t, sim, path))
		}
	}
	return all
}

// A life is a server's random history. Its data is one key, "owner:count", to which each write appends.
type life struct {
	sim      *vfs.Sim
	owner    string
	writes   int
	saved    int // writes in the dump file
	killed   bool
	versions map[string][]string // of each file, oldest first
}

func live(t *testing.T, owner string, random *rand.Rand) *life {
	l := &life{sim: vfs.NewSim(), owner: owner, versions: map[string][]string{}}
	n := start(t, l.sim)
	stop := func() {
		must(t, n.Journal().Tick())
		n.NoteProgress()
		if l.killed = random.IntN(2) == 0; !l.killed {
			flags := config.ShutdownFlags{NoSave: random.IntN(2) == 0}
			if must(t, n.PrepareToStop(t.Context(), flags)); !flags.NoSave {
				l.saved = l.writes
			}
			n.close()
		}
		l.sim = l.sim.AfterKill()
		n.close()
	}
	for range 8 {
		for range 1 + random.IntN(12) {
			l.writes++
			n.do(t, "MSET state %s:%d padding %0200d", owner, l.writes, 0)
		}
		switch random.IntN(4) {
		case 0:
			must(t, n.Save(t.Context()))
			l.saved = l.writes
		case 1:
			must(t, n.Compact(t.Context()))
		case 2:
			stop()
			n = start(t, l.sim)
		}
		for path, data := range files(t, l.sim, "/") {
			if !slices.Contains(l.versions[path], data) {
				l.versions[path] = append(l.versions[path], data)
			}
		}
	}
	stop()
	return l
}

// replacements are what an operator might leave in a file's place. A nil one is no file.
func (l *life) replacements(path string, now map[string]string, other *life, random *rand.Rand) map[string]*string {
	paths := slices.Sorted(maps.Keys(now))
	all := map[string]*string{"deleted": nil, "emptied": new(""), "swapped with a neighbour": new(now[paths[random.IntN(len(paths))]])}
	if older := l.versions[path]; len(older) > 0 {
		all["an older copy"] = &older[random.IntN(len(older))]
	}
	if foreign := other.versions[path]; len(foreign) > 0 {
		all["another server's"] = &foreign[random.IntN(len(foreign))]
	}
	return all
}

func TestTamperedDirectoryLosesNothingSilently(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		l, other := live(t, "own", random), live(t, "other", random)
		now := files(t, l.sim, "/")
		for _, path := range slices.Sorted(maps.Keys(now)) {
			for how, data := range l.replacements(path, now, other, random) {
				for _, appendOnly := range []string{"yes", "no"} {
					outcome, problem := l.startAfter(t, path, data, appendOnly)
					if outcomes[outcome]++; problem != "" {
						t.Errorf("seed %d, %s %s, appendonly %s: %s", seed, path, how, appendOnly, problem)
					}
				}
			}
		}
	}
	if outcomes["whole"] == 0 || outcomes["restored"] == 0 || outcomes["stopped"] == 0 {
		t.Errorf("the outcomes were %v", outcomes)
	}
}

func (l *life) startAfter(t *testing.T, path string, data *string, appendOnly string) (outcome, problem string) {
	sim := l.sim.AfterKill()
	original := string(get(t, sim, path))
	if data == nil {
		must(t, sim.Remove(path))
	} else {
		put(t, sim, path, []byte(*data))
	}
	before := files(t, sim, "/")
	n, err := open(t, sim, "--appendonly", appendOnly)
	defer n.close()
	if err != nil {
		if n.close(); !maps.Equal(before, files(t, sim, "/")) {
			return "stopped", fmt.Sprintf("the start changed files, and said: %v", err)
		}
		return "stopped", ""
	}
	_, state, _ := strings.Cut(n.do(t, "GET state"), " ")
	owner, count, _ := strings.Cut(state, ":")
	writes, _ := strconv.Atoi(count)
	must(t, n.PrepareToStop(t.Context(), config.ShutdownFlags{}))
	after := files(t, sim, "/")
	switch {
	case owner == l.owner && writes == l.writes && (path != "/dump.rdb" || data == nil || *data == original):
		return "whole", ""
	case path == "/dump.rdb" && data != nil && (state == "" || bytes.Contains([]byte(*data), []byte(state))):
		for name, contents := range before {
			if kept := strings.Replace(name, "/journal/", "/journal.kept/", 1); name != path && after[kept] != contents {
				return "restored", name + " was not kept"
			}
		}
		return "restored", ""
	case l.killed && filepath.Ext(path) == ".log" && data != nil && owner == l.owner && writes >= l.saved && strings.Contains(*data, state+"\r"):
		return "restored", "" // It is the directory that an earlier kill -9 would have left.
	}
	return "wrong", fmt.Sprintf("the state is %q, after %d writes", state, l.writes)
}
