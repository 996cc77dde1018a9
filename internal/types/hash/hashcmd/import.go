package hashcmd

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

func importCommands() []*engine.Command {
	const everyShard = "request_policy:all_shards"
	return []*engine.Command{{
		Name: "himport", Arity: -2, Summary: "Creates many hashes with the same fields, whose names are sent once.", Complexity: "Depends on the subcommand",
		Subcommands: []*engine.Command{{
			Name: "prepare", Arity: -4, Flags: engine.DenyOOM, Tips: everyShard, Run: prepareFieldset,
			Syntax: "fieldset-name field [field ...]", Complexity: "O(N log N) for N fields", Summary: "Names a list of fields, for this connection.",
		}, {
			Name: "set", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: engine.OneKey(2, engine.OW|engine.Update), Run: importHash,
			Syntax: "key fieldset-name value [value ...]", Complexity: allFields, Summary: "Replaces a key by a hash with a value for each field of a fieldset.",
		}, {
			Name: "discard", Arity: 3, Tips: everyShard, Run: discardFieldset,
			Syntax: "fieldset-name", Complexity: "O(1)", Summary: "Forgets a fieldset.",
		}, {
			Name: "discardall", Arity: 2, Tips: everyShard, Run: discardFieldsets,
			Complexity: "O(N) for N fieldsets", Summary: "Forgets all fieldsets of this connection.",
		}, engine.Help()},
	}}
}

func prepareFieldset(c *engine.Call) error {
	const wordBytes = 80 // beside its text
	fields, size := slices.Clone(c.Args[3:]), len(c.Args[2])
	slices.SortFunc(fields, bytes.Compare)
	for i, field := range fields {
		if i > 0 && bytes.Equal(field, fields[i-1]) {
			return engine.Error("ERR duplicate field name in fieldset")
		}
		size += wordBytes + len(field)
	}
	if err := c.Keep(len(c.Args[2]) + size); err != nil {
		return err
	}
	c.Session.PrepareFieldset(c.Args[2:])
	c.Reply.OK()
	return nil
}

func discardFieldset(c *engine.Call) error {
	existed := c.Session.DiscardFieldset(c.Args[2])
	c.Reply.Flag(existed)
	return nil
}

func discardFieldsets(c *engine.Call) error {
	n := c.Session.DiscardFieldsets()
	c.Reply.Int(n)
	return nil
}

func importHash(c *engine.Call) error {
	set, values := c.Session.Fieldset(c.Args[3]), c.Args[4:]
	switch {
	case set == nil:
		return engine.Error("ERR no such fieldset")
	case len(values) != len(set.Fields):
		return engine.Error("ERR value count does not match fieldset field count")
	}
	effectBytes := 2 * set.TextBytes()
	for _, text := range values {
		effectBytes += len(text)
	}
	if err := cmp.Or(c.ReserveData(set.TextBytes()), c.ReserveEffects(effectBytes)); err != nil {
		return err
	}
	k := c.Open(2, engine.ForWrite)
	existed, access := k.Exists(), uint32(0)
	if existed {
		access = k.Access()
		k.Delete()
		c.Effect("DEL").Bytes(k.Name())
	}
	effect := c.Effect("HSET").Bytes(k.Name())
	for i, field := range set.Fields {
		fieldsOf(k).Set(field, values[i], 0)
		effect.Bytes(field, values[i])
		if !existed {
			k.NoteSubkey(field)
		}
	}
	if existed {
		k.SetAccess(access)
	}
	k.Replaced(config.EventHash, "hset")
	c.Reply.OK()
	return nil
}
