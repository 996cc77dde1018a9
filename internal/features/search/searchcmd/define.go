package searchcmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/json/jsonpath"
)

// A repeat says what a command does if its work has been done. Redis replicates the forms that are idempotent.
type repeat bool

const (
	failing    repeat = false
	idempotent repeat = true
)

// with returns the handler of one form of a command.
func (r repeat) with(run func(*engine.Call, repeat) error) engine.Handler {
	return func(c *engine.Call) error { return run(c, r) }
}

func (h *handlers) defineCommands() []*engine.Command {
	const (
		fields = "field [AS name] <TEXT | TAG | NUMERIC | GEO | GEOSHAPE | VECTOR> [option ...] [definition ...]"
		create = "index [ON <HASH | JSON>] [PREFIX count prefix [prefix ...]] [FILTER expression] [LANGUAGE language] [LANGUAGE_FIELD field]" +
			" [SCORE score] [SCORE_FIELD field] [PAYLOAD_FIELD field] [MAXTEXTFIELDS] [TEMPORARY seconds] [NOOFFSETS] [NOHL] [NOFIELDS] [NOFREQS]" +
			" [STOPWORDS count [word ...]] [SKIPINITIALSCAN] SCHEMA " + fields
		alter     = "index [SKIPINITIALSCAN] SCHEMA ADD " + fields
		building  = "O(N) for N keys, in the background"
		dropping  = "O(1), or O(N) for N documents that are deleted"
		dangerous = "slow dangerous"
	)
	dropIndex := func(c *engine.Call, r repeat) error { return h.drop(c, r, false, "DD") }
	drop := func(c *engine.Call, r repeat) error { return h.drop(c, r, true, "KEEPDOCS") }
	return []*engine.Command{{
		Name: "ft.create", Arity: -5, Flags: defines | engine.DenyOOM, Run: failing.with(h.create), Syntax: create,
		Summary: "Defines an index of hashes or JSON documents, and starts to build it.", Complexity: building,
	}, {
		Name: "ft._createifnx", Arity: -5, Flags: defines | engine.DenyOOM, Run: idempotent.with(h.create), Syntax: create,
		Summary: "FT.CREATE that leaves an existing index alone.", Complexity: building,
	}, {
		Name: "ft.alter", Arity: -5, Flags: defines | engine.DenyOOM, Run: failing.with(h.alter), Syntax: alter,
		Summary: "Adds fields to an index, and builds it again.", Complexity: building,
	}, {
		Name: "ft._alterifnx", Arity: -5, Flags: defines | engine.DenyOOM, Run: idempotent.with(h.alter), Syntax: alter,
		Summary: "FT.ALTER that does nothing if the index has the first field.", Complexity: building,
	}, {
		Name: "ft.dropindex", Arity: -2, Flags: defines, Run: failing.with(dropIndex), Syntax: "index [DD]", Categories: dangerous,
		Summary: "Removes an index, and with DD its documents too.", Complexity: dropping,
	}, {
		Name: "ft._dropindexifx", Arity: -2, Flags: defines, Run: idempotent.with(dropIndex), Syntax: "index [DD]", Categories: dangerous,
		Summary: "FT.DROPINDEX that does not mind a missing index.", Complexity: dropping,
	}, {
		Name: "ft.drop", Arity: -2, Flags: defines, Run: failing.with(drop), Syntax: "index [KEEPDOCS]", Categories: dangerous,
		Summary: "Removes an index, and its documents unless told to keep them.", Complexity: dropping,
	}, {
		Name: "ft._dropifx", Arity: -2, Flags: defines, Run: idempotent.with(drop), Syntax: "index [KEEPDOCS]", Categories: dangerous,
		Summary: "FT.DROP that does not mind a missing index.", Complexity: dropping,
	}}
}

// unchanged answers an idempotent command that has nothing to do.
func unchanged(c *engine.Call) error {
	awaitWrites(c)
	c.Reply.OK()
	return nil
}

func (h *handlers) create(c *engine.Call, r repeat) error {
	if c.DB != index.DB {
		return engine.Error("Cannot create index on db != 0")
	}
	// The master has dropped the index, if a flush has only emptied it here.
	if x := h.catalog.Find(c.Args[1]); x != nil && (!h.released[x.Name] || !c.Session.Replaying()) {
		if r == idempotent {
			return unchanged(c)
		}
		awaitWrites(c)
		return fault.IndexExists.Errorf("Index already exists")
	}
	if err := c.KeepNames(c.Args[1:]); err != nil {
		return err
	}
	d, err := schema.Parse(c.Args[1:])
	if err != nil {
		return err
	}
	access := acl.ReadAccess
	if d.Temporary {
		access |= acl.WriteAccess
	}
	if err := checkAccess(c, d, access); err != nil {
		return err
	}
	// A name goes before an alias, so the new index takes the other's queries.
	if hidden := h.aliased(c.Args[1]); hidden != nil {
		if err := checkAccess(c, hidden.Definition, acl.ReadAccess); err != nil {
			return err
		}
	}
	if err := h.build(c, d); err != nil {
		return err
	}
	delete(h.released, d.Name)
	return h.recordAs(c, "FT._CREATEIFNX")
}

