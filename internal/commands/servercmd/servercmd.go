// Package servercmd holds the commands on the server as a whole: CONFIG, DEBUG, TIME, LOLWUT and MODULE.
package servercmd

import (
	"context"
	"fmt"

	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/engine"
)

// Commands declares the family. switchJournal, unless it is nil, makes a change of appendonly take effect.
func Commands(e *engine.Engine, switchJournal func(context.Context) error) []*engine.Command {
	e.AddInfo("modules", modulesInfo)
	e.AddDebug(debugSubcommands()...)
	return engine.InGroup("server", configCommand(switchJournal), &engine.Command{
		Name: "debug", Syntax: "subcommand [arg [arg ...]]", Arity: -2, Flags: admin | engine.Exclusive, Run: debug,
		Summary: "Helps to test the server. It is refused unless enable-debug-command allows it.", Complexity: "That of the subcommand",
	}, &engine.Command{
		Name: "time", Arity: 1, Flags: engine.Loading | engine.Stale | engine.Fast, Tips: "nondeterministic_output", Run: currentTime,
		Summary: "Returns the Unix time, in seconds and microseconds.", Complexity: "O(1)",
	}, &engine.Command{
		Name: "lolwut", Syntax: "[VERSION version]", Arity: -1, Flags: engine.ReadOnly | engine.Fast, Run: lolwut,
		Summary: "Draws a bird and names the version.", Complexity: "O(1)",
	}, &engine.Command{
		Name: "module", Arity: -2, Summary: "Answers questions about modules. None can be loaded.", Subcommands: []*engine.Command{{
			Name: "list", Arity: 2, Flags: engine.Admin | engine.NoScript, Tips: "nondeterministic_output_order", Run: listModules,
			Summary: "Lists what is built in here and is a module in Redis, as clients look for it there.", Complexity: "O(1)",
		}, noLoading("load", "path [arg ...]", -3), noLoading("loadex", "path [CONFIG name value ...] [ARGS arg ...]", -3), noLoading("unload", "name", 3), engine.Help()},
	})
}

func noLoading(name, syntax string, arity int) *engine.Command {
	return &engine.Command{
		Name: name, Syntax: syntax, Arity: arity, Flags: engine.Admin | engine.NoScript | engine.NoAsyncLoading,
		Summary: "Always fails, as modules cannot be loaded or unloaded.", Complexity: "O(1)",
		Run: func(*engine.Call) error {
			return engine.Error("ERR MODULE command not allowed. Those that MODULE LIST shows are built in, and no other can be loaded.")
		},
	}
}

const admin = engine.Admin | engine.NoScript | engine.Loading | engine.Stale

func currentTime(c *engine.Call) error {
	now := c.Engine.Clock()
	c.Reply.Array(2)
	c.Reply.BulkInt(now.Unix())
	c.Reply.BulkInt(int64(now.Nanosecond() / 1000))
	return nil
}

const bird = `     __
    (o )>
 \\\\_//)
  \_/_)
   _|_
`

func lolwut(c *engine.Call) error {
	if len(c.Args) > 2 && c.Is(1, "version") {
		if _, err := c.Int(2); err != nil {
			return err
		}
	}
	c.Reply.Verbatim("txt", bird+"Redstart "+version.Number+", in place of Redis ver. "+version.Redis+"\n")
	return nil
}

func listModules(c *engine.Call) error {
	c.Engine.Table.WriteModules(c.Reply)
	return nil
}

func modulesInfo(c *engine.Call, info *engine.Info) {
	for _, m := range c.Engine.Table.Modules() {
		info.Text("module", fmt.Sprintf("name=%s,ver=%d,api=1,filters=0,usedby=[],using=[],options=[]", m.Name, m.Version))
	}
}
