package pipeline

import (
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

// KeyProperty is the name under which LOAD finds a document's key.
const KeyProperty = "__key"

var errTooManyProperties = fault.Limit.Errorf("An aggregation may have %d properties", MaxProperties)

// A Program is a Plan whose names are resolved. It does not change when it runs.
type Program struct {
	// Names are those of the values of the rows that come out.
	Names []string
	// WithEverything says that each row has one more value, at its end: what LOAD * found.
	WithEverything bool

	operators []operator
	outputs   []int // slots
	// inputs has an entry for each slot of the rows before any GROUPBY. It is nil for what a step computes.
	inputs []*Input
	// merging is the number of the first operator that needs to see all rows, and gathered are the slots that hold values there.
	merging  int
	gathered []int
}

// An operator is a compiled step. It starts a stage for each run.
type operator interface {
	start(r *run, next stage) stage
	// title is what FT.PROFILE calls it.
	title() string
}

// A property is a name for a slot, which is a place in batch.columns. No slot is written twice.
type property struct {
	name string
	slot int
}

type compiler struct {
	words.Reader // for its error
	plan         *Plan
	definition   *schema.Definition
	program      *Program

	properties []property
	slots      int
	// loaded tells the slots that hold values after the operators so far.
	loaded     []bool
	everything int // the slot of LOAD *, or -1
	grouped    bool
	// filtered says that a FILTER has run since the rows were last counted.
	filtered bool
}

// Compile resolves the names in p, for the documents of an index. Each row starts with the properties that the Source supplies.
func (p *Plan) Compile(d *schema.Definition, supplied ...string) (*Program, error) {
	program := &Program{merging: -1}
	c := &compiler{plan: p, definition: d, program: program, everything: -1}
	for i, name := range supplied {
		c.need(c.input(name, Input{Kind: Supplied, Number: i}))
	}
	for _, s := range p.steps {
		if s.compile(c); c.Err != nil {
			return nil, c.Err
		}
	}
	for _, p := range c.properties {
		if c.everything >= 0 && !d.JSON && c.isFieldOfItsName(p) { // LOAD * shows it as it was written.
			p.slot = c.newSlot(&Input{Kind: Path, Path: p.name})
		}
		program.Names, program.outputs = append(program.Names, p.name), append(program.outputs, p.slot)
	}
	if program.WithEverything = c.everything >= 0; program.WithEverything {
		program.outputs = append(program.outputs, c.everything)
	}
	c.need(program.outputs...)
	c.mergeHere()
	return program, c.Err
}

// Inputs returns all that the program may ask of a Source.
func (p *Program) Inputs() (inputs []Input) {
	for _, in := range p.inputs {
		if in != nil {
			inputs = append(inputs, *in)
		}
	}
	return inputs
}

func (c *compiler) add(o operator) { c.program.operators = append(c.program.operators, o) }

// mergeHere notes that the next operator needs to see all rows.
func (c *compiler) mergeHere() {
	if c.program.merging >= 0 {
		return
	}
	c.program.merging = len(c.program.operators)
	for slot, loaded := range c.loaded {
		if loaded {
			c.program.gathered = append(c.program.gathered, slot)
		}
	}
}

func (c *compiler) newSlot(in *Input) int {
	if c.slots++; c.slots > MaxProperties {
		c.Refuse(errTooManyProperties)
	}
	if !c.grouped {
		c.program.inputs = append(c.program.inputs, in)
	}
	c.loaded = append(c.loaded, in == nil)
	return c.slots - 1
}

func (c *compiler) find(name string) int {
	return slices.IndexFunc(c.properties, func(p property) bool { return p.name == name })
}

// name gives a slot a name, which keeps its place in the row if it had one.
func (c *compiler) name(name string, slot int) int {
	if i := c.find(name); i >= 0 {
		c.properties[i].slot = slot
	} else {
		c.properties = append(c.properties, property{name, slot})
	}
	return slot
}

func (c *compiler) input(name string, in Input) int { return c.name(name, c.newSlot(&in)) }

// need loads those of some slots that are not loaded yet.
func (c *compiler) need(slots ...int) {
	l := new(loader)
	for _, slot := range slots {
		if c.Err == nil && !c.loaded[slot] {
			c.loaded[slot] = true
			l.slots, l.inputs = append(l.slots, slot), append(l.inputs, *c.program.inputs[slot])
		}
	}
	if len(l.slots) > 0 {
		c.add(l)
	}
}

// resolve returns the slot of a property, or -1. A SORTABLE field needs no LOAD, and with anyField no field of the schema does.
func (c *compiler) resolve(name string, anyField bool) int {
	if i := c.find(name); i >= 0 {
		return c.properties[i].slot
	}
	field := c.definition.FieldNamed(name)
	switch {
	case c.grouped || c.Err != nil:
		return -1
	case field >= 0 && c.definition.Fields[field].Sortable && (c.everything < 0 || c.definition.JSON):
		return c.input(name, Input{Kind: SortValue, Number: field})
	case field >= 0 && (anyField || c.everything >= 0), c.everything >= 0 && anyField, name == KeyProperty && anyField:
		return c.input(name, c.inputAt(name))
	}
	return -1
}

func (c *compiler) inputAt(path string) Input {
	if field := c.definition.FieldNamed(path); field >= 0 {
		return Input{Kind: Field, Number: field}
	} else if path == KeyProperty {
		return Input{Kind: Key}
	}
	return Input{Kind: Path, Path: path}
}

// unmarked returns a name without its @.
func (c *compiler) unmarked(word, option string) string {
	name, marked := strings.CutPrefix(word, "@")
	if !marked && c.plan.StrictNames && !strings.HasPrefix(word, "$") {
		c.Fail(fault.Arguments, "Missing prefix: name requires '@' prefix, JSON path require '$' prefix, got: %s in %s", word, option)
	}
	return name
}

func (s *loadStep) compile(c *compiler) {
	if c.grouped {
		c.Fail(fault.BadQuery, "LOAD cannot be applied after projectors or reducers")
		return
	}
	if s.all && c.everything < 0 {
		c.everything = c.newSlot(&Input{Kind: Everything})
	}
	for list := (words.Reader{Rest: s.args}); list.More() && c.Err == nil; {
		path := c.unmarked(list.Text(), "LOAD")
		name := strings.Clone(list.NameOr(path, "LOAD"))
		c.Refuse(list.Err)
		if i := c.find(name); i < 0 || c.isSortValue(c.properties[i].slot) {
			c.input(name, c.inputAt(path))
		}
	}
}

func (c *compiler) isFieldOfItsName(p property) bool {
	in := c.program.inputs[p.slot]
	return in != nil && (in.Kind == Field || in.Kind == SortValue) && c.definition.Fields[in.Number].Identifier == p.name
}

func (c *compiler) isSortValue(slot int) bool {
	return c.program.inputs[slot] != nil && c.program.inputs[slot].Kind == SortValue
}

func (s *expressionStep) compile(c *compiler) {
	e, err := expression.Parse(s.text)
	if c.Refuse(err); err != nil {
		return
	}
	o := &evaluator{expression: e, result: -1, terms: -1}
	for _, name := range e.Properties() {
		slot := c.resolve(name, false)
		if slot < 0 {
			c.Fail(fault.NoProperty, "Property not loaded nor in pipeline: `%s`", name)
		}
		o.slots = append(o.slots, slot)
	}
	c.need(o.slots...)
	if e.UsesMatchedTerms() && !c.grouped {
		o.terms = c.newSlot(&Input{Kind: MatchedTerms})
		c.need(o.terms)
	}
	if c.filtered = c.filtered || s.filters; !s.filters {
		o.result = c.name(s.name, c.newSlot(nil))
	}
	c.add(o)
}

func (a *arrangement) compile(c *compiler) {
	o := &arranger{offset: a.offset, count: a.count, cutsTotal: a.cutsTotal, afterFilter: c.filtered, drains: c.filtered && c.plan.CountAll}
	if a.offset+a.count == 0 && !a.cutsTotal {
		o.count = defaultSortLimit
	}
	if c.plan.countOnly && !a.cutsTotal {
		o.offset, o.count, o.drains = 0, 0, c.filtered
	} else {
		o.keys = slices.Clone(a.by)
	}
	var slots []int
	for i, key := range o.keys {
		if o.keys[i].slot = c.resolve(key.name, true); o.keys[i].slot < 0 {
			c.Fail(fault.NoProperty, "Property `%s` not loaded nor in schema", key.name)
		}
		slots = append(slots, o.keys[i].slot)
	}
	c.need(slots...)
	for slot, loaded := range c.loaded {
		if loaded {
			o.carried = append(o.carried, slot)
		}
	}
	c.mergeHere()
	c.add(o)
}

func (s *groupStep) compile(c *compiler) {
	o := new(grouper)
	names := slices.Clone(s.by)
	for _, name := range s.by {
		slot := c.resolve(name, true)
		if slot < 0 {
			c.Fail(fault.NoProperty, "No such property `%s`", name)
		}
		o.by = append(o.by, slot)
	}
	read := slices.Clone(o.by)
	for _, r := range s.reducers {
		args := reducerArguments{Reader: words.Reader{Rest: r.args, Option: r.function}, compiler: c}
		o.reducers, names = append(o.reducers, args.parse()), append(names, r.name)
		c.Refuse(args.Err)
		read = append(read, args.slots...)
	}
	c.need(read...)
	c.mergeHere()
	c.add(o)

	c.grouped, c.filtered, c.properties, c.slots, c.loaded, c.everything = true, false, nil, 0, nil, -1
	for _, name := range names {
		if c.find(name) >= 0 {
			c.Fail(fault.DuplicateField, "Property `%s` specified more than once", name)
		}
		c.name(name, c.newSlot(nil))
	}
}
