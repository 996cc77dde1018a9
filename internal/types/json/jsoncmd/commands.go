// Package jsoncmd holds the commands on JSON documents.
//
// A command with a JSONPath replies with an item for each match, which is null where the match is of the wrong
// kind. With a legacy path it replies with one item, and fails if no match has the right kind.
package jsoncmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/json"
)

const (
	forEachMatch = "O(1) a match"
	forWhatIsSet = "O(N) for the N bytes that are stored or replaced"
	forTheReply  = "O(N) for the N bytes of the reply"
	forRemoved   = "O(N) for the N bytes that are removed"
)

// Commands declares the family.
func Commands() []*engine.Command {
	commands := slices.Concat(writeCommands(), readCommands())
	for _, cmd := range commands {
		cmd.Prefetch = prefetch
	}
	return engine.InGroup("json", commands...)
}

func prefetch(cell *value.Cell, _ [][]byte, _ *value.Hint) (again bool) {
	json.Prefetch(cell)
	return false
}

func writeCommands() []*engine.Command {
	const adds, changes = engine.Write | engine.DenyOOM, engine.RW | engine.Access | engine.Update
	key := engine.OneKey(1, changes)
	return []*engine.Command{{
		Name: "json.set", Arity: -4, Flags: adds, Keys: key,
		Syntax: "key path value [NX | XX] [FPHA <BF16 | FP16 | FP32 | FP64>]", Complexity: forWhatIsSet,
		Summary: "Stores a document, replaces values in one, or adds a member.",
		Run:     handler((*call).set),
	}, {
		Name: "json.mset", Arity: -4, Flags: adds, Keys: engine.KeyRange(1, -1, 3, changes),
		Syntax: "key path value [key path value ...]", Complexity: forWhatIsSet,
		Summary: "Stores values in several documents at once.",
		Run:     handler((*call).mset),
	}, {
		Name: "json.merge", Arity: -4, Flags: adds, Keys: key,
		Syntax: "key path patch", Complexity: forWhatIsSet,
		Summary: "Applies a merge patch to values in a document.",
		Run:     handler((*call).merge),
	}, {
		Name: "json.del", Arity: -2, Flags: engine.Write, Keys: key,
		Syntax: "key [path]", Complexity: forRemoved,
		Summary: "Removes values from a document, or the document.",
		Run:     handler((*call).del),
	}, {
		Name: "json.forget", Arity: -2, Flags: engine.Write, Keys: key,
		Syntax: "key [path]", Complexity: forRemoved,
		Summary: "Another name for JSON.DEL.",
		Run:     handler((*call).del),
	}, {
		Name: "json.clear", Arity: -2, Flags: engine.Write, Keys: key,
		Syntax: "key [path]", Complexity: forRemoved,
		Summary: "Empties arrays and objects in a document, and sets numbers to zero.",
		Run:     handler((*call).clear),
	}, {
		Name: "json.numincrby", Arity: 4, Flags: engine.Write, Keys: key,
		Syntax: "key path number", Complexity: forEachMatch,
		Summary: "Adds to numbers in a document.",
		Run:     handler(addition.run),
	}, {
		Name: "json.nummultby", Arity: 4, Flags: engine.Write, Keys: key,
		Syntax: "key path number", Complexity: forEachMatch,
		Summary: "Multiplies numbers in a document.",
		Run:     handler(multiplication.run),
	}, {
		Name: "json.numpowby", Arity: 4, Flags: engine.Write, Keys: key,
		Syntax: "key path number", Complexity: forEachMatch,
		Summary: "Raises numbers in a document to a power.",
		Run:     handler(power.run),
	}, {
		Name: "json.toggle", Arity: 3, Flags: engine.Write, Keys: key,
		Syntax: "key path", Complexity: forEachMatch,
		Summary: "Turns booleans in a document into their opposites.",
		Run:     handler((*call).toggle),
	}, {
		Name: "json.strappend", Arity: -3, Flags: adds, Keys: key,
		Syntax: "key [path] string", Complexity: forWhatIsSet,
		Summary: "Appends to strings in a document.",
		Run:     handler((*call).strappend),
	}, {
		Name: "json.arrappend", Arity: -3, Flags: adds, Keys: key,
		Syntax: "key path value [value ...]", Complexity: forWhatIsSet,
		Summary: "Appends values to arrays in a document.",
		Run:     handler((*call).arrappend),
	}, {
		Name: "json.arrinsert", Arity: -5, Flags: adds, Keys: key,
		Syntax: "key path index value [value ...]", Complexity: forWhatIsSet,
		Summary: "Inserts values into arrays in a document, before an index.",
		Run:     handler((*call).arrinsert),
	}, {
		Name: "json.arrpop", Arity: -2, Flags: engine.Write, Keys: key,
		Syntax: "key [FORMAT <STRINGS | EXPAND1 | EXPAND>] [path [index]]", Complexity: forRemoved,
		Summary: "Removes and returns an element of arrays in a document.",
		Run:     handler((*call).arrpop),
	}, {
		Name: "json.arrtrim", Arity: 5, Flags: engine.Write, Keys: key,
		Syntax: "key path start stop", Complexity: forRemoved,
		Summary: "Cuts arrays in a document down to a range.",
		Run:     handler((*call).arrtrim),
	}}
}

