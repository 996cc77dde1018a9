package hotkeys

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/topk"
	"github.com/redstartdb/redstart/internal/engine"
)

// A tracker has the latest survey, which is replaced only under the gate.
type tracker struct{ survey atomic.Pointer[survey] }

// Commands declares HOTKEYS, and its section of INFO.
func Commands(e *engine.Engine) []*engine.Command {
	t := new(tracker)
	e.AddInfo("hotkeys", func(c *engine.Call, info *engine.Info) {
		if s := t.survey.Load(); s != nil {
			info.Flag("hotkeys-tracking-active", s.active(c))
		}
	})
	const admin, tip = engine.Admin | engine.NoScript, "request_policy:special"
	return engine.InGroup("server", &engine.Command{Name: "hotkeys", Arity: -2, Summary: "Finds the keys that cost the most.", Subcommands: []*engine.Command{{
		Name: "start", Arity: -2, Flags: admin | engine.Exclusive, Tips: tip, Run: t.start, Complexity: "O(1)",
		Syntax:  "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio] [SLOTS count slot [slot ...]]",
		Summary: "Starts tracking the time or traffic of each key's commands.",
	}, {
		Name: "stop", Arity: 2, Flags: admin, Tips: tip, Run: t.stop, Complexity: "O(1)",
		Summary: "Stops tracking, and keeps the results.",
	}, {
		Name: "get", Arity: 2, Flags: admin, Tips: "nondeterministic_output " + tip + " response_policy:special", Run: t.get, Complexity: "O(1)",
		Summary: "Returns the totals and the costliest keys so far.",
	}, {
		Name: "reset", Arity: 2, Flags: admin | engine.Exclusive, Tips: tip, Run: t.reset, Complexity: "O(1)",
		Summary: "Drops the results, once tracking has stopped.",
	}, engine.Help()}})
}

func (t *tracker) start(c *engine.Call) error {
	if t.survey.Load().active(c) {
		return engine.Error("ERR hotkey tracking session already in progress")
	}
	o := options{count: 10, ratio: 1}
	next, err := o.parseMetrics(c)
	for err == nil && next < len(c.Args) {
		next, err = o.parseOption(c, next)
	}
	if err != nil {
		return err
	}
	t.survey.Store(begin(c, o))
	c.Reply.OK()
	return nil
}

var metricNames = [metrics]string{"cpu", "net"}

func (o *options) parseMetrics(c *engine.Call) (next int, _ error) {
	const first = 4
	if len(c.Args) < first || !c.Is(2, "metrics") {
		return 0, engine.Error("ERR METRICS parameter is required")
	}
	n, err := c.IntBetween(3, 1, int64(metrics), engine.Error("ERR METRICS count must be > 0 and <= 2"))
	if err != nil {
		return 0, err
	}
	next = first + int(n)
	if next > len(c.Args) {
		return 0, engine.Error("ERR METRICS count does not match number of metric types provided")
	}
	for i := first; i < next; i++ {
		for m, name := range metricNames {
			if c.Is(i, name) && o.wanted[m] {
				return 0, engine.Error("ERR METRICS " + strings.ToUpper(name) + " defined more than once!")
			}
			o.wanted[m] = o.wanted[m] || c.Is(i, name)
		}
	}
	if o.wanted == [metrics]bool{} {
		return 0, engine.Error("ERR METRICS no valid metrics passed. Supported: CPU|NET")
	}
	return next, nil
}

func (o *options) parseOption(c *engine.Call, i int) (next int, err error) {
	var n int64
	switch {
	case i+1 == len(c.Args):
		err = engine.ErrSyntax
	case c.Is(i, "count"):
		n, err = c.IntBetween(i+1, 1, 64, engine.Error("ERR COUNT must be between 1 and 64"))
		o.count = int(n)
	case c.Is(i, "duration"):
		n, err = c.IntBetween(i+1, 1, 1_000_000, engine.Error("ERR DURATION must be between 1 and 1000000"))
		o.duration = time.Duration(n) * time.Second
	case c.Is(i, "sample"):
		o.ratio, err = c.IntBetween(i+1, 1, math.MaxInt32, engine.Error("ERR SAMPLE ratio must be positive"))
	case c.Is(i, "slots"):
		return o.parseSlots(c, i+1)
	default:
		err = engine.ErrSyntax
	}
	return i + 2, err
}

