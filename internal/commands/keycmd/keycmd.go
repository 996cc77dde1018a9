// Package keycmd holds the commands on keys of any type, and on whole databases.
package keycmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	reads  = engine.ReadOnly | engine.Fast
	writes = engine.Write | engine.Fast

	summed = "request_policy:multi_shard response_policy:agg_sum"
)

// Commands declares the family. flushAll is FlushAll, or a handler that also sees to the files.
func Commands(flushAll engine.Handler) []*engine.Command {
	return slices.Concat(engine.InGroup("generic", slices.Concat(keyCommands(), expiryCommands(), walkCommands())...), databaseCommands(flushAll))
}

func keyCommands() []*engine.Command {
	source := engine.OneKey(1, engine.RW|engine.Access|engine.Delete)
	return []*engine.Command{{
		Name: "del", Syntax: "key [key ...]", Arity: -2, Run: deleteEach((*value.Cell).Delete),
		Flags: engine.Write, Keys: engine.KeyRange(1, -1, 1, engine.RM|engine.Delete), Tips: summed,
		Summary: "Deletes keys. Large values are freed in the background.", Complexity: "O(N) for N keys",
	}, {
		Name: "unlink", Syntax: "key [key ...]", Arity: -2, Run: deleteEach((*value.Cell).Unlink),
		Flags: writes, Keys: engine.KeyRange(1, -1, 1, engine.RM|engine.Delete), Tips: summed,
		Summary: "Deletes keys, and frees all but small values in the background.", Complexity: "O(N) for N keys",
	}, {
		Name: "exists", Syntax: "key [key ...]", Arity: -2, Run: countExisting(engine.CountHit),
		Flags: reads | engine.Shareable, Keys: engine.KeyRange(1, -1, 1, engine.RO), Tips: summed,
		Summary: "Counts how many of the keys exist.", Complexity: "O(N) for N keys",
	}, {
		Name: "touch", Syntax: "key [key ...]", Arity: -2, Run: countExisting(engine.ForRead),
		Flags: reads, Keys: engine.KeyRange(1, -1, 1, engine.RO), Tips: summed,
		Summary: "Marks keys as just used, and counts those that exist.", Complexity: "O(N) for N keys",
	}, {
		Name: "type", Syntax: "key", Arity: 2, Run: typeOf,
		Flags: reads | engine.Shareable, Keys: engine.OneKey(1, engine.RO),
		Summary: "Names the type of a key's value.", Complexity: "O(1)",
	}, {
		Name: "rename", Syntax: "key newkey", Arity: 3, Run: rename,
		Flags: engine.Write | engine.Linking, Keys: slices.Concat(source, engine.OneKey(2, engine.OW|engine.Update)),
		Summary: "Gives a key another name, replacing any key of that name.", Complexity: "O(1)",
	}, {
		Name: "renamenx", Syntax: "key newkey", Arity: 3, Run: renamenx,
		Flags: writes | engine.Linking, Keys: slices.Concat(source, engine.OneKey(2, engine.OW|engine.Insert)),
		Summary: "Gives a key another name, if that is free.", Complexity: "O(1)",
	}, {
		Name: "move", Syntax: "key db", Arity: 3, Run: move,
		Flags: writes, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update),
		Summary: "Moves a key to another database, if its name is free there.", Complexity: "O(1)",
	}, {
		Name: "copy", Syntax: "source destination [DB destination-db] [REPLACE]", Arity: -3, Run: copyKey,
		Flags: engine.Write | engine.DenyOOM, Keys: slices.Concat(engine.OneKey(1, engine.RO|engine.Access), engine.OneKey(2, engine.OW|engine.Update)),
		Summary: "Copies a key's value and expiry to another key.", Complexity: "O(N) for N elements",
	}, objectCommand()}
}
