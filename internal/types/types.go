// Package types is the registry of data types. Each folder below it holds one type: its storage, its
// RDB form, its commands, the samples for its tests, and a Description that ties them together.
// The package all lists the folders. See "Adding a type" in docs/architecture.md.
package types

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// A Description is all that the rest of the server knows of a type.
type Description struct {
	Type value.Type
	value.Traits
	RDB      rdb.Codec
	Families []Family
	Length   Length
	// Module is set if Redis has the type from a module. Several types may name the same.
	Module engine.Module
}

// A Family is a group of commands that work on a type.
type Family struct {
	// Group is its name in COMMAND DOCS and the manual.
	Group string
	// Category is the ACL category of its commands, which need not exist yet. It is empty if Redis gives them none.
	Category string
	// Commands returns new declarations, for one engine.
	Commands func() []*engine.Command
}

// Length says how the client's key scans size a value. It is zero for a type that has no length.
type Length struct {
	Command string // takes the key alone, and replies with a number
	Unit    string // in the plural
}

// registered is in order of Type. It changes only while packages are initialized.
var registered []*Description

// Register hands each floor its part of a description. A type calls it from an init function.
func Register(d Description) {
	taken := slices.ContainsFunc(registered, func(other *Description) bool { return other.Type == d.Type || other.Name == d.Name })
	if taken || d.Type == value.None || d.Name == "" || len(d.Families) == 0 {
		panic("types: the description of \"" + d.Name + "\" is incomplete, or not the first")
	}
	value.Describe(d.Type, d.Traits)
	rdb.Register(d.Type, d.RDB)
	for _, f := range d.Families {
		if f.Category != "" {
			engine.DefineGroup(f.Group, acl.DefineCategory(f.Category))
		}
	}
	registered = append(registered, &d)
	slices.SortFunc(registered, func(a, b *Description) int { return cmp.Compare(a.Type, b.Type) })
}

// All returns the registered types.
func All() []*Description { return registered }

// Named returns the type for which TYPE replies with a name, or nil.
func Named(name string) *Description {
	for _, d := range registered {
		if d.Name == name {
			return d
		}
	}
	return nil
}

// Commands returns new declarations of the type's commands.
func (d *Description) Commands() (commands []*engine.Command) {
	for _, f := range d.Families {
		commands = append(commands, engine.InGroup(f.Group, f.Commands()...)...)
	}
	return engine.InModule(d.Module, commands...)
}

// Commands returns those of every type. It panics if the program has a type that is not registered.
func Commands() (commands []*engine.Command) {
	for _, t := range value.Types() {
		commands = append(commands, Named(t.Traits().Name).Commands()...)
	}
	return commands
}