// build checks a definition that nobody else has yet, and puts an index of it in the place of any of that name.
func (h *handlers) build(c *engine.Call, d *schema.Definition) error {
	if d.Filter != "" {
		if _, err := expression.Parse(d.Filter); err != nil {
			return err
		}
	}
	for i := 0; d.JSON && i < len(d.Fields); i++ {
		f := &d.Fields[i]
		path, err := jsonpath.Compile(f.Identifier)
		if err != nil {
			return fault.Path.Errorf("Invalid JSONPath '%s' in attribute '%s' in index '%s'", f.Identifier, f.Name, d.Name)
		}
		f.Vector.Multi = f.Type == schema.Vector && !path.IsDefinite()
		f.Unordered = f.Type == schema.Text && !path.IsDefinite() && f.Name != f.Identifier && !d.NoOffsets
	}
	if d.Temporary {
		h.noteTemporary()
	}
	return h.catalog.Create(c, d)
}

func (h *handlers) alter(c *engine.Call, r repeat) error {
	x, err := h.describe(c)
	if err != nil {
		return err
	}
	args := words.Reader{Rest: c.Args[2:]}
	args.Take("SKIPINITIALSCAN") // An index is never left stale.
	switch {
	case !args.Take("SCHEMA"):
		return engine.Error("ALTER must be followed by SCHEMA")
	case !args.Take("ADD"):
		return engine.Error("Unknown action passed to ALTER SCHEMA")
	case !args.More():
		return engine.Error("No fields provided")
	case r == idempotent && x.FieldNamed(string(args.Rest[0])) >= 0:
		return unchanged(c)
	}
	if err := c.KeepNames(args.Rest); err != nil {
		return err
	}
	d, err := x.WithFields(args.Rest)
	if err != nil {
		return err
	}
	d.SkipInitialScan = false
	if err := h.build(c, d); err != nil {
		return err
	}
	return h.recordAs(c, "FT._ALTERIFNX")
}

// drop deletes the documents by default if withKeys. The keyword turns that round.
func (h *handlers) drop(c *engine.Call, r repeat, withKeys bool, keyword string) error {
	if len(c.Args) > 3 {
		return c.Command.ArityError()
	}
	switch missing := h.find(c.Args[1]) == nil; {
	case missing && r == idempotent:
		return unchanged(c)
	case missing:
		awaitWrites(c)
		return engine.Error("Unknown index name") // Redis 8.8 has another text, but redis-om needs this one to create any index.
	}
	x, err := h.describe(c)
	if err != nil {
		return err
	}
	switch args := (words.Reader{Rest: c.Args[2:]}); {
	case args.Take("_FORCEKEEPDOCS"):
		withKeys = false
	case args.Take(keyword):
		withKeys = !withKeys || x.Temporary
	case args.More() && len(args.Rest[0]) > 0: // Older versions of redis-py send an empty argument for none.
		return fault.UnknownArgument.Errorf("Unknown argument")
	default:
		withKeys = withKeys || x.Temporary
	}
	if withKeys {
		if err := checkAccess(c, x.Definition, acl.ReadAccess|acl.WriteAccess); err != nil {
			return err
		}
	}
	c.Reply.OK()
	return h.remove(c, x, withKeys)
}

func (h *handlers) remove(c *engine.Call, x *index.Index, withKeys bool) (err error) {
	var keys [][]byte
	if withKeys {
		if keys, err = keysOf(c, x); err != nil {
			return err
		}
	}
	h.discard(x)
	h.recordDrop(c, x)
	for _, name := range keys {
		k := c.OpenNamed(index.DB, name, engine.ForWrite)
		if k.Remove() {
			k.SideEffect("DEL")
		}
		k.Close()
	}
	return nil
}

// keysOf returns the keys of an index, and reserves for deleting them.
func keysOf(c *engine.Call, x *index.Index) (keys [][]byte, err error) {
	const keyBytes, effectBytes = 80, 24 // beside the name
	effects := 0
	keep := func(name []byte, _ *value.Cell) {
		keys, effects = append(keys, bytes.Clone(name)), effects+effectBytes+len(name)
	}
	err = x.Read(c, index.Options{Keys: true}, func(v *index.View) error {
		for batch := range v.Match(tree.New(tree.All)).Batches {
			for i := range batch.Len() {
				if v.Key(batch.Doc(i), keep) && !v.Reserve(keyBytes+len(keys[len(keys)-1])) {
					return nil
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return keys, c.ReserveEffects(effects)
}
