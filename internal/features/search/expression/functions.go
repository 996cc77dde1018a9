package expression

import (
	"math"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/zset/geo"
)

type function struct {
	least, most int
	// texts is how many of the first arguments must be texts.
	texts int
	call  func(m *Machine, args []Value) Value
	// number is what a function of one number does, but that it gives NaN for null.
	number func(float64) float64
	// lazy takes the place of call for a function that evaluates its own arguments.
	lazy func(m *Machine, operands []*node) *Value
}

var functions = map[string]*function{
	"exists":        {least: 1, most: 1, lazy: exists},
	"case":          {least: 3, most: 3, lazy: choose},
	"matched_terms": {least: 0, most: 1, call: matchedTerms},
	"to_number":     {least: 1, most: 1, call: toNumber},
	"geodistance":   {least: 2, most: 4, call: geoDistance},

	"abs": ofNumber(math.Abs), "ceil": ofNumber(math.Ceil), "floor": ofNumber(math.Floor), "sqrt": ofNumber(math.Sqrt),
	"exp": ofNumber(math.Exp), "log": ofNumber(math.Log), "log2": ofNumber(math.Log2),

	"lower":      changeCase('A', 'Z'),
	"upper":      changeCase('a', 'z'),
	"to_str":     {least: 1, most: 1, call: toText},
	"substr":     {least: 3, most: 3, call: substring},
	"format":     {least: 1, most: math.MaxUint16, texts: 1, call: format},
	"split":      {least: 1, most: 3, texts: 3, call: split},
	"startswith": {least: 2, most: 2, texts: 2, call: startsWith},
	"contains":   {least: 2, most: 2, texts: 2, call: contains},
	"strlen":     {least: 1, most: 1, texts: 1, call: textLength},

	"timefmt":     {least: 1, most: 2, call: formatTime},
	"parsetime":   {least: 2, most: 2, texts: 2, call: parseTime},
	"minute":      ofTime(startOf(time.Minute)),
	"hour":        ofTime(startOf(time.Hour)),
	"day":         ofTime(startOf(24 * time.Hour)),
	"month":       ofTime(func(t time.Time) int { return int(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC).Unix()) }),
	"year":        ofTime(time.Time.Year),
	"monthofyear": ofTime(func(t time.Time) int { return int(t.Month()) - 1 }),
	"dayofmonth":  ofTime(time.Time.Day),
	"dayofweek":   ofTime(func(t time.Time) int { return int(t.Weekday()) }),
	"dayofyear":   ofTime(func(t time.Time) int { return t.YearDay() - 1 }),
}

func exists(m *Machine, operands []*node) *Value {
	return m.number(truth(m.eval(operands[0]).Kind != Missing))
}

func choose(m *Machine, operands []*node) *Value {
	if condition := m.eval(operands[0]); condition.Kind == Missing {
		return condition
	} else if condition.IsTrue() {
		return m.eval(operands[1])
	}
	return m.eval(operands[2])
}

func ofNumber(f func(float64) float64) *function {
	return &function{least: 1, most: 1, number: f, lazy: func(m *Machine, operands []*node) *Value {
		if x, ok := m.present(operands[0]).AsNumber(); ok {
			return m.number(f(x))
		}
		return m.number(math.NaN())
	}}
}

func toNumber(m *Machine, args []Value) Value {
	f, ok := args[0].AsNumber()
	if ok {
		return NumberValue(f)
	}
	text := args[0].Text
	if args[0].Kind != Text {
		text = "(null)"
	}
	return m.fail(resp.Errorf("SEARCH_PARSE_ARGS to_number: cannot convert string '%s'", text))
}

const maxMatchedTerms = 100

func matchedTerms(m *Machine, args []Value) Value {
	if !m.MatchedTerms.IsTrue() {
		return NullValue
	}
	terms, most := m.MatchedTerms.Items(), maxMatchedTerms
	if len(args) == 1 {
		if f, ok := args[0].AsNumber(); ok && f >= 1 && f <= maxMatchedTerms {
			most = int(f)
		}
	}
	return m.list(terms[:min(len(terms), most)])
}

// geoDistance takes two points, each as one argument or as a longitude and a latitude.
func geoDistance(_ *Machine, args []Value) Value {
	first := len(args) / 2
	if len(args) == 3 {
		if _, isNumber := args[0].AsNumber(); isNumber {
			first = 2
		}
	}
	from, fromOK := point(args[:first])
	to, toOK := point(args[first:])
	if !fromOK || !toOK {
		return NumberValue(math.NaN())
	}
	return NumberValue(math.Round(geo.Distance(from, to)*100) / 100)
}

func point(args []Value) (geo.Point, bool) {
	var longitude, latitude Value
	switch v := args[0]; {
	case len(args) == 2:
		longitude, latitude = v, args[1]
	case v.Kind == Number: // as a sortable GEO field has it
		return geo.FromScore(v.Number), v.Number >= 0 && v.Number < 1<<52
	case v.Kind == Text:
		if comma := strings.IndexAny(v.Text, " ,"); comma >= 0 {
			longitude, latitude = TextValue(v.Text[:comma]), TextValue(strings.TrimLeft(v.Text[comma+1:], " "))
		}
	}
	x, xOK := longitude.AsNumber()
	y, yOK := latitude.AsNumber()
	return geo.Point{Longitude: x, Latitude: y}, xOK && yOK && !math.IsNaN(x+y) && !math.IsInf(x+y, 0)
}