func (o *options) parseSlots(c *engine.Call, i int) (next int, _ error) {
	if !c.Settings.ClusterEnabled {
		return 0, engine.Error("ERR SLOTS parameter cannot be used in non-cluster mode")
	}
	if o.slots != nil {
		return 0, engine.Error("ERR SLOTS parameter already specified")
	}
	count, err := c.IntBetween(i, 1, slot.Count, engine.Error("ERR SLOTS count must be between 1 and 16384"))
	if err != nil {
		return 0, err
	}
	next = i + 1 + int(count)
	if next > len(c.Args) {
		return 0, engine.Error("ERR not enough slot numbers provided")
	}
	o.slots = new(slot.Set)
	for i++; i < next; i++ {
		n, err := c.IntBetween(i, 0, slot.Count-1, engine.Error("ERR Invalid or out of range slot"))
		if err != nil {
			return 0, err
		}
		if o.slots.Has(int(n)) {
			return 0, engine.Error("ERR duplicate slot number")
		}
		*o.slots = o.slots.Or(slot.SetOf(slot.Range{First: int(n), Last: int(n)}))
	}
	return next, nil
}

func (t *tracker) stop(c *engine.Call) error {
	if s := t.survey.Load(); s.active(c) {
		s.end(c)
		c.Reply.OK()
	} else {
		c.Reply.Null()
	}
	return nil
}

func (t *tracker) reset(c *engine.Call) error {
	if t.survey.Load().active(c) {
		return engine.Error("ERR hotkey tracking session in progress, stop tracking first")
	}
	t.survey.Store(nil)
	c.Reply.OK()
	return nil
}

func (t *tracker) get(c *engine.Call) error {
	s := t.survey.Load()
	if s == nil {
		c.Reply.Null()
		return nil
	}
	active, until := s.active(c), momentOf(c)
	if !active {
		until = *s.ended.Load()
	}
	sum, keys := s.results()
	cpu, net, bySlot, sampled := s.wanted[cpuNanos], s.wanted[netBytes], s.slots != nil, s.slots != nil && s.ratio > 1
	number := func(n int64) func() { return func() { c.Reply.Int64(n) } }
	type field struct {
		shown bool
		name  string
		write func()
	}
	fields := slices.DeleteFunc([]field{
		{true, "tracking-active", func() { c.Reply.Flag(active) }},
		{true, "sample-ratio", number(s.ratio)},
		{true, "selected-slots", func() { s.writeSlots(c) }},
		{sampled, "sampled-commands-selected-slots-us", number(sum.sampled.shown(cpuNanos))},
		{bySlot, "all-commands-selected-slots-us", number(sum.selected.shown(cpuNanos))},
		{true, "all-commands-all-slots-us", number(sum.all.shown(cpuNanos))},
		{sampled, "net-bytes-sampled-commands-selected-slots", number(sum.sampled.bytes)},
		{bySlot, "net-bytes-all-commands-selected-slots", number(sum.selected.bytes)},
		{true, "net-bytes-all-commands-all-slots", number(sum.all.bytes)},
		{true, "collection-start-time-unix-ms", number(s.began.at)},
		{true, "collection-duration-ms", number(until.at - s.began.at)},
		{cpu, "total-cpu-time-user-ms", number(until.user - s.began.user)},
		{cpu, "total-cpu-time-sys-ms", number(until.system - s.began.system)},
		{net, "total-net-bytes", number(sum.all.bytes)},
		{cpu, "by-cpu-time-us", func() { s.writeTop(c, keys, cpuNanos) }},
		{net, "by-net-bytes", func() { s.writeTop(c, keys, netBytes) }},
	}, func(f field) bool { return !f.shown })
	c.Reply.Array(1)
	c.Reply.Map(len(fields))
	for _, f := range fields {
		c.Reply.String(f.name)
		f.write()
	}
	return nil
}

// shown is a cost in microseconds or bytes.
func (c costs) shown(m metric) int64 {
	if m == cpuNanos {
		return (c.nanos + 999) / 1000
	}
	return c.bytes
}

func (s *survey) writeSlots(c *engine.Call) {
	ranges := cmp.Or(s.slots, new(slot.All())).Ranges()
	c.Reply.Array(len(ranges))
	for _, r := range ranges {
		ends := slices.Compact([]int{r.First, r.Last})
		c.Reply.Array(len(ends))
		for _, end := range ends {
			c.Reply.Int(end)
		}
	}
}

func (s *survey) writeTop(c *engine.Call, keys map[string]costs, m metric) {
	top := topk.First(slices.Collect(maps.Keys(keys)), s.count, func(a, b string) int {
		return cmp.Or(cmp.Compare(keys[b].of(m), keys[a].of(m)), cmp.Compare(a, b))
	})
	c.Reply.Array(2 * len(top))
	for _, name := range top {
		c.Reply.String(name)
		c.Reply.Int64(keys[name].shown(m))
	}
}
