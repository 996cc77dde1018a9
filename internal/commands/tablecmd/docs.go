package tablecmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func docs(c *engine.Call) error {
	writeDocs(c.Reply, slices.DeleteFunc(chosen(c), func(cmd *engine.Command) bool { return cmd == nil }), map[string][]argument{})
	return nil
}

// writeDocs parses each syntax once, however often a command is named.
func writeDocs(w *resp.Writer, commands []*engine.Command, parsed map[string][]argument) {
	w.Map(len(commands))
	for _, cmd := range commands {
		if w.Overflowed {
			return
		}
		f := w.Field(cmd.FullName).BeginMap((*resp.Writer).String)
		f.AddText("summary", cmd.Summary)
		f.AddText("group", cmd.Group)
		f.AddText("complexity", cmd.Complexity)
		f.AddText("module", cmd.Module.Name)
		if cmd.Syntax != "" {
			if parsed[cmd.Syntax] == nil {
				parsed[cmd.Syntax] = parseSyntax(cmd.Syntax)
			}
			writeArguments(f.Add("arguments"), parsed[cmd.Syntax])
		}
		if cmd.Subcommands != nil {
			writeDocs(f.Add("subcommands"), cmd.Subcommands, parsed)
		}
		f.End()
	}
}

func writeArguments(w *resp.Writer, args []argument) {
	w.Array(len(args))
	for _, a := range args {
		f := w.BeginMap((*resp.Writer).String)
		f.AddText("name", a.name)
		f.AddText("type", a.kind)
		if a.parts == nil {
			f.AddText("display_text", a.name)
		}
		f.AddText("token", a.token)
		if a.flags != 0 {
			writeWords(f.Add("flags"), bitNames(a.flags, argumentFlagNames))
		}
		if a.parts != nil {
			writeArguments(f.Add("arguments"), a.parts)
		}
		f.End()
	}
}
