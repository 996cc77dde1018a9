package index

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/json"
	"github.com/redstartdb/redstart/internal/types/json/jsonpath"
)

const badJSON fault.Code = "SEARCH_JSON_TYPE_BAD"

var (
	errString      = badJSON.Errorf("Invalid JSON type: String type can represent only TEXT, TAG, GEO or GEOMETRY field")
	errNumber      = badJSON.Errorf("Invalid JSON type: Numeric type can represent only NUMERIC field")
	errBool        = badJSON.Errorf("Invalid JSON type: Boolean type can be represent only TAG field")
	errObject      = badJSON.Errorf("Invalid JSON type: Object type can represent only GEOMETRY fields")
	errShapes      = badJSON.Errorf("Invalid JSON type: Array type cannot represent GEOMETRY field")
	errTextItems   = badJSON.Errorf("TEXT/TAG fields can only contain strings or nulls")
	errNumberItems = badJSON.Errorf("NUMERIC fields can only contain numeric or nulls")
	errVectorItems = badJSON.Errorf("Invalid vector element: it is not a number")
)

// A jsonReader is scratch memory.
type jsonReader struct {
	matches []json.Value
	numbers []float64
}

func boolText(v json.Value) string {
	if v.Bool() {
		return "true"
	}
	return "false"
}

// firstInJSON returns the first match of a path, or if that is an array its first element.
func firstInJSON(cell *value.Cell, path *jsonpath.Path) expression.Value {
	if path == nil {
		return expression.Value{}
	}
	v := path.First(json.Root(cell))
	if v.Kind() == json.Array && v.Len() > 0 {
		v = v.At(0)
	}
	switch {
	case v.IsNumber():
		return expression.NumberValue(v.Float())
	case v.Kind() == json.String:
		return expression.TextValue(mem.String(v.Text()))
	case v.Kind() == json.Bool:
		return expression.TextValue(boolText(v))
	case v.Kind() == json.Null:
		return expression.NullValue
	}
	return expression.Value{}
}

// readJSON adds the values of a field: the matches of its path, or the elements of the only one.
func (r *reader) readJSON(f *field, i int, cell *value.Cell, path *jsonpath.Path) (found bool, _ error) {
	if path == nil {
		return false, nil
	}
	values := r.json.matches[:0]
	path.Each(json.Root(cell), func(v json.Value) bool {
		values = append(values, v)
		return true
	})
	defer func() {
		clear(values)
		r.json.matches = values
	}()
	switch {
	case len(values) == 0:
		return false, nil
	case len(values) == 1 && values[0].Kind() != json.Array:
		return true, r.addScalar(f, values[0])
	case f.Type == schema.GeoShape:
		return true, errShapes
	case f.Type == schema.Vector:
		return true, r.addVectors(f, i, values)
	case len(values) == 1:
		array := values[0]
		values = values[:0]
		for element := range array.Elements {
			values = append(values, element)
		}
	}
	return true, r.addItems(f, values)
}

func (r *reader) addScalar(f *field, v json.Value) error {
	switch kind := v.Kind(); {
	case kind == json.Null:
	case kind == json.Object:
		return errObject
	case kind == json.Bool && f.Type == schema.Tag:
		return r.addText(f, mem.StringBytes(boolText(v)), true)
	case kind == json.Bool:
		return errBool
	case kind == json.String && (f.Type == schema.Numeric || f.Type == schema.Vector):
		return errString
	case kind == json.String:
		return r.addText(f, v.Text(), true)
	case f.Type != schema.Numeric:
		return errNumber
	default:
		r.addNumber(f.numbers, v.Float())
	}
	return nil
}

func (r *reader) addItems(f *field, items []json.Value) (err error) {
	for i, isFirst := 0, true; i < len(items) && err == nil; i++ {
		switch v := items[i]; {
		case v.Kind() == json.Null:
			continue
		case f.Type == schema.Numeric && !v.IsNumber():
			err = errNumberItems
		case v.Kind() == json.String:
			err = r.addText(f, v.Text(), isFirst)
		case f.Type == schema.Numeric:
			err = r.addScalar(f, v)
		default:
			err = errTextItems
		}
		isFirst = false
	}
	return err
}

// addVectors takes arrays of numbers, or if the field may have several vectors, one array of those.
func (r *reader) addVectors(f *field, i int, values []json.Value) error {
	if only := values[0]; f.Vector.Multi && len(values) == 1 && only.Len() > 0 && only.At(0).Kind() == json.Array {
		values = nil
		for element := range only.Elements {
			values = append(values, element)
		}
	}
	for _, v := range values {
		if v.Kind() == json.Null {
			continue
		}
		ok := v.Kind() == json.Array
		if ok {
			r.json.numbers, ok = json.AppendFloats(r.json.numbers[:0], v)
		}
		if !ok {
			return errVectorItems
		}
		if err := r.addVector(f, i, nil, r.json.numbers); err != nil {
			return err
		}
	}
	return nil
}
