package engine

import (
	"crypto/rand"
	"encoding/hex"
	"time"

	"github.com/redstartdb/redstart/internal/engine/stats"
)

// An Info is the fields of one section of INFO.
type Info = stats.Info

// reports holds what features have added to INFO, CONFIG RESETSTAT, DEBUG and LATENCY. It does not change once sessions exist.
type reports struct {
	info    map[string][]func(*Call, *Info)
	resets  []func()
	debug   []*Command
	latency []func(string, time.Duration)
}

// AddInfo adds fields to a section of INFO, named in lower case. fill runs
// inside the gate, beside other commands, and may Visit shards.
func (e *Engine) AddInfo(section string, fill func(*Call, *Info)) {
	if e.reports.info == nil {
		e.reports.info = map[string][]func(*Call, *Info){}
	}
	e.reports.info[section] = append(e.reports.info[section], fill)
}

// BeginInfo is AddInfo for the fields that open a section.
func (e *Engine) BeginInfo(section string, fill func(*Call, *Info)) {
	e.AddInfo(section, fill)
	fills := e.reports.info[section]
	copy(fills[1:], fills)
	fills[0] = fill
}

// Info returns a section of INFO, for a Roaming command.
func (c *Call) Info(section string) (info Info) {
	for _, fill := range c.Engine.reports.info[section] {
		fill(c, &info)
	}
	return info
}

// OnResetStats adds work to CONFIG RESETSTAT. It runs with the gate held exclusively.
func (e *Engine) OnResetStats(reset func()) { e.reports.resets = append(e.reports.resets, reset) }

// ResetStats zeroes the engine's figures, for a command that is Exclusive.
func (c *Call) ResetStats() {
	e := c.Engine
	c.FlushStats()
	e.Stats.Reset()
	e.Counters.Reset()
	e.ACL.Log.ResetTotals()
	for _, reset := range e.reports.resets {
		reset()
	}
}

// FlushStats adds the commands that came before this one in its batch to Engine.Stats.
func (c *Call) FlushStats() { c.worker.flushSamples() }

// AddDebug adds subcommands to DEBUG, which is Exclusive. They are in no Table,
// and need only Name, Arity, Syntax, Summary and Run.
func (e *Engine) AddDebug(commands ...*Command) {
	e.reports.debug = append(e.reports.debug, commands...)
}

// DebugCommands returns the subcommands of DEBUG.
func (e *Engine) DebugCommands() []*Command { return e.reports.debug }

// OnLatency adds a listener to NoteLatency.
func (e *Engine) OnLatency(note func(event string, took time.Duration)) {
	e.reports.latency = append(e.reports.latency, note)
}

// NoteLatency says how long an event such as "expire-cycle" held clients up.
func (e *Engine) NoteLatency(event string, took time.Duration) {
	for _, note := range e.reports.latency {
		note(event, took)
	}
}

// RandomID returns 40 random hexadecimal digits, the form of Redis's run and replication IDs.
func RandomID() string {
	var id [20]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}
