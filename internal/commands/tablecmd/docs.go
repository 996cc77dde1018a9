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

// fields writes a map, and counts its entries.
type fields struct {
	w     *resp.Writer
	start resp.Mark
	n     int
}

func beginFields(w *resp.Writer) *fields { return &fields{w: w, start: w.Mark()} }

func (f *fields) add(name string) *resp.Writer {
	f.n++
	return f.w.Field(name)
}

// text leaves out an empty value.
func (f *fields) text(name, value string) {
	if value != "" {
		f.add(name).String(value)
	}
}

func (f *fields) end() { f.w.MapAt(f.start, f.n) }

func writeDocs(w *resp.Writer, commands []*engine.Command) {
	w.Map(len(commands))
	for _, cmd := range commands {
		if w.Overflowed {
			return
		}
		f := beginFields(w.Field(cmd.FullName))
		f.text("summary", cmd.Summary)
		f.text("group", cmd.Group)
		f.text("complexity", cmd.Complexity)
		f.text("module", cmd.Module.Name)
		if cmd.Syntax != "" {
			writeArguments(f.add("arguments"), parseSyntax(cmd.Syntax))
		}
		if cmd.Subcommands != nil {
			writeDocs(f.add("subcommands"), cmd.Subcommands)
		}
		f.end()
	}
}

func writeArguments(w *resp.Writer, args []argument) {
	w.Array(len(args))
	for _, a := range args {
		f := beginFields(w)
		f.text("name", a.name)
		f.text("type", a.kind)
		if a.parts == nil {
			f.text("display_text", a.name)
		}
		f.text("token", a.token)
		if a.flags != 0 {
			writeWords(f.add("flags"), bitNames(a.flags, argumentFlagNames))
		}
		if a.parts != nil {
			writeArguments(f.add("arguments"), a.parts)
		}
		f.end()
	}
}

// Reference returns the tables of docs/commands.md.
func Reference(table *engine.Table) string {
	commands := slices.SortedFunc(slices.Values(table.All()), func(a, b *engine.Command) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(title(a), title(b)))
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
			fmt.Fprintf(&b, "\n## %s\n\n| Command | What it does | Time | ACL |\n|---|---|---|---|\n", strings.ToUpper(group[:1])+group[1:])
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", cell(strings.TrimSpace(title(cmd)+" "+cmd.Syntax)),
			cell(cmd.Summary), cell(cmd.Complexity), strings.Join(cmd.ACLCategories().Names(), " "))
	}
	return b.String()
}

func title(cmd *engine.Command) string {
	return strings.ToUpper(strings.ReplaceAll(cmd.FullName, "|", " "))
}
