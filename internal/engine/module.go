package engine

import (
	"slices"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Module is the name under which clients look for commands that are built in here, and that Redis gets from a module.
// The zero Module stands for the core.
type Module struct {
	Name    string
	Version int // major * 10000 + minor * 100 + patch
}

// BundledVersion is the Version of the modules that come with Redis 8.8.0.
const BundledVersion = 80800

// InModule puts commands in a module, and returns them.
func InModule(m Module, commands ...*Command) []*Command {
	for _, cmd := range commands {
		cmd.Module = m
		InModule(m, cmd.Subcommands...)
	}
	return commands
}

// Modules returns those that have a command in the table.
func (t *Table) Modules() []Module { return t.modules }

func (t *Table) noteModule(m Module) {
	if m.Name != "" && !slices.Contains(t.modules, m) {
		t.modules = append(t.modules, m)
	}
}

// WriteModules writes the list that MODULE LIST and HELLO give.
func (t *Table) WriteModules(w *resp.Writer) {
	w.Array(len(t.modules))
	for _, m := range t.modules {
		w.Map(4)
		w.Field("name").String(m.Name)
		w.Field("ver").Int(m.Version)
		w.Field("path").String("")
		w.Field("args").Array(0)
	}
}
