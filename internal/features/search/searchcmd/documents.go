package searchcmd

import (
	"cmp"
	"slices"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
)

// The commands of this file are from before indexes followed hashes. Redis still has them, as deprecated.

func (h *handlers) documentReads() []*engine.Command {
	return []*engine.Command{{
		Name: "ft.get", Arity: 3, Flags: reads, Run: h.getDocuments, Syntax: "index name",
		Summary: "HGETALL for a hash that is in an index.", Complexity: "O(N) for N fields",
	}, {
		Name: "ft.mget", Arity: -3, Flags: reads, Syntax: "index name [name ...]",
		Run:     func(c *engine.Call) error { c.Reply.Array(len(c.Args) - 2); return h.getDocuments(c) },
		Summary: "FT.GET for several hashes.", Complexity: "O(N) for N fields",
	}}
}

func (h *handlers) documentWrites() []*engine.Command {
	const add = "index key score [REPLACE] [PARTIAL] [NOCREATE] [LANGUAGE language] [PAYLOAD payload] [IF condition] FIELDS field value [field value ...]"
	return []*engine.Command{{
		Name: "ft.add", Arity: -4, Flags: defines | engine.DenyOOM, Keys: engine.OneKey(2, engine.RW|engine.Update), Run: h.addDocument, Syntax: add,
		Summary: "HSET with a score, a language and a payload.", Complexity: "O(N) for N fields",
	}, {
		Name: "ft.safeadd", Arity: -4, Flags: defines | engine.DenyOOM, Keys: engine.OneKey(2, engine.RW|engine.Update), Run: h.addDocument, Syntax: add,
		Summary: "The same as FT.ADD.", Complexity: "O(N) for N fields",
	}, {
		Name: "ft.del", Arity: -3, Flags: defines, Keys: engine.OneKey(2, engine.RM|engine.Delete), Run: h.deleteDocument, Syntax: "index key [DD]",
		Summary: "DEL for one key.", Complexity: "O(1)",
	}}
}

func (h *handlers) getDocuments(c *engine.Call) error {
	x, err := h.open(c, acl.ReadAccess)
	if err != nil {
		return err
	}
	write := func(_ []byte, cell *value.Cell) {
		start, n := c.Reply.Mark(), 0
		if !x.JSON {
			for name, content := range hash.At(cell, c.Now).All {
				if !isSpecial(x.Definition, string(name)) {
					c.Reply.Bulk(name)
					c.ReplyElement(content.Value())
					n += 2
				}
			}
		}
		c.Reply.ArrayAt(start, n)
	}
	return x.Read(c, index.Options{Keys: true}, func(v *index.View) error {
		for _, name := range c.Args[2:] {
			if doc, found := v.Lookup(name); !found || !v.Key(doc, write) {
				c.Reply.Null()
			}
		}
		return nil
	})
}

func (h *handlers) deleteDocument(c *engine.Call) error {
	if len(c.Args) > 4 {
		return c.Command.ArityError()
	}
	if _, err := h.open(c, acl.ReadAccess); err != nil {
		return err
	}
	removed := c.Open(2, engine.ForWrite).Remove()
	if c.Reply.Flag(removed); removed {
		c.Effect("DEL").Bytes(c.Args[2])
	}
	return nil
}

// An addition is the options of FT.ADD.
type addition struct {
	replace, partial, noCreate bool
	score, language, payload   []byte
	condition                  []byte
	pairs                      [][]byte
}

