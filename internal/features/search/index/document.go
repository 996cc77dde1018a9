package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"sync"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/segment"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/json"
	"github.com/redstartdb/redstart/internal/types/json/jsonpath"
)

// A documentFormat says how keys become documents.
type documentFormat struct {
	definition *schema.Definition
	keyType    value.Type
	clustered  bool

	// sources has one for each field.
	sources         []source
	language, score source
	filter          *expression.Expression
	properties      []property // of the filter
}

// A source is a field of hashes, or a path in JSON.
type source struct {
	name string
	path *jsonpath.Path // nil if the name is none, and so matches nothing
}

type property struct {
	source
	isKey, isNumber bool
}

func (f *documentFormat) compile(d *schema.Definition, clustered bool) (err error) {
	f.definition, f.keyType, f.clustered = d, value.Hash, clustered
	if d.JSON {
		f.keyType = json.Type
	}
	sourceOf := func(name string) source {
		if d.JSON && name != "" {
			path, _ := jsonpath.Compile(name)
			return source{name, path}
		}
		return source{name: name}
	}
	for i := range d.Fields {
		f.sources = append(f.sources, sourceOf(d.Fields[i].Identifier))
	}
	f.language, f.score = sourceOf(d.LanguageField), sourceOf(d.ScoreField)
	if d.Filter == "" {
		return nil
	}
	if f.filter, err = expression.Parse(d.Filter); err != nil {
		return err
	}
	for _, name := range f.filter.Properties() {
		if i := d.FieldNamed(name); i >= 0 {
			f.properties = append(f.properties, property{source: f.sources[i], isNumber: d.Fields[i].Type == schema.Numeric})
		} else {
			f.properties = append(f.properties, property{source: sourceOf(name), isKey: name == "__key"})
		}
	}
	return nil
}

// A record is the values of a document, each as
//
//	kind | column:2 | number:8       or       kind | column:2 | length:4 | bytes
const (
	numberItem = iota
	stringItem
	textItem   // its column is a segment.Place
	vectorItem // its column is the field
)

const (
	// maxRecordBytes keeps the offsets in a segment within 32 bits.
	maxRecordBytes = 1 << 30
	checkedBytes   = 64 << 10
	// A vector costs as much as vectorCost bytes of text, and vectorByteCost for each of its own.
	// The latter keeps the backlog of long vectors to a few megabytes.
	vectorCost, vectorByteCost = 8 << 10, 8
)

var errTooLarge = fault.Limit.Errorf("The indexed fields of a document may have at most 1 GB")

