package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// An event is something that the load is to bring about, without which the run proves little.
type event struct {
	name, key string // The key is its count's in a tally.
}

// counted is an event that the load counts itself. The others are read from the servers.
func counted(name string) event      { return event{name, name} }
func rises(name, field string) event { return event{name, "+" + field} }
func falls(name, field string) event { return event{name, "-" + field} }

var sharedEvents = []event{
	rises("Commands", "total_commands_processed"),
	rises("Connections", "total_connections_received"),
	counted(episodesRun),
	counted(samplesBuilt),
	counted(abandoned),
	rises("Ends of pipes opened to lend values to the kernel", pipesField),
	rises("Keys expired", "expired_keys"),
	rises("Fields expired", "expired_subkeys"),
	rises("Keys evicted", "evicted_keys"),
	rises("Values compressed, at least", "compressed_values"),
	rises("Dictionaries trained, at least", "compression_dictionaries"),
	falls("Dictionaries dropped, at least", "compression_dictionaries"),
	rises("Snapshots", "rdb_saves"),
	rises("Indexes created", "cmdstat_ft.create"),
	rises("Indexes dropped", "cmdstat_ft.dropindex"),
	rises("Searches", "cmdstat_ft.search"),
	rises("Aggregations", "cmdstat_ft.aggregate"),
	rises("Cursors read", "cmdstat_ft.cursor|read"),
	rises("Runs of HOTKEYS", "cmdstat_hotkeys|start"),
}

// A tally counts events, on all the servers of a deployment together.
type tally struct {
	mu     sync.Mutex
	counts map[string]float64
}

func (t *tally) add(key string, count float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]float64{}
	}
	t.counts[key] += count
}

// addChanges counts how far each field has risen or fallen between two readings of one process.
func (t *tally) addChanges(before, after reading) {
	for field, value := range after {
		if change := value - before[field]; change > 0 {
			t.add("+"+field, change)
		} else if change < 0 {
			t.add("-"+field, -change)
		}
	}
}

// printEvents prints the counts, and returns an error for each that is zero.
func printEvents(deployments []*deployment) (missing error) {
	all := slices.Clone(sharedEvents)
	fmt.Print("\n| What happened |")
	for _, d := range deployments {
		fmt.Print(" In the ", d.name, " |")
		all = append(all, d.events...)
	}
	fmt.Print("\n|---|", strings.Repeat("--:|", len(deployments)), "\n")
	for i, e := range all {
		fmt.Print("| ", e.name, " |")
		for _, d := range deployments {
			if i >= len(sharedEvents) && !slices.Contains(d.events, e) {
				fmt.Print(" |")
				continue
			}
			count := d.tally.counts[e.key]
			if fmt.Printf(" %.0f |", count); count == 0 {
				missing = errors.Join(missing, fmt.Errorf("%s: none of: %s", d.name, e.name))
			}
		}
		fmt.Println()
	}
	return missing
}
