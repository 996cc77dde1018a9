package engine

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/engine/stats"
)

const (
	tableSlotBits = 11
	tableSlots    = 1 << tableSlotBits
	caseBit       = 'a' - 'A'
)

// A Table finds commands by name, in any letter case. It never changes.
type Table struct {
	slots   [tableSlots]tableSlot
	byID    []*Command
	modules []Module
}

type tableSlot struct {
	// word is that of the name in lower case, and caseBits are those in which the upper case differs.
	word, caseBits uint64
	name           string
	command        *Command
}

// wordOf packs a name into a number, which differs for all names of one length up to eight.
func wordOf(name []byte) uint64 {
	switch n := len(name); {
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(name))<<32 | uint64(binary.LittleEndian.Uint32(name[n-4:]))
	case n > 0:
		return uint64(name[0])<<16 | uint64(name[n/2])<<8 | uint64(name[n-1])
	}
	return 0
}

// NewTable returns a Table of commands, which then belong to it.
func NewTable(commands []*Command) *Table {
	t := new(Table)
	// Commands that are sent most have short names, and whoever comes first gets the first slot that is tried.
	for _, cmd := range slices.SortedStableFunc(slices.Values(commands), func(a, b *Command) int { return len(a.Name) - len(b.Name) }) {
		if !t.bind(cmd.Name, cmd) {
			panic("engine: two commands are named " + cmd.Name)
		}
	}
	for _, cmd := range commands {
		t.enrol(cmd, cmd.Name)
		for _, sub := range cmd.Subcommands {
			sub.Parent, sub.Group = cmd, cmd.Group
			t.enrol(sub, cmd.Name+"|"+sub.Name)
		}
	}
	if len(t.byID) > stats.MaxCommands {
		panic("engine: too many commands")
	}
	return t
}

func (t *Table) enrol(cmd *Command, fullName string) {
	cmd.ID, cmd.FullName, cmd.soleKey = len(t.byID), fullName, cmd.findSoleKey()
	cmd.routine = cmd.FlagsFor == nil && !cmd.Flags.Has(Exclusive|Reaching|ChangesListeners|Roaming|Blocking|NoPrefetch)
	cmd.firstKeyRoutine = cmd.routine && cmd.soleKey == 1 && cmd.Subcommands == nil
	t.byID = append(t.byID, cmd)
	t.noteModule(cmd.Module)
}

// bind gives a command a name, if that is free.
func (t *Table) bind(name string, cmd *Command) bool {
	slot := t.slotOf([]byte(name))
	if slot.command != nil {
		return false
	}
	lower, caseBits := []byte(name), make([]byte, len(name))
	for i, c := range lower {
		if letter := c | caseBit; letter >= 'a' && letter <= 'z' {
			lower[i], caseBits[i] = letter, caseBit
		}
	}
	*slot = tableSlot{wordOf(lower), wordOf(caseBits), name, cmd}
	return true
}

// slotOf returns the slot that has the name, or else the unused one where it would go.
func (t *Table) slotOf(name []byte) *tableSlot {
	word := wordOf(name)
	for i := (word | 0x2020202020202020) * 0x9E3779B97F4A7C15 >> (64 - tableSlotBits); ; i++ {
		slot := &t.slots[i%tableSlots]
		if word|slot.caseBits == slot.word && len(slot.name) == len(name) && (len(name) <= 8 || arguments.Is(name, slot.name)) || slot.name == "" {
			return slot
		}
	}
}

// Renamed returns a Table in which a command has another name, or none if that is empty.
func (t *Table) Renamed(from, to string) (*Table, error) {
	renamed := *t
	slot := renamed.slotOf([]byte(from))
	cmd := slot.command
	if slot.command = nil; cmd == nil {
		return nil, fmt.Errorf("there is no command %q to rename", from)
	}
	if to != "" && !renamed.bind(to, cmd) {
		return nil, fmt.Errorf("cannot rename %q: the new name is taken", from)
	}
	return &renamed, nil
}

// All returns every command and subcommand, indexed by ID.
func (t *Table) All() []*Command { return t.byID }

// Lookup returns a command, or nil.
func (t *Table) Lookup(name []byte) *Command {
	return t.slotOf(name).command
}

// Subcommand returns a subcommand, or nil.
func (cmd *Command) Subcommand(name []byte) *Command {
	for _, sub := range cmd.Subcommands {
		if Is(name, sub.Name) {
			return sub
		}
	}
	return nil
}

// Resolve returns the command or subcommand that args call. If only the arity is wrong it returns both that and the error.
func (t *Table) Resolve(args [][]byte) (*Command, error) {
	cmd := t.Lookup(args[0])
	if cmd == nil {
		return nil, unknownCommand(args)
	}
	if cmd.Subcommands != nil && len(args) > 1 {
		if cmd = cmd.Subcommand(args[1]); cmd == nil {
			return nil, Errorf("ERR unknown subcommand '%s'. Try %s HELP.", Quotable(args[1]), strings.ToUpper(string(args[0])))
		}
	}
	return cmd, cmd.CheckArity(len(args))
}

func unknownCommand(args [][]byte) error {
	text := fmt.Sprintf("ERR unknown command '%s'", Quotable(args[0]))
	if len(args) > 1 {
		text += ", with args beginning with: "
	}
	for start, args := len(text), args[1:]; len(args) > 0 && len(text)-start < maxQuotedBytes; args = args[1:] {
		arg := Quotable(args[0])
		text += "'" + arg[:min(len(arg), maxQuotedBytes-(len(text)-start))] + "' "
	}
	return Error(text)
}

// Named returns a command by its full name, such as "config|get", or nil.
func (t *Table) Named(name []byte) *Command {
	parent, sub, nested := strings.Cut(string(name), "|")
	cmd := t.Lookup([]byte(parent))
	if cmd != nil && nested {
		return cmd.Subcommand([]byte(sub))
	}
	return cmd
}

// Names returns the full names of the commands and subcommands that pass a test.
func (t *Table) Names(passes func(*Command) bool) (names []string) {
	for _, cmd := range t.byID {
		if passes(cmd) {
			names = append(names, cmd.FullName)
		}
	}
	return names
}

// SetCommands gives the Engine all of its commands, and applies rename-command. Call it once, before any session runs.
func (e *Engine) SetCommands(commands []*Command) (err error) {
	e.Table = NewTable(commands)
	e.Visible = e.Table
	e.states.bind(e.Table)
	for _, d := range e.Config.Load().Renames {
		if e.Table.Lookup([]byte(d.Args[0])) == nil && acl.IsForeignCommand(d.Args[0]) {
			continue
		}
		e.Visible, err = e.Visible.Renamed(d.Args[0], d.Args[1])
		if err != nil {
			return fmt.Errorf("%s:%d: rename-command: %w", d.File, d.Line, err)
		}
	}
	return nil
}