// A reader makes records.
type reader struct {
	record []byte
	// vectorsCost is what the vectors in the record add to its cost.
	vectorsCost int
	language    analysis.Language

	digits  value.Digits
	machine expression.Machine
	row     []expression.Value
	json    jsonReader
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (r *reader) release() {
	const maxKeptBytes = 1 << 20
	if cap(r.record) <= maxKeptBytes {
		readers.Put(r)
	}
}

// read makes the record of a key, and returns about what indexing it costs. If that is zero, the key is left out.
func (r *reader) read(s *store, cell *value.Cell) (cost int) {
	r.record, r.vectorsCost = r.record[:0], 0
	if s.filter != nil && !r.passesFilter(s, cell) {
		return 0
	}
	r.readAttributes(s, cell)
	var mendedAt int64
	for i := range s.fields {
		var found bool
		var err error
		before := len(r.record)
		if f := &s.fields[i]; s.definition.JSON {
			found, err = r.readJSON(f, i, cell, s.sources[i].path)
		} else {
			found, err = r.readHash(f, i, cell)
		}
		if err == nil && len(r.record)-before > checkedBytes {
			err = r.checkSize(s, len(r.record)-before)
		}
		if err != nil {
			s.noteFailure(cell.Name(), i, err)
			at := expiryOf(cell, &s.fields[i])
			if at == 0 {
				r.record = r.record[:0]
				return 0
			}
			r.record, found, mendedAt = r.record[:before], false, max(mendedAt, at)
		}
		if column := s.fields[i].missing; !found && column != noColumn {
			r.addNumber(column, 1)
		}
	}
	if mendedAt != 0 {
		r.addNumber(mendedColumn, float64(mendedAt))
	}
	return min(headerBytes+len(r.record)+r.vectorsCost, math.MaxInt32)
}

// expiryOf returns when a field that a key has expires, or zero for never.
func expiryOf(cell *value.Cell, f *field) int64 {
	if cell.Type() != value.Hash {
		return 0
	}
	return hash.Of(cell).Get(mem.StringBytes(f.Identifier)).ExpireAt()
}

// checkSize follows a field that has added many bytes. Those of a hash were asked for before it was written.
func (r *reader) checkSize(s *store, added int) error {
	switch {
	case len(r.record) > maxRecordBytes:
		return errTooLarge
	case s.definition.JSON && !s.engine.Memory.Admit(sysmem.Brief, textGrowth*int64(added)):
		return engine.ErrOutOfMemory
	}
	return nil
}

// first returns the first value at a source. Its text is valid until the reader is used again.
func (r *reader) first(cell *value.Cell, from *source, now int64) expression.Value {
	if cell.Type() != value.Hash {
		return firstInJSON(cell, from.path)
	}
	if content := hash.At(cell, now).Get(mem.StringBytes(from.name)); content != nil {
		return expression.TextValue(mem.String(content.Value().Bytes(&r.digits)))
	}
	return expression.Value{}
}

func asNumber(v expression.Value) (float64, bool) {
	if v.Kind == expression.Text {
		return number.ParseFloat(mem.StringBytes(v.Text))
	}
	return v.Number, v.Kind == expression.Number
}

func (r *reader) passesFilter(s *store, cell *value.Cell) bool {
	r.row = r.row[:0]
	for i := range s.properties {
		p, v := &s.properties[i], expression.TextValue(mem.String(cell.Name()))
		if !p.isKey {
			v = r.first(cell, &p.source, 0)
		}
		if f, ok := asNumber(v); p.isNumber && ok {
			v = expression.NumberValue(f)
		}
		r.row = append(r.row, v.Clone())
	}
	return r.machine.Admits(s.filter, r.row)
}

func (r *reader) readAttributes(s *store, cell *value.Cell) {
	if r.language = s.definition.Language; s.language.name != "" {
		if language, ok := analysis.FindLanguage(r.first(cell, &s.language, 0).Text); ok {
			r.language = language
		}
	}
	if s.score.name != "" {
		if score, ok := asNumber(r.first(cell, &s.score, 0)); ok {
			r.addNumber(scoreColumn, score)
		}
	}
	if s.clustered {
		r.addNumber(slotColumn, float64(slot.Of(cell.Name())))
	}
	if cell.MayExpire() {
		if at := vanishesAt(cell); at != 0 {
			r.addNumber(deadlineColumn, float64(at))
		}
	}
}

// vanishesAt returns when a key expires or loses its last field, or zero for never.
func vanishesAt(cell *value.Cell) int64 {
	// A write must not take time by the size of its hash. A larger one stays until its fields are deleted.
	const maxFields = 1024
	at := cell.ExpireAt()
	if !cell.FieldsExpire() || cell.Type() != value.Hash || hash.Of(cell).Len() > maxFields {
		return at
	}
	var last int64
	for _, content := range hash.Of(cell).All {
		if content.ExpireAt() == 0 {
			return at
		}
		last = max(last, content.ExpireAt())
	}
	return min(cmp.Or(at, last), last)
}

func (r *reader) readHash(f *field, i int, cell *value.Cell) (found bool, _ error) {
	content := hash.Of(cell).Get(mem.StringBytes(f.Identifier))
	if content == nil {
		return false, nil
	}
	if at := content.ExpireAt(); at != 0 {
		r.addNumber(f.deadlines, float64(at))
	}
	text, n, isInt := content.Parts()
	if isInt && f.Type == schema.Numeric {
		r.addNumber(f.numbers, float64(n))
		return true, nil
	} else if isInt {
		text = value.IntElement(n).Bytes(&r.digits)
	}
	if f.Type == schema.Vector {
		return true, r.addVector(f, i, text, nil)
	}
	return true, r.addText(f, text, true)
}

// addText adds a value of any field but a VECTOR.
func (r *reader) addText(f *field, text []byte, isFirst bool) error {
	switch f.Type {
	case schema.Text:
		if f.TextID >= 0 {
			r.addBytes(textItem, int(segment.PlaceOf(f.TextID, r.language)), text)
		}
		if f.strings != noColumn && isFirst {
			r.addBytes(stringItem, f.strings, text)
		}
	case schema.Tag:
		for f.Separator != 0 {
			end := bytes.IndexByte(text, f.Separator)
			if end < 0 {
				break
			}
			r.addBytes(stringItem, f.strings, text[:end])
			text = text[end+1:]
		}
		r.addBytes(stringItem, f.strings, text)
	case schema.Numeric:
		n, ok := number.ParseFloat(text)
		if !ok {
			return fault.BadNumber.Errorf("Invalid numeric value: '%s'", text)
		}
		r.addNumber(f.numbers, n)
	case schema.Geo:
		return r.addPoint(f, text)
	case schema.GeoShape:
		return r.addShape(f, text)
	}
	return nil
}

func (r *reader) addVector(f *field, i int, blob []byte, numbers []float64) error {
	r.addBytes(vectorItem, i, nil)
	start := len(r.record)
	record, err := f.vectors.Parse(r.record, blob, numbers)
	if err != nil {
		return err
	}
	binary.LittleEndian.PutUint32(record[start-4:], uint32(len(record)-start))
	r.record = record
	r.vectorsCost += vectorCost + vectorByteCost*(len(record)-start)
	return nil
}

func (r *reader) addNumber(column int, f float64) {
	r.record = binary.LittleEndian.AppendUint64(append(r.record, numberItem, byte(column), byte(column>>8)), math.Float64bits(f))
}

func (r *reader) addBytes(kind byte, column int, text []byte) {
	r.record = append(binary.LittleEndian.AppendUint32(append(r.record, kind, byte(column), byte(column>>8)), uint32(len(text))), text...)
}

// replay gives the values in a record to a Builder, and its vectors to their fields.
func (s *store) replay(b *segment.Builder, key segment.Key, record []byte, serial uint64) {
	b.Begin(key)
	if s.hasVectors {
		b.AddNumber(serialColumn, float64(serial))
	}
	for len(record) > 0 {
		kind, column := record[0], int(binary.LittleEndian.Uint16(record[1:]))
		if kind == numberItem {
			b.AddNumber(column, math.Float64frombits(binary.LittleEndian.Uint64(record[3:])))
			record = record[11:]
			continue
		}
		text := record[7:][:binary.LittleEndian.Uint32(record[3:])]
		switch record = record[7+len(text):]; kind {
		case stringItem:
			b.AddString(column, text)
		case textItem:
			b.AddText(segment.Place(column), text)
		case vectorItem:
			s.fields[column].vectors.Add(serial, wholeKey(key), text)
		}
	}
}

func wholeKey(key segment.Key) uint64 { return uint64(key.ID)<<8 | uint64(key.Shard) }
