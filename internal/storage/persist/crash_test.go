package persist_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/vfs"
	"github.com/redstartdb/redstart/internal/testpeer"
)

// A history writes numbered transactions while it saves, compacts and switches the journal.
// Any recovery must hold exactly the first few, and at least those promised.
type history struct {
	t      *testing.T
	node   *node
	policy string

	journaled                          bool
	attempted, acknowledged            int
	promisedOnKill, promisedOnPowerCut int
	// meddling makes a write come in the middle of each snapshot.
	meddling bool
}

func (h *history) write() error {
	h.attempted++
	reply, err := send(h.node.session, fmt.Sprintf("MULTI;INCR count;SELECT 1;APPEND log %0100d;SELECT 0;EXEC", h.attempted))
	if err == nil && strings.Contains(reply, "-MISCONF") {
		h.attempted--
		_, err = send(h.node.session, "DISCARD")
		return errors.Join(err, syscall.ENOSPC)
	}
	if err != nil {
		return err
	}
	if h.acknowledged = h.attempted; h.journaled {
		h.promise(h.acknowledged, h.policy == "always")
	}
	return nil
}

func (h *history) promise(count int, synced bool) {
	if h.promisedOnKill = max(h.promisedOnKill, count); synced {
		h.promisedOnPowerCut = max(h.promisedOnPowerCut, count)
	}
}

// durably runs a step that, when it succeeds, has made the writes before it durable.
func (h *history) durably(step func() error) error {
	before := h.acknowledged
	h.meddling = true
	err := step()
	if h.meddling = false; err == nil {
		h.promise(before, true)
	}
	return err
}

func (h *history) meddle(op, name string) {
	if h.meddling && op == "writeat" && filepath.Ext(name) == vfs.DraftSuffix {
		h.meddling = false
		_ = h.write() // If it fails it is promised nothing.
	}
}

func (h *history) switchJournal(setting string) error {
	must(h.t, h.node.engine.Config.Set("appendonly", setting))
	h.journaled = false
	if err := h.node.Switch(h.t.Context()); err != nil {
		return err
	}
	h.promise(h.acknowledged, true)
	h.journaled = setting == "yes"
	return nil
}

func (h *history) run(fsys vfs.FS) (err error) {
	h.node, err = open(h.t, fsys, "--appendfsync", h.policy)
	defer h.node.close()
	h.journaled = true
	ctx, n := h.t.Context(), h.node
	save := func() error { return h.durably(func() error { return n.Save(ctx) }) }
	compact := func() error { return h.durably(func() error { return n.Compact(ctx) }) }
	off, on := func() error { return h.switchJournal("no") }, func() error { return h.switchJournal("yes") }
	tick := func() error { return h.durably(n.Journal().Tick) }
	reload := func() error { return n.ReloadDump(ctx, persist.ReloadOptions{}) }
	shutdown := func() error { return errors.Join(n.PrepareToStop(ctx, config.ShutdownFlags{}), n.Stop()) }
	for _, step := range []func() error{tick, compact, save, tick, off, on, compact, off, save, save, on, reload, shutdown} {
		for range 4 {
			if err == nil {
				err = h.write()
			}
		}
		if err == nil {
			err = step()
		}
	}
	if err == nil {
		h.promise(h.acknowledged, true)
	}
	return err
}

func (h *history) verify(fsys vfs.FS, promised int, when string, flags ...string) {
	n, err := open(h.t, fsys, flags...)
	defer n.close()
	if err != nil {
		h.t.Fatalf("%s: %v", when, err)
	}
	count, _ := strconv.Atoi(strings.TrimPrefix(n.do(h.t, "INCRBY count 0"), ":"))
	if count < promised || count > h.attempted {
		h.t.Fatalf("%s: recovered %d transactions of %d, and %d were promised", when, count, h.attempted, promised)
	}
	var log strings.Builder
	for i := range count {
		fmt.Fprintf(&log, "%0100d", i+1)
	}
	if got := n.do(h.t, "SELECT 1;GETRANGE log 0 -1"); got != strings.TrimSpace(fmt.Sprintf("+OK $%d %s", log.Len(), &log)) {
		h.t.Fatalf("%s: the log does not hold exactly %d transactions", when, count)
	}
}

func TestCrashAtEveryFileOperation(t *testing.T) {
	for _, policy := range []string{"always", "everysec"} {
		sim, h, ops := vfs.NewSim(), &history{t: t, policy: policy}, uint64(0)
		check := func(when string) {
			ops++
			appendOnly := []string{"yes", "no"}[ops%2]
			h.verify(sim.AfterKill(), h.promisedOnKill, "kill "+when, "--appendonly", appendOnly)
			h.verify(sim.AfterPowerCut(ops), h.promisedOnPowerCut, "power cut "+when, "--appendonly", appendOnly)
			h.verify(sim.AfterPowerCut(^ops), h.promisedOnPowerCut, "power cut "+when)
		}
		sim.SetFault(func(op, name string) error {
			if h.meddle(op, name); op != "readat" && op != "size" && op != "close" && op != "open" && op != "list" && op != "modified" {
				check(fmt.Sprintf("before %s %s (%s, %d)", op, name, policy, ops))
			}
			return nil
		})
		must(t, h.run(sim))
		if check("at the end"); h.attempted <= 4*13 {
			t.Error("no write came during a snapshot")
		}
	}
}

func TestFailureAtEveryFileOperation(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	for target, reached := uint64(1), true; reached; target++ {
		for _, failure := range []error{syscall.EIO, syscall.ENOSPC} {
			sim, h, ops, when := vfs.NewSim(), &history{t: t, policy: []string{"always", "everysec"}[target%2]}, uint64(0), ""
			sim.SetFault(func(op, name string) error {
				if ops++; ops == target {
					when = fmt.Sprintf("%v at %s %s (%d)", failure, op, name, ops)
					return failure
				}
				return nil
			})
			if err := h.run(sim); err != nil && !errors.Is(err, failure) {
				t.Fatalf("%s: %v", when, err)
			}
			reached = ops >= target
			h.verify(sim.AfterKill(), h.promisedOnKill, "kill after "+when)
			h.verify(sim.AfterPowerCut(target), h.promisedOnPowerCut, "power cut after "+when)
		}
	}
}

func TestCrashWhileRecovering(t *testing.T) {
	sim := vfs.NewSim()
	h := &history{t: t, node: start(t, sim), journaled: true}
	for range 40 {
		must(t, h.write())
	}
	next, ops := sim.AfterKill(), uint64(0)
	next.SetFault(func(op, name string) error {
		ops++
		h.verify(next.AfterKill(), 40, "kill before "+op+" "+name)
		h.verify(next.AfterPowerCut(ops), 0, "power cut before "+op+" "+name)
		return nil
	})
	start(t, next)
	next.SetFault(nil)
	h.verify(next.AfterPowerCut(0), 40, "power cut after recovery")
}
