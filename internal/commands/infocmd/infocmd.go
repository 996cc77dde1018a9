// Package infocmd holds INFO and MEMORY, and the fields of INFO that belong to no
// feature in particular. Features add theirs with Engine.AddInfo.
package infocmd

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
)

// Commands declares INFO and MEMORY.
func Commands(e *engine.Engine) []*engine.Command {
	m := newMeter(e)
	e.BeginInfo("server", m.server)
	e.BeginInfo("clients", clients)
	e.BeginInfo("memory", m.memory)
	e.BeginInfo("stats", m.stats)
	e.BeginInfo("cpu", cpu)
	e.BeginInfo("commandstats", commandStats)
	e.BeginInfo("errorstats", errorStats)
	e.BeginInfo("latencystats", latencyStats)
	e.BeginInfo("keyspace", keyspaceInfo)
	return engine.InGroup("server", m.memoryCommand(), &engine.Command{
		Name: "info", Syntax: "[section [section ...]]", Arity: -1, Categories: "dangerous", Run: info,
		Flags: engine.Loading | engine.Stale | engine.Roaming, Tips: perShardTips,
		Summary: "Returns figures about the server, in sections.", Complexity: "O(N) for N connections",
	})
}

const perShardTips = "nondeterministic_output request_policy:all_shards response_policy:special"

var sections = strings.Fields("Server Clients Memory Persistence Stats Replication CPU Hotkeys Modules Commandstats Errorstats Latencystats Cluster Keyspace")

func info(c *engine.Call) error {
	named := func(word string) bool {
		return slices.ContainsFunc(c.Args[1:], func(arg []byte) bool { return engine.Is(arg, word) })
	}
	all, usual := named("all") || named("everything"), named("default") || len(c.Args) == 1
	var text strings.Builder
	for _, title := range sections {
		isUsual := title != "Commandstats" && title != "Latencystats"
		if wanted := all || usual && isUsual || named(title); !wanted {
			continue
		}
		if text.Len() > 0 {
			text.WriteString("\r\n")
		}
		text.WriteString("# " + title + "\r\n")
		for _, field := range c.Info(strings.ToLower(title)) {
			text.WriteString(oneLine.Replace(field.Name+":"+field.Value) + "\r\n")
		}
	}
	c.Reply.Verbatim("txt", text.String())
	return nil
}

var oneLine = strings.NewReplacer("\r", "_", "\n", "_")
