package scriptcmd

import (
	"errors"

	"github.com/redstartdb/redstart/internal/base/glob"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const engineName = "LUA"

func (s *scripting) functionCommand() *engine.Command {
	const changes = engine.Write | engine.NoScript | engine.Exclusive
	return &engine.Command{
		Name: "function", Arity: -2, Summary: "Manages libraries of Lua functions.", Complexity: "That of the subcommand",
		Subcommands: []*engine.Command{
			{Name: "delete", Arity: 3, Flags: changes, Run: s.deleteLibrary, Syntax: "library-name", Tips: engine.TipEveryShard,
				Summary: "Removes a library and its functions.", Complexity: "O(N) for N functions in the library"},
			{Name: "dump", Arity: 2, Flags: engine.NoScript, Run: s.dumpLibraries,
				Summary: "Returns all libraries in the form that FUNCTION RESTORE reads.", Complexity: "O(N) for N bytes of source"},
			{Name: "flush", Arity: -2, Flags: changes, Run: s.flushLibraries, Syntax: "[ASYNC | SYNC]", Tips: engine.TipEveryShard,
				Summary: "Removes all libraries.", Complexity: "O(1)"},
			{Name: "kill", Arity: 2, Flags: aboutBusy, Tips: anyShard,
				Run:     func(c *engine.Call) error { return s.runs.kill(c, true) },
				Summary: "Stops the running function, if it has not written.", Complexity: "O(1)"},
			{Name: "list", Arity: -2, Flags: engine.NoScript, Run: s.listLibraries, Tips: "nondeterministic_output_order",
				Syntax:  "[LIBRARYNAME library-name-pattern] [WITHCODE]",
				Summary: "Describes the libraries and their functions.", Complexity: "O(N) for N functions"},
			{Name: "load", Arity: -3, Flags: changes | engine.DenyOOM, Run: s.loadLibrary, Syntax: "[REPLACE] function-code", Tips: engine.TipEveryShard,
				Summary: "Adds a library, which is saved and replicated with the data.", Complexity: "O(N) for N bytes of source"},
			{Name: "restore", Arity: -3, Flags: changes | engine.DenyOOM, Run: s.restoreLibraries, Tips: engine.TipEveryShard,
				Syntax:  "serialized-value [FLUSH | APPEND | REPLACE]",
				Summary: "Adds the libraries that FUNCTION DUMP returned.", Complexity: "O(N) for N bytes of source"},
			{Name: "stats", Arity: 2, Flags: engine.NoScript | engine.AllowBusy, Run: s.functionStats,
				Tips:    "nondeterministic_output request_policy:all_shards response_policy:special",
				Summary: "Shows the running function and counts the loaded ones.", Complexity: "O(1)"},
			engine.Help(),
		},
	}
}

func (s *scripting) loadOptions(c *engine.Call, policy script.Policy) script.LoadOptions {
	return script.LoadOptions{Policy: policy, Logger: s, Trusted: c.Session.Replaying()}
}

func (s *scripting) loadLibrary(c *engine.Call) error {
	policy, last := script.Append, len(c.Args)-1
	for i := 2; i < last; i++ {
		if policy = script.Replace; !c.Is(i, "replace") {
			return engine.Errorf("ERR Unknown option given: %s", c.Args[i])
		}
	}
	name, err := s.functions.Load(c.Args[last], s.loadOptions(c, policy))
	if err != nil {
		return loadError(err)
	}
	c.ChangedServer()
	c.Reply.String(name)
	return nil
}

func (s *scripting) deleteLibrary(c *engine.Call) error {
	if !s.functions.Delete(string(c.Args[2])) {
		return engine.Error("ERR Library not found")
	}
	c.ChangedServer()
	c.Reply.OK()
	return nil
}

func (s *scripting) flushLibraries(c *engine.Call) error {
	if len(c.Args) > 3 {
		return c.SubcommandSyntaxError()
	}
	if !flushMode(c) {
		return engine.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	return s.restore(c, nil, script.Flush)
}

func (s *scripting) dumpLibraries(c *engine.Call) error {
	var payload []byte
	for _, library := range s.functions.Libraries() {
		payload = rdb.AppendFunction(payload, library.Source)
	}
	c.Reply.Bulk(rdb.AppendDumpFooter(payload, 0, rdb.BaseVersion))
	return nil
}

func (s *scripting) restoreLibraries(c *engine.Call) error {
	policy := script.Append
	switch {
	case len(c.Args) > 4:
		return c.SubcommandSyntaxError()
	case c.Is(3, "replace"):
		policy = script.Replace
	case c.Is(3, "flush"):
		policy = script.Flush
	case len(c.Args) == 4 && !c.Is(3, "append"):
		return engine.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	sources, err := rdb.ReadFunctionDump(c.Args[2])
	if errors.Is(err, rdb.ErrFooter) {
		return engine.Error("ERR DUMP payload version or checksum are wrong")
	} else if err != nil {
		return engine.Error("ERR given type is not a function")
	}
	return s.restore(c, sources, policy)
}

func (s *scripting) restore(c *engine.Call, sources [][]byte, policy script.Policy) error {
	if err := s.functions.Restore(sources, s.loadOptions(c, policy)); err != nil {
		return loadError(err)
	}
	c.ChangedServer()
	c.Reply.OK()
	return nil
}

func (s *scripting) listLibraries(c *engine.Call) error {
	pattern, hasPattern, withCode := []byte("*"), false, false
	for i := 2; i < len(c.Args); i++ {
		switch {
		case !withCode && c.Is(i, "withcode"):
			withCode = true
		case hasPattern || !c.Is(i, "libraryname"):
			return engine.Errorf("ERR Unknown argument %s", c.Args[i])
		case i+1 == len(c.Args):
			return engine.Error("ERR library name argument was not given")
		default:
			i++
			pattern, hasPattern = c.Args[i], true
		}
	}
	start, count := c.Reply.Mark(), 0
	for _, library := range s.functions.Libraries() {
		if glob.MatchFold(pattern, []byte(library.Name)) {
			describeLibrary(c.Reply, library, withCode)
			count++
		}
	}
	c.Reply.ArrayAt(start, count)
	return nil
}

func describeLibrary(out *resp.Writer, library *script.Library, withCode bool) {
	start, fields := out.Mark(), 3
	out.String("library_name")
	out.String(library.Name)
	out.String("engine")
	out.String(engineName)
	out.String("functions")
	out.Array(len(library.Functions))
	for _, function := range library.Functions {
		describeFunction(out, function)
	}
	if withCode {
		out.String("library_code")
		out.String(library.Source)
		fields++
	}
	out.MapAt(start, fields)
}

func describeFunction(out *resp.Writer, function *script.Program) {
	out.Map(3)
	out.String("name")
	out.String(function.Name)
	out.String("description")
	if function.Description == nil {
		out.Null()
	} else {
		out.String(*function.Description)
	}
	out.String("flags")
	names := function.Flags.Names()
	out.Set(len(names))
	for _, name := range names {
		out.Status(name)
	}
}

func (s *scripting) functionStats(c *engine.Call) error {
	out := c.Reply
	out.Map(2)
	out.String("running_script")
	if err := s.runs.describeBusy(out); err != nil {
		return err
	}
	usage, libraries := s.functions.Usage()
	out.String("engines")
	out.Map(1)
	out.String(engineName)
	out.Map(2)
	out.String("libraries_count")
	out.Int(libraries)
	out.String("functions_count")
	out.Int(usage.Programs)
	return nil
}
