package searchcmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/features/search/query"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

const (
	unsupportedIndexOptions = "FILTER LANGUAGE_FIELD SCORE_FIELD PAYLOAD_FIELD MAXTEXTFIELDS TEMPORARY SKIPINITIALSCAN INDEXALL"
	unsupportedTypes        = "TEXT VECTOR GEO GEOSHAPE"
)

func (h *handlers) create(c *engine.Call) error {
	if err := c.KeepNames(c.Args[1:]); err != nil {
		return err
	}
	d, err := parseDefinition(c.Args[1:])
	if err != nil {
		return err
	}
	if c.DB != search.DB {
		return engine.Error("Cannot create index on db != 0")
	}
	if err := checkAccess(c, d, acl.ReadAccess); err != nil {
		return err
	}
	// Programs that are written for Redis create their indexes again after a flush.
	if x := h.catalog.Find(c.Args[1]); x != nil && !x.Flushed {
		awaitWrites(c)
		return errIndexExists
	}
	h.catalog.Create(c, d)
	h.record(c, appendCreate(nil, d))
	c.Reply.OK()
	return nil
}

// parseDefinition parses the arguments of FT.CREATE.
func parseDefinition(args [][]byte) (*search.Definition, error) {
	w := words{rest: args, option: "ft.create"}
	d := &search.Definition{Name: w.text()}
	for w.more() && !w.take("schema") {
		parseIndexOption(&w, d)
	}
	for w.more() {
		switch f := parseField(&w); {
		case len(d.Fields) == maxNames:
			w.fail("an index may have %d fields", maxNames)
		case d.FieldNamed(f.Name) >= 0:
			w.fail("Duplicate field in schema - %q", engine.Quotable([]byte(f.Name)))
		default:
			d.Fields = append(d.Fields, f)
		}
	}
	if len(d.Fields) == 0 {
		w.fail("an index needs SCHEMA and at least one field")
	}
	if len(d.Prefixes) == 0 {
		d.Prefixes = []string{""}
	}
	for _, arg := range args {
		d.Source = append(d.Source, string(arg))
	}
	return d, w.err
}

func parseIndexOption(w *words, d *search.Definition) {
	switch {
	case w.take("on"):
		if w.take("json") {
			w.fail("ON JSON is not supported")
		} else if !w.take("hash") {
			w.refuse("key type", "")
		}
	case w.take("prefix"):
		w.list(maxNames, func() { d.Prefixes = append(d.Prefixes, w.text()) })
	// The rest concern only TEXT fields. Some clients always send them.
	case w.take("score"), w.take("language"):
		w.next()
	case w.take("stopwords"):
		w.list(len(w.rest), func() { w.next() })
	case w.take("nooffsets"), w.take("nohl"), w.take("nofields"), w.take("nofreqs"):
	default:
		w.refuse("argument", unsupportedIndexOptions)
	}
}

func parseField(w *words) search.Field {
	f := search.Field{Identifier: w.text(), Separator: ','}
	if f.Name = w.alias(f.Identifier); !w.more() {
		w.fail("field %q has no type", engine.Quotable([]byte(f.Name)))
	}
	if f.Numeric = w.take("numeric"); !f.Numeric && !w.take("tag") {
		w.refuse("field type", unsupportedTypes)
	}
	for {
		switch {
		case w.take("sortable"):
			f.Sortable = true
			w.take("unf") // Values always keep their form.
		case !f.Numeric && w.take("casesensitive"):
			f.CaseSensitive = true
		case !f.Numeric && w.take("separator"):
			if separator := w.next(); len(separator) == 1 {
				f.Separator = separator[0]
			} else {
				w.fail("SEPARATOR takes a single byte")
			}
		case w.take("noindex"), w.take("indexempty"), w.take("indexmissing"), w.take("withsuffixtrie"):
			w.fail("%s is not supported", bytes.ToUpper([]byte(w.option)))
		default:
			return f
		}
	}
}

func (h *handlers) drop(c *engine.Call) error {
	access, withKeys := acl.ReadAccess, len(c.Args) > 2
	if withKeys {
		if access |= acl.WriteAccess; len(c.Args) > 3 || !c.Is(2, "dd") {
			return engine.ErrSyntax
		}
	}
	x, err := h.open(c, access)
	if err != nil {
		return err
	}
	var keys [][]byte
	if withKeys {
		if keys, err = h.keysOf(c, x); err != nil {
			return err
		}
	}
	h.catalog.Drop(x)
	h.record(c, appendDrop(nil, x.Name))
	for _, name := range keys {
		k := c.OpenNamed(search.DB, name, engine.ForWrite)
		if k.Remove() {
			k.SideEffect("DEL")
		}
		k.Close()
	}
	c.Reply.OK()
	return nil
}

// keysOf returns the keys of an index, and reserves for deleting them.
func (h *handlers) keysOf(c *engine.Call, x *search.Index) (keys [][]byte, err error) {
	const keyBytes, effectBytes = 80, 24 // beside the name
	r := &request{call: c, catalog: h.catalog, index: x}
	m, err := r.matchNode(&query.Node{Op: query.All})
	if err != nil {
		return nil, err
	}
	effects := 0
	defer m.Close()
	var cell value.Cell
	for doc := range m.Docs {
		x.Peek(&cell, doc)
		if !r.reserve(keyBytes + len(cell.Name())) {
			return nil, r.refusal
		}
		keys = append(keys, bytes.Clone(cell.Name()))
		effects += effectBytes + len(cell.Name())
	}
	return keys, c.ReserveEffects(effects)
}
