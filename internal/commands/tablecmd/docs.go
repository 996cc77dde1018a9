package tablecmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func docs(c *engine.Call) error {
	writeDocs(c.Reply, slices.DeleteFunc(chosen(c), func(cmd *engine.Command) bool { return cmd == nil }))
	return nil
}

func writeDocs(w *resp.Writer, commands []*engine.Command) {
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
			writeArguments(f.Add("arguments"), parseSyntax(cmd.Syntax))
		}
		if cmd.Subcommands != nil {
			writeDocs(f.Add("subcommands"), cmd.Subcommands)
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

// Reference returns the tables of docs/commands.md.
func Reference(table *engine.Table) string {
	commands := slices.SortedFunc(slices.Values(table.All()), func(a, b *engine.Command) int {
		return cmp.Or(cmp.Compare(heading(a.Group), heading(b.Group)), cmp.Compare(title(a), title(b)))
	})
	var b strings.Builder
	group, cell := "", strings.NewReplacer("|", `\|`).Replace
	for _, cmd := range commands {
		// A container that only holds others has no line, unless they have nothing to add to it.
		if cmd.Parent != nil && cmd.Summary == cmd.Parent.Summary || cmd.Run == nil && cmd.Summary != cmd.Subcommands[0].Summary {
			continue
		}
		if cmd.Group != group {
			group = cmd.Group
			fmt.Fprintf(&b, "\n## %s\n\n| Command | What it does | Time | ACL |\n|---|---|---|---|\n", heading(group))
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", cell(strings.TrimSpace(title(cmd)+" "+cmd.Syntax)),
			cell(cmd.Summary), cell(cmd.Complexity), strings.Join(cmd.ACLCategories().Names(), " "))
	}
	return b.String()
}

// headings has the groups whose names, which clients know, would tell a reader little.
var headings = map[string]string{
	"bf": "Bloom filter", "cf": "Cuckoo filter", "cms": "Count-min sketch", "generic": "Keys", "hyperloglog": "HyperLogLog",
	"json": "JSON", "pubsub": "Messages", "sorted-set": "Sorted set", "tdigest": "T-digest", "timeseries": "Time series",
	"topk": "Top-K", "vectorset": "Vector set",
}

func heading(group string) string {
	return cmp.Or(headings[group], strings.ToUpper(group[:1])+group[1:])
}

func title(cmd *engine.Command) string {
	return strings.ToUpper(strings.ReplaceAll(cmd.FullName, "|", " "))
}
