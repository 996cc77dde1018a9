package scriptcmd

import (
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
)

const errNoScript engine.Error = "NOSCRIPT No matching script. Please use EVAL."

const shaLength = 40

// aboutBusy commands wait until the scripts that are running have ended or are busy, as they do on Redis.
const aboutBusy = engine.NoScript | engine.AllowBusy | engine.Exclusive

func (s *scripting) runCommands() (commands []*engine.Command) {
	const flags = engine.NoScript | engine.Stale | engine.SkipMonitor | engine.NoMandatoryKeys | engine.Reaching
	for _, form := range []struct {
		name, subject, summary string
		run                    func(*engine.Call) error
		reaches                func(*engine.Call, [][]byte) bool
		declared               func(subject []byte) script.Flags
	}{
		{"eval", "script", "Runs a Lua script", s.eval, s.evalReaches, script.FlagsOf},
		{"evalsha", "sha1", "Runs the cached Lua script with a SHA-1", s.evalSHA, s.evalSHAReaches, declaredBy(s.scripts.Find)},
		{"fcall", "function", "Calls a function of a loaded library", s.fcall, s.fcallReaches, declaredBy(s.functions.Find)},
	} {
		cmd := engine.Command{
			Name: form.name, Arity: -3, Flags: flags | engine.MayReplicate, Run: form.run, Reaches: form.reaches,
			Keys:     engine.CountedKeys(2, engine.RW|engine.Access|engine.Update),
			FlagsFor: func(c *engine.Call) engine.Flags { return callFlags(c.Command.Flags, form.declared(c.Args[1])) },
			Syntax:   form.subject + " numkeys [key [key ...]] [arg [arg ...]]",
			Summary:  form.summary + ".", Complexity: "That of the Lua code",
		}
		readOnly := cmd
		readOnly.Name, readOnly.Summary = form.name+"_ro", form.summary+", and lets it only read."
		readOnly.Flags, readOnly.Keys = flags|engine.ReadOnly, engine.CountedKeys(2, engine.RO|engine.Access)
		commands = append(commands, &cmd, &readOnly)
	}
	return commands
}

func declaredBy(find func(name []byte) *script.Program) func([]byte) script.Flags {
	return func(name []byte) script.Flags {
		if program := find(name); program != nil {
			return program.Flags
		}
		return script.Undeclared
	}
}

// callFlags lets the guards judge a program that declares its needs before it starts.
func callFlags(flags engine.Flags, declared script.Flags) engine.Flags {
	if declared.Has(script.Undeclared) {
		return flags &^ engine.Stale
	}
	flags &^= engine.MayReplicate
	if !declared.Has(script.AllowStale) {
		flags &^= engine.Stale
	}
	if !declared.Has(script.NoWrites) {
		flags |= engine.Write
	}
	if !declared.Has(script.NoWrites | script.AllowOOM) {
		flags |= engine.DenyOOM
	}
	return flags
}

func keyCount(c *engine.Call, notInteger error) (int, error) {
	switch n, ok := number.ParseInt(c.Args[2]); {
	case !ok:
		return 0, notInteger
	case n > int64(len(c.Args)-3):
		return 0, engine.Error("ERR Number of keys can't be greater than number of args")
	case n < 0:
		return 0, engine.Error("ERR Number of keys can't be negative")
	default:
		return int(n), nil
	}
}

func (s *scripting) eval(c *engine.Call) error {
	keys, err := keyCount(c, engine.ErrNotInteger)
	if err != nil {
		return err
	}
	program, err := s.scripts.Load(c.Args[1], false)
	if err != nil {
		return loadError(err)
	}
	return s.execute(c, program, keys)
}

func (s *scripting) evalSHA(c *engine.Call) error {
	if len(c.Args[1]) != shaLength {
		return errNoScript
	}
	keys, err := keyCount(c, engine.ErrNotInteger)
	if err != nil {
		return err
	}
	program := s.scripts.Find(c.Args[1])
	if program == nil || !c.MayReach() && !s.isConfined(program) { // It has been loaded only since the locks were taken.
		return errNoScript
	}
	return s.execute(c, program, keys)
}

func (s *scripting) fcall(c *engine.Call) error {
	program := s.functions.Find(c.Args[1])
	if program == nil {
		return engine.Error("ERR Function not found")
	}
	keys, err := keyCount(c, engine.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	return s.execute(c, program, keys)
}

func (s *scripting) scriptCommand() *engine.Command {
	return &engine.Command{
		Name: "script", Arity: -2, Summary: "Manages the cache of Lua scripts.", Complexity: "That of the subcommand",
		Subcommands: []*engine.Command{
			{Name: "debug", Arity: 3, Flags: engine.NoScript, Run: debugScript, Syntax: "<YES | SYNC | NO>",
				Summary: "Accepts NO. There is no debugger to turn on.", Complexity: "O(1)"},
			{Name: "exists", Arity: -3, Flags: engine.NoScript, Run: s.scriptsExist, Syntax: "sha1 [sha1 ...]",
				Tips:    "request_policy:all_shards response_policy:agg_logical_and",
				Summary: "Tells which scripts are in the cache.", Complexity: "O(N) for N scripts"},
			{Name: "flush", Arity: -2, Flags: engine.NoScript, Run: s.flushScripts, Syntax: "[ASYNC | SYNC]", Tips: engine.TipEveryNode,
				Summary: "Empties the cache of scripts.", Complexity: "O(1)"},
			{Name: "kill", Arity: 2, Flags: aboutBusy, Tips: anyShard,
				Run:     func(c *engine.Call) error { return s.runs.kill(c, false) },
				Summary: "Stops the running script, if it has not written.", Complexity: "O(1)"},
			{Name: "load", Arity: 3, Flags: engine.NoScript | engine.Stale, Run: s.loadScript, Syntax: "script", Tips: engine.TipEveryNode,
				Summary: "Compiles a script into the cache and returns its SHA-1.", Complexity: "O(N) for N bytes of source"},
			engine.Help(),
		},
	}
}

func debugScript(c *engine.Call) error {
	switch {
	case c.Is(2, "yes"), c.Is(2, "sync"):
		return engine.Error("ERR This server has no Lua debugger")
	case !c.Is(2, "no"):
		return engine.Error("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	}
	c.Reply.OK()
	return nil
}

func (s *scripting) scriptsExist(c *engine.Call) error {
	c.Reply.Array(len(c.Args) - 2)
	for _, sha := range c.Args[2:] {
		c.Reply.Flag(s.scripts.Has(sha))
	}
	return nil
}

func (s *scripting) flushScripts(c *engine.Call) error {
	if !flushMode(c) {
		return engine.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	s.scripts.Flush()
	c.Reply.OK()
	return nil
}

func (s *scripting) loadScript(c *engine.Call) error {
	program, err := s.scripts.Load(c.Args[2], true)
	if err != nil {
		return loadError(err)
	}
	c.Reply.String(program.Name)
	return nil
}
