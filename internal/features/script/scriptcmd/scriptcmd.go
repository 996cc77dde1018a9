// Package scriptcmd holds the commands that run Lua: EVAL, FCALL, SCRIPT and FUNCTION.
//
// A script whose source shows that it uses only its declared keys locks those, and runs beside any other. The
// rest run one at a time, and lock each shard as they come to it (confine.go). Both keep their shards until they end.
// Its commands go through the engine like any others; the journal gets their effects, never the script.
package scriptcmd

import (
	"context"
	"log/slog"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
)

// scripting is one server's scripts and functions.
type scripting struct {
	engine    *engine.Engine
	scripts   script.Cache
	functions script.Registry
	runs      runs
}

// Commands declares the family, and gives the engine its fields of INFO and its Functions.
func Commands(e *engine.Engine) []*engine.Command {
	s := &scripting{engine: e}
	s.scripts.Memory, s.functions.Memory = budget{e.Memory}, budget{e.Memory}
	e.AddState(&engine.State{Name: engine.FunctionState, Save: s.saveLibraries, Load: s.loadLibraries})
	e.AddInfo("memory", s.memoryInfo)
	e.AddInfo("stats", func(_ *engine.Call, info *engine.Info) {
		_, evictions := s.scripts.Usage()
		info.Int("evicted_scripts", evictions)
	})
	e.Go(s.runs.interruptAtEnd)
	e.OnResetStats(s.scripts.ResetEvictions)
	commands := append(s.runCommands(), s.scriptCommand(), s.functionCommand())
	for _, cmd := range commands {
		cmd.Flags |= engine.Scripting
		for _, sub := range cmd.Subcommands {
			sub.Flags |= engine.Scripting
		}
	}
	return engine.InGroup("scripting", commands...)
}

func (s *scripting) saveLibraries(_ *engine.Call, to *engine.SavedState) {
	for _, library := range s.functions.Libraries() {
		to.Libraries = append(to.Libraries, []byte(library.Source))
	}
}

// loadLibraries loads them all, or fails and changes nothing.
func (s *scripting) loadLibraries(_ *engine.Call, from *engine.SavedState) error {
	options := script.LoadOptions{Policy: script.Flush, Logger: s, Trusted: true}
	if from.Add && from.Replace {
		options.Policy = script.Replace
	} else if from.Add {
		options.Policy = script.Append
	}
	return loadError(s.functions.Restore(from.Libraries, options))
}

// memoryInfo gives the size of compiled code for that of a Lua heap, as there is none between runs.
func (s *scripting) memoryInfo(_ *engine.Call, info *engine.Info) {
	scripts, _ := s.scripts.Usage()
	functions, libraries := s.functions.Usage()
	info.Bytes("used_memory_lua", int64(scripts.CodeBytes))
	info.Int("used_memory_vm_eval", scripts.CodeBytes)
	info.Int("used_memory_scripts_eval", scripts.SourceBytes)
	info.Int("number_of_cached_scripts", scripts.Programs)
	info.Int("number_of_functions", functions.Programs)
	info.Int("number_of_libraries", libraries)
	info.Int("used_memory_vm_functions", functions.CodeBytes)
	info.Bytes("used_memory_vm_total", int64(scripts.CodeBytes+functions.CodeBytes))
	info.Int("used_memory_functions", functions.SourceBytes)
	info.Bytes("used_memory_scripts", int64(scripts.SourceBytes+functions.SourceBytes))
}

var logLevels = [...]slog.Level{slog.LevelDebug, slog.LevelInfo - 2, slog.LevelInfo, slog.LevelWarn}

// Log writes a message of redis.log.
func (s *scripting) Log(level int, message string) {
	s.engine.Log.Log(context.Background(), logLevels[level], "script", "message", message)
}

// flushMode checks the optional ASYNC or SYNC, which make no difference: the collector frees the memory.
func flushMode(c *engine.Call) (valid bool) {
	return len(c.Args) == 2 || len(c.Args) == 3 && (c.Is(2, "sync") || c.Is(2, "async"))
}

// Tips for cluster clients.
const (
	anyShard = "request_policy:all_shards response_policy:one_succeeded"
)
