// Package hotkeys is HOTKEYS: it finds the keys whose commands take the most time or traffic.
// It observes the engine only while it tracks.
package hotkeys

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/engine"
)

type options struct {
	wanted   [metrics]bool
	count    int
	duration time.Duration // zero for no end
	ratio    int64
	slots    *slot.Set // nil for all
}

// A survey is one period of tracking.
type survey struct {
	options
	lanes         []lane
	began         moment
	ended         atomic.Pointer[moment]
	stopObserving func()
}

// A moment is the time, and how much the process has worked by then, in milliseconds.
type moment struct{ at, user, system int64 }

func momentOf(c *engine.Call) moment {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return moment{c.Now, usage.Utime.Nano() / 1e6, usage.Stime.Nano() / 1e6}
}

// totals are the costs of all commands, of those in the selected slots, and of the samples among those.
type totals struct{ all, selected, sampled costs }

// A lane is what one core tends to write.
type lane struct {
	sync.Mutex
	totals
	keys tally
}

// begin needs the gate exclusively.
func begin(c *engine.Call, o options) *survey {
	s := &survey{options: o, lanes: make([]lane, 1<<bits.Len(uint(runtime.GOMAXPROCS(0)-1))), began: momentOf(c)}
	for i := range s.lanes {
		s.lanes[i].keys.random = rand.Uint64()
	}
	s.stopObserving = c.Engine.Observe(&engine.Observer{Measured: s.measured})
	return s
}

// active ends a survey whose time is up.
func (s *survey) active(c *engine.Call) bool {
	if s != nil && s.duration > 0 && c.Now >= s.deadline() {
		s.end(c)
	}
	return s != nil && s.ended.Load() == nil
}

func (s *survey) deadline() int64 { return s.began.at + s.duration.Milliseconds() }

func (s *survey) end(c *engine.Call) {
	now := momentOf(c)
	if s.duration > 0 {
		now.at = min(now.at, s.deadline())
	}
	if s.ended.CompareAndSwap(nil, &now) {
		s.stopObserving()
	}
}

func (s *survey) measured(last *engine.Call, commands []engine.Cost) {
	if parent := last.Command.Parent; parent != nil && parent.Name == "hotkeys" || s.duration > 0 && !s.active(last) {
		return
	}
	l := &s.lanes[last.Lane()&(len(s.lanes)-1)]
	l.Lock()
	defer l.Unlock()
	for i := range commands {
		command := &commands[i]
		cost := costs{int64(command.Elapsed), int64(command.Bytes)}
		l.all.add(cost)
		if s.slots == nil || command.Keys() > 0 && s.slots.Has(slot.Of(command.KeyName(0))) {
			l.selected.add(cost)
			if s.ratio == 1 || l.keys.below(s.ratio) == 0 {
				l.sample(command, cost)
			}
		}
	}
}

func (l *lane) sample(command *engine.Cost, cost costs) {
	l.sampled.add(cost)
	keys := command.Keys()
	if keys > 1 {
		cost = costs{cost.nanos / int64(keys), cost.bytes / int64(keys)}
	}
	for n := range keys {
		l.keys.add(command.KeyHash(n), command.KeyName(n), cost)
	}
}

func (s *survey) results() (sum totals, keys map[string]costs) {
	keys = map[string]costs{}
	for i := range s.lanes {
		l := &s.lanes[i]
		l.Lock()
		sum.all.add(l.all)
		sum.selected.add(l.selected)
		sum.sampled.add(l.sampled)
		l.keys.addTo(keys)
		l.Unlock()
	}
	return sum, keys
}