func readAddition(args [][]byte) (a addition, _ error) {
	r := words.Reader{Rest: args}
	score, problem := r.TryFloat()
	if problem != "" {
		r.Fail(fault.Rule, "Could not parse document score")
	} else if score < 0 || score > 1 {
		r.Fail(fault.Rule, "Score must be between 0 and 1")
	}
	for r.Err == nil && !r.Take("FIELDS") {
		switch {
		case r.Take("REPLACE"):
			a.replace = true
		case r.Take("PARTIAL"):
			a.partial = true
		case r.Take("NOCREATE"):
			a.noCreate = true
		case r.Take("PAYLOAD"):
			a.payload = r.Next()
		case r.Take("IF"):
			a.condition = r.Next()
		case r.Take("LANGUAGE"):
			a.language = r.Next()
			if _, known := analysis.FindLanguage(string(a.language)); !known {
				r.Fail(fault.Rule, "Unsupported language")
			}
		case r.More():
			r.Fail(fault.Rule, "Unknown keyword `%s` provided", r.Next())
		default:
			r.Fail(fault.Rule, "No field list found")
		}
	}
	if a.pairs = slices.Clip(r.Rest); len(a.pairs)%2 != 0 {
		r.Fail(fault.Rule, "Fields must be specified in FIELD VALUE pairs")
	}
	if score != 1 || a.partial {
		a.score = args[0]
	}
	return a, r.Err
}

// addDocument is journaled as DEL and HSET, as on Redis, whose replicas may crash on FT.ADD itself.
func (h *handlers) addDocument(c *engine.Call) error {
	x, err := h.describe(c)
	if err != nil {
		return err
	}
	a, err := readAddition(c.Args[3:])
	if err != nil {
		return err
	}
	// The score, language and payload go into fields, which the index reads unless it has others for that.
	d := *x.Definition
	keep := func(text []byte, field string, used *string) {
		if text != nil {
			a.pairs, *used = append(a.pairs, []byte(field), text), cmp.Or(*used, field)
		}
	}
	keep(a.score, "__score", &d.ScoreField)
	keep(a.language, "__language", &d.LanguageField)
	keep(a.payload, "__payload", &d.PayloadField)

	k, err := c.Write(2, value.Hash)
	switch {
	case err != nil:
		return fault.KeyType.Errorf("Invalid Redis key")
	case !k.Exists() && a.noCreate:
		return fault.NoDocument.Errorf("Document does not exist")
	case k.Exists() && !a.replace:
		return fault.DocumentExists.Errorf("Document already exists")
	case k.Exists() && a.condition != nil:
		if holds, err := conditionHolds(c, x, k, a.condition); !holds {
			c.Reply.Status("NOADD")
			return err
		}
	}
	if c.NoEffect(); !a.partial && k.Remove() {
		k.SideEffect("DEL")
	}
	for pair := range slices.Chunk(a.pairs, 2) {
		k.NoteSubkey(pair[0])
		hash.At(&k.Cell, c.FieldTime()).Set(pair[0], pair[1], 0)
	}
	if len(a.pairs) > 0 {
		k.Changed(config.EventHash, "hset")
		k.SideEffect("HSET").Bytes(a.pairs...)
	}
	c.Reply.OK()
	if d.ScoreField == x.ScoreField && d.LanguageField == x.LanguageField && d.PayloadField == x.PayloadField {
		return nil
	}
	k.Close()
	d.Fields, d.SkipInitialScan = slices.Clone(d.Fields), false
	h.recordDrop(c, x)
	for _, command := range d.Commands() {
		h.record(c, command...)
	}
	return h.build(c, &d)
}

func conditionHolds(c *engine.Call, x *index.Index, k *engine.Key, condition []byte) (bool, error) {
	e, err := expression.Parse(string(condition))
	if err != nil {
		return false, err
	}
	l := loader{now: c.FieldTime()}
	var row []expression.Value
	for _, name := range e.Properties() {
		if x.FieldNamed(name) < 0 {
			return false, fault.NoProperty.Errorf("Property `%s` not loaded nor in pipeline", name)
		}
		s := sourceOf(x.Definition, name)
		s.path = nil
		row = append(row, l.load(&s, k.Name(), &k.Cell).Clone())
	}
	return new(expression.Machine).Admits(e, row), nil
}
