package tracecmd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/base/observe"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/stats"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A latencyMonitor keeps the events that took at least latency-monitor-threshold.
type latencyMonitor struct {
	engine *engine.Engine
	spikes observe.Spikes
}

func (m *latencyMonitor) note(event string, took time.Duration) {
	if threshold := m.engine.Config.Load().LatencyMonitorThreshold; threshold > 0 && took >= threshold {
		m.spikes.Add(event, m.engine.Clock(), took)
	}
}

func (m *latencyMonitor) command() *engine.Command {
	const (
		flags = admin | engine.NoScript
		tips  = "nondeterministic_output request_policy:all_nodes response_policy:special"
	)
	return &engine.Command{Name: "latency", Arity: -2, Summary: "Shows how long commands and other events took.", Subcommands: []*engine.Command{{
		Name: "latest", Arity: 2, Flags: flags, Tips: tips, Run: m.latestSpikes,
		Summary: "Returns the latest and the worst spike of each event.", Complexity: "O(1)",
	}, {
		Name: "history", Syntax: "event", Arity: 3, Flags: flags, Tips: tips, Run: m.spikeHistory,
		Summary: "Returns an event's latest spikes.", Complexity: "O(1)",
	}, {
		Name: "graph", Syntax: "event", Arity: 3, Flags: flags, Tips: tips, Run: m.spikeGraph,
		Summary: "Draws an event's latest spikes.", Complexity: "O(1)",
	}, {
		Name: "doctor", Arity: 2, Flags: flags, Tips: tips, Run: m.spikeReport,
		Summary: "Describes the spikes in words.", Complexity: "O(1)",
	}, {
		Name: "reset", Syntax: "[event [event ...]]", Arity: -2, Flags: flags, Tips: "request_policy:all_nodes response_policy:agg_sum", Run: m.forgetSpikes,
		Summary: "Forgets the spikes of some events, or of all.", Complexity: "O(1)",
	}, {
		Name: "histogram", Syntax: "[command [command ...]]", Arity: -2, Flags: flags, Tips: tips, Run: histograms,
		Summary: "Returns how many calls of each command took up to 1, 2, 4... microseconds.", Complexity: "O(N) for N commands",
	}, engine.Help()}}
}

func (m *latencyMonitor) latestSpikes(c *engine.Call) error {
	events, w := m.spikes.Events(), c.Reply
	w.Array(len(events))
	for _, name := range slices.Sorted(maps.Keys(events)) {
		h := events[name]
		latest := h.Samples[len(h.Samples)-1]
		w.Array(4)
		w.String(name)
		w.Int64(latest.Unix)
		w.Int64(latest.Took.Milliseconds())
		w.Int64(h.Worst.Milliseconds())
	}
	return nil
}

func (m *latencyMonitor) spikeHistory(c *engine.Call) error {
	samples := m.spikes.Events()[string(c.Args[2])].Samples
	c.Reply.Array(len(samples))
	for _, s := range samples {
		c.Reply.Array(2)
		c.Reply.Int64(s.Unix)
		c.Reply.Int64(s.Took.Milliseconds())
	}
	return nil
}

func headline(event string, h observe.History) string {
	byTime := func(a, b observe.Sample) int { return cmp.Compare(a.Took, b.Took) }
	return fmt.Sprintf("%s - high %d ms, low %d ms (all time high %d ms)\n", event,
		slices.MaxFunc(h.Samples, byTime).Took.Milliseconds(), slices.MinFunc(h.Samples, byTime).Took.Milliseconds(), h.Worst.Milliseconds())
}

func (m *latencyMonitor) spikeGraph(c *engine.Call) error {
	h, ok := m.spikes.Events()[string(c.Args[2])]
	if !ok {
		return engine.Errorf("ERR No samples available for event '%s'", engine.Quotable(c.Args[2]))
	}
	const width = 50
	text := headline(string(c.Args[2]), h)
	for _, s := range h.Samples {
		bar := strings.Repeat("#", 1+int((width-1)*s.Took/h.Worst))
		text += fmt.Sprintf("%6ds ago %s %d ms\n", c.Now/1000-s.Unix, bar, s.Took.Milliseconds())
	}
	c.Reply.Verbatim("txt", text)
	return nil
}

func (m *latencyMonitor) spikeReport(c *engine.Call) error {
	events, text := m.spikes.Events(), ""
	for _, name := range slices.Sorted(maps.Keys(events)) {
		text += headline(name, events[name])
	}
	switch threshold := c.Settings.LatencyMonitorThreshold; {
	case text != "":
		text += "LATENCY HISTORY says when these happened, and SLOWLOG GET which commands were slow.\n"
	case threshold == 0:
		text = "Spikes are not being recorded. To start: CONFIG SET latency-monitor-threshold <milliseconds>\n"
	default:
		text = fmt.Sprintf("Nothing has taken %v or longer.\n", threshold)
	}
	c.Reply.Verbatim("txt", text)
	return nil
}

func (m *latencyMonitor) forgetSpikes(c *engine.Call) error {
	c.Reply.Int(m.spikes.Forget(c.Strings(2)...))
	return nil
}

func histograms(c *engine.Call) error {
	named := map[*engine.Command]bool{}
	for _, name := range c.Args[2:] {
		if cmd := c.Engine.Table.Named(name); cmd != nil {
			named[cmd] = true
		}
	}
	c.FlushStats()
	all, start, n := c.Engine.Stats.ByID(), c.Reply.Mark(), 0
	for id, cmd := range c.Engine.Table.All() {
		wanted := c.Settings.LatencyTracking && (len(c.Args) == 2 || named[cmd] || named[cmd.Parent])
		if stats := all[id]; wanted && stats != nil && stats.Calls > 0 {
			c.Reply.Field(cmd.FullName).Map(2)
			c.Reply.Field("calls").Int64(stats.Calls)
			writeHistogram(c.Reply.Field("histogram_usec"), &stats.Latencies)
			n++
		}
	}
	c.Reply.MapAt(start, n)
	return nil
}

// writeHistogram counts the calls under 1024 ns, 2048 ns and so on, and leaves out the steps that add none.
func writeHistogram(w *resp.Writer, h *stats.Histogram) {
	start, steps := w.Mark(), 0
	var seen, shown int64
	for i, n := range h {
		seen += n
		if bound := h.Bound(i); bound > time.Microsecond && bound&(bound-1) == 0 && seen > shown {
			w.Int64(bound.Microseconds())
			w.Int64(seen)
			shown, steps = seen, steps+1
		}
	}
	w.MapAt(start, steps)
}
