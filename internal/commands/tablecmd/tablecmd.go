// Package tablecmd describes the command table: to clients through COMMAND, and
// to people as the command reference.
package tablecmd

import (
	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/glob"
	"github.com/redstartdb/redstart/internal/engine"
)

// Command declares COMMAND.
func Command() *engine.Command {
	const (
		flags     = engine.Loading | engine.Stale
		unordered = "nondeterministic_output_order"
	)
	subcommands := []*engine.Command{{
		Name: "count", Arity: 2, Flags: flags, Run: count,
		Summary: "Counts the commands.", Complexity: "O(N) for N commands",
	}, {
		Name: "list", Syntax: "[FILTERBY <MODULE name | ACLCAT category | PATTERN pattern>]", Arity: -2, Flags: flags, Tips: unordered, Run: list,
		Summary: "Lists the names of commands and subcommands.", Complexity: "O(N) for N commands",
	}, {
		Name: "info", Syntax: "[command [command ...]]", Arity: -2, Flags: flags, Tips: unordered, Run: info,
		Summary: "Returns the arity, flags, keys and categories of commands.", Complexity: "O(N) for N commands",
	}, {
		Name: "docs", Syntax: "[command [command ...]]", Arity: -2, Flags: flags, Tips: unordered, Run: docs,
		Summary: "Returns the summary, complexity and arguments of commands.", Complexity: "O(N) for N commands",
	}, {
		Name: "getkeys", Syntax: "command [arg [arg ...]]", Arity: -3, Flags: flags, Run: getKeys,
		Summary: "Picks out the keys of a request.", Complexity: "O(N) for N arguments",
	}, {
		Name: "getkeysandflags", Syntax: "command [arg [arg ...]]", Arity: -3, Flags: flags, Run: getKeys,
		Summary: "Picks out the keys of a request, with what it does to each.", Complexity: "O(N) for N arguments",
	}, engine.Help()}
	for _, sub := range subcommands {
		sub.Categories = "connection"
	}
	return &engine.Command{
		Name: "command", Arity: -1, Group: "server", Flags: flags, Categories: "connection", Tips: unordered, Run: info,
		Summary: "Describes every command.", Complexity: "O(N) for N commands", Subcommands: subcommands,
	}
}

// offered reports whether rename-command has left a command its name. A new name is a secret, and is never listed.
func offered(e *engine.Engine, cmd *engine.Command) bool {
	return e.Visible.Named([]byte(cmd.FullName)) == cmd
}

// chosen returns the commands that the arguments name, with nil for unknown ones, or else all but the subcommands.
func chosen(c *engine.Call) (commands []*engine.Command) {
	for _, name := range c.Args[min(len(c.Args), 2):] {
		commands = append(commands, c.Engine.Visible.Named(name))
	}
	if commands != nil {
		return commands
	}
	for _, cmd := range c.Engine.Table.All() {
		if cmd.Parent == nil && offered(c.Engine, cmd) {
			commands = append(commands, cmd)
		}
	}
	return commands
}

func count(c *engine.Call) error {
	c.Reply.Int(len(chosen(c)))
	return nil
}

func list(c *engine.Call) error {
	var passes func(*engine.Command) bool
	switch {
	case len(c.Args) == 2:
		passes = func(*engine.Command) bool { return true }
	case len(c.Args) != 5 || !c.Is(2, "filterby"):
		return engine.ErrSyntax
	case c.Is(3, "module"):
		passes = func(cmd *engine.Command) bool { return cmd.Module.Name != "" && cmd.Module.Name == string(c.Args[4]) }
	case c.Is(3, "aclcat"):
		category, _ := acl.CategoryNamed(string(c.Args[4]))
		passes = func(cmd *engine.Command) bool { return cmd.ACLCategories()&category != 0 }
	case c.Is(3, "pattern"):
		passes = func(cmd *engine.Command) bool { return glob.MatchFold(c.Args[4], []byte(cmd.FullName)) }
	default:
		return engine.ErrSyntax
	}
	c.Reply.Strings(c.Engine.Table.Names(func(cmd *engine.Command) bool { return passes(cmd) && offered(c.Engine, cmd) })...)
	return nil
}

func getKeys(c *engine.Call) error {
	args := c.Args[2:]
	cmd, err := c.Engine.Visible.Resolve(args)
	switch {
	case cmd == nil:
		return engine.Error("ERR Invalid command specified")
	case len(cmd.Keys) == 0 || cmd.Keys[0].Flags&engine.NotKey != 0:
		return engine.Error("ERR The command has no key arguments")
	case err != nil:
		return engine.Error("ERR Invalid number of arguments specified for command")
	}
	var uses engine.KeyUses
	if !uses.Find(cmd, args) {
		uses.All = nil
	}
	if len(uses.All) == 0 && !cmd.Flags.Has(engine.NoMandatoryKeys) {
		return engine.Error("ERR Invalid arguments specified for command")
	}
	c.Reply.Array(len(uses.All))
	for _, use := range uses.All {
		if c.Command.Name == "getkeys" {
			c.Reply.Bulk(args[use.Index])
			continue
		}
		c.Reply.Array(2)
		c.Reply.Bulk(args[use.Index])
		writeWords(c.Reply, bitNames(use.Flags, keyFlagNames))
	}
	return nil
}
