package pipeline

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/expression"
)

// Value is a property of a row.
type Value = expression.Value

// A Doc is a Source's own name for a document.
type Doc uint64

// An InputKind says what of a document an Input is.
type InputKind uint8

// The kinds.
const (
	// Supplied is one of the properties that were given to Compile. Every Chunk has its column.
	Supplied InputKind = iota
	Key
	// Field is a field of the schema as the document has it, and as a number if it is NUMERIC.
	Field
	// SortValue is a SORTABLE field as it sorts.
	SortValue
	// Path is a field of a hash as text, or a path in JSON.
	Path
	// Everything is a list of names and values, in turns.
	Everything
	// MatchedTerms is a list of the terms of the query that the document has.
	MatchedTerms
)

// An Input is something that the steps need of each document.
type Input struct {
	Kind InputKind
	// Number is that of the field in the schema, or of the property among the supplied.
	Number int
	Path   string
}

// A Budget bounds a run.
type Budget interface {
	// Reserve asks for memory that the run works in.
	Reserve(bytes int) error
	// Check is called between batches. An error, such as a timeout, ends the run.
	Check() error
}

// A Source has the documents that a Program runs over.
type Source interface {
	Budget
	// Chunks yields the documents, in order.
	Chunks(yield func(Chunk) bool)
	// Count returns how many there are.
	Count() int
	// Prefetch says that inputs of some documents, at most PrefetchDocs, are about to be loaded.
	Prefetch(docs []Doc, inputs []Input)
	// Load sets a value for each input. Texts that would not outlast the run are copied to texts.
	Load(doc Doc, inputs []Input, values []Value, texts *Texts)
}

// PrefetchDocs is how many documents' cache misses are overlapped.
const PrefetchDocs = 16

// A Chunk is some of the documents of a Source. It is valid until the next.
type Chunk interface {
	Len() int
	Doc(i int) Doc
	// Column returns an input for all of the documents, if that is cheaper than Source.Load.
	Column(in Input) (Column, bool)
}

// A Column has a value for each row, in one of three forms.
type Column struct {
	// Numbers has NaN for what is missing.
	Numbers []float64
	// Codes are equal for equal values.
	Codes      []uint32
	Dictionary *Dictionary
	Values     []Value

	last Value // that at has made
}

// A Dictionary gives the values of the codes of one Column.
type Dictionary struct {
	decode func(code uint32) Value
	// size is that of a table by code. It is 0 if there are too many codes for one to pay.
	size int
	// places has for each code its place among the known values, plus one.
	places []int32
	known  []Value
	last   Value
	// computed says that its values are those of an expression, and so may be null or lists.
	computed bool
}

// NewDictionary returns the dictionary of a column with some rows, whose codes are below size. Its texts must outlast the chunk.
func NewDictionary(rows, size int, decode func(code uint32) Value) *Dictionary {
	const codesPerRow = 16
	if size > codesPerRow*rows {
		size = 0
	}
	return &Dictionary{decode: decode, size: size}
}

// find returns the value of a code if that is known, or nil. The size must not be 0.
func (d *Dictionary) find(code uint32) *Value {
	if d.places == nil {
		d.places = make([]int32, d.size)
	}
	if place := d.places[code]; place != 0 {
		return &d.known[place-1]
	}
	return nil
}

func (d *Dictionary) learn(code uint32, v Value) *Value {
	d.known = append(d.known, v)
	d.places[code] = int32(len(d.known))
	return &d.known[len(d.known)-1]
}

func (d *Dictionary) value(code uint32) *Value {
	if d.size == 0 {
		d.last = d.decode(code)
		return &d.last
	}
	if v := d.find(code); v != nil {
		return v
	}
	return d.learn(code, d.decode(code))
}

// at returns a value that is valid until the next call, and must not be changed.
func (c *Column) at(row int32) *Value {
	switch {
	case c.Values != nil:
		return &c.Values[row]
	case c.Codes != nil:
		return c.Dictionary.value(c.Codes[row])
	}
	if c.last.Kind, c.last.Number = expression.Number, c.Numbers[row]; c.last.Number != c.last.Number {
		c.last.Kind, c.last.Number = expression.Missing, 0
	}
	return &c.last
}

func (c Column) window(from, to int) Column {
	switch {
	case c.Values != nil:
		c.Values = c.Values[from:to]
	case c.Codes != nil:
		c.Codes = c.Codes[from:to]
	default:
		c.Numbers = c.Numbers[from:to]
	}
	return c
}

// Texts keeps the texts of a batch.
type Texts struct {
	meter *meter
	free  []byte // what has been kept, and room for more
	// kept is the bytes of this batch, and most those for which lists have been allowed.
	kept, most int
}

// NewTexts returns Texts for a caller that uses Source.Load outside a run. The budget must remember a refusal.
func NewTexts(budget Budget) *Texts { return &Texts{meter: &meter{budget: budget}} }

// Keep returns a copy of some bytes as a value. If there is no memory for that, the run fails.
func (t *Texts) Keep(text []byte) Value {
	if cap(t.free)-len(t.free) < len(text) {
		size := max(len(text), 2*cap(t.free), 256)
		if !t.meter.reserve(size) {
			return Value{}
		}
		t.free = make([]byte, 0, size)
	}
	t.free, t.kept = append(t.free, text...), t.kept+len(text)
	return expression.TextValue(mem.String(t.free[len(t.free)-len(text):]))
}

// List returns room for some values. If there is no memory for that it has none, and the run fails.
func (t *Texts) List(items int) []Value {
	size := items * mem.SizeOf[Value]()
	if t.kept += size; t.kept > t.most {
		if !t.meter.reserve(t.kept - t.most) {
			return nil
		}
		t.most = t.kept
	}
	return make([]Value, 0, items)
}

func (t *Texts) reset() { t.free, t.kept = t.free[:0], 0 }

// A meter asks a Budget, and remembers the first refusal. Every batch ends with a look at that.
type meter struct {
	budget Budget
	err    error
}

// growthFactor allows for the slices and maps that a step outgrows.
const growthFactor = 3

func (m *meter) reserve(bytes int) bool {
	if m.err == nil {
		m.err = m.budget.Reserve(bytes)
	}
	return m.err == nil
}

func (m *meter) check() error {
	if m.err == nil {
		m.err = m.budget.Check()
	}
	return m.err
}

// keep returns a value that outlasts its batch.
func (m *meter) keep(v Value) Value {
	const entryBytes = 64 // in a slice and a map
	if size := v.Size(); !m.reserve(size + size/8 + growthFactor*entryBytes) {
		return expression.NullValue
	}
	return v.Clone()
}

// sized returns a slice of n items, which is s if that is long enough.
func sized[T any](m *meter, s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	m.reserve(n * mem.SizeOf[T]())
	return make([]T, n)
}

// extended returns s with at least n items, of which new ones are zero. If there is no memory for them it returns s as it is, and the run fails.
func extended[T any](m *meter, s []T, n int) []T {
	if n > cap(s) {
		size := max(n, cap(s)+cap(s)/2, 4)
		if !m.reserve(size * mem.SizeOf[T]()) {
			return s
		}
		s = append(make([]T, 0, size), s...)
	}
	if n > len(s) { // Spare capacity occupies nothing until it is used, by when its grant has ended.
		m.reserve((n - len(s)) * mem.SizeOf[T]())
		s = s[:n]
	}
	return s
}

// appended is extended by one item.
func appended[T any](m *meter, s []T, item T) []T {
	n := len(s)
	if s = extended(m, s, n+1); len(s) > n {
		s[n] = item
	}
	return s
}