func readCommands() []*engine.Command {
	const reads = engine.RO | engine.Access
	key := engine.OneKey(1, reads)
	return []*engine.Command{{
		Name: "json.get", Arity: -2, Flags: engine.SharedRead, Keys: key,
		Syntax:  "key [INDENT indent] [NEWLINE newline] [SPACE space] [FORMAT <STRING | EXPAND1 | EXPAND>] [path ...]",
		Summary: "Returns values in a document, as JSON text.", Complexity: forTheReply,
		Run: handler((*call).get),
	}, {
		Name: "json.mget", Arity: -3, Flags: engine.SharedRead, Keys: engine.KeyRange(1, -2, 1, reads),
		Syntax: "key [key ...] path", Complexity: forTheReply,
		Summary: "Returns the values at one path in several documents.",
		Run:     handler((*call).mget),
	}, {
		Name: "json.resp", Arity: -2, Flags: engine.SharedRead, Keys: key,
		Syntax: "key [path]", Complexity: forTheReply,
		Summary: "Returns values in a document, as nested replies.",
		Run:     handler((*call).resp),
	}, {
		Name: "json.type", Arity: -2, Flags: engine.SharedRead, Keys: key,
		Syntax: "key [path]", Complexity: forEachMatch,
		Summary: "Returns the types of values in a document.",
		Run:     handler((*call).typeOf),
	}, {
		Name: "json.strlen", Arity: -2, Flags: engine.SharedRead, Keys: key,
		Syntax: "key [path]", Complexity: forEachMatch,
		Summary: "Returns the lengths of strings in a document, in bytes.",
		Run:     handler(strlen.run),
	}, {
		Name: "json.arrlen", Arity: -2, Flags: engine.SharedRead, Keys: key,
		Syntax: "key [path]", Complexity: forEachMatch,
		Summary: "Returns the lengths of arrays in a document.",
		Run:     handler(arrlen.run),
	}, {
		Name: "json.arrindex", Arity: -4, Flags: engine.SharedRead, Keys: key,
		Syntax: "key path value [start [stop]]", Complexity: "O(N) for N elements",
		Summary: "Returns where a value first occurs in arrays in a document.",
		Run:     handler((*call).arrindex),
	}, {
		Name: "json.objlen", Arity: -2, Flags: engine.SharedRead, Keys: key,
		Syntax: "key [path]", Complexity: forEachMatch,
		Summary: "Returns the numbers of members of objects in a document.",
		Run:     handler(objlen.run),
	}, {
		Name: "json.objkeys", Arity: -2, Flags: engine.SharedRead, Keys: key,
		Syntax: "key [path]", Complexity: forTheReply,
		Summary: "Returns the names in objects in a document.",
		Run:     handler(objkeys.run),
	}, {
		Name: "json.debug", Arity: -2, Flags: engine.ReadOnly,
		Keys:   []engine.KeySpec{{Flags: engine.RO, First: 1, Keyword: "MEMORY", Step: 1}},
		Syntax: "<HELP | MEMORY key [path]>", Complexity: "O(N) for N bytes of values",
		Summary: "Returns the memory that values in a document take.",
		Run:     handler((*call).debug),
	}}
}
