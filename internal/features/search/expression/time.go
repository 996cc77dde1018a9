package expression

import (
	"math"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
)

// Times are seconds since 1970, and always UTC.
const (
	// maxSeconds keeps the year within what C's calendar takes.
	maxSeconds      = 1 << 55
	maxTimeText     = 1023
	defaultTimeForm = "%FT%TZ"
)

func ofTime(f func(time.Time) int) *function {
	number := func(seconds float64) float64 {
		if seconds >= 0 && seconds < maxSeconds {
			return float64(f(time.Unix(int64(seconds), 0).UTC()))
		}
		return math.NaN()
	}
	return &function{least: 1, most: 1, number: number, call: func(_ *Machine, args []Value) Value {
		seconds, ok := args[0].AsNumber()
		if outcome := number(seconds); ok && !math.IsNaN(outcome) {
			return NumberValue(outcome)
		}
		return NullValue
	}}
}

func startOf(unit time.Duration) func(time.Time) int {
	seconds := int64(unit / time.Second)
	return func(t time.Time) int { return int(t.Unix() / seconds * seconds) }
}

var greenwich = time.FixedZone("GMT", 0)

func formatTime(m *Machine, args []Value) Value {
	form := defaultTimeForm
	if len(args) == 2 {
		if form = args[1].Text; args[1].Kind != Text {
			return m.wrongType("time", args, 1, "VALIDATE_ARG__TYPE(v, RSValueType_String)")
		}
	}
	seconds, ok := args[0].AsNumber()
	if !ok || !(math.Abs(seconds) < maxSeconds) || len(form) > maxTimeText {
		return NullValue
	}
	var buffer [64]byte
	text := timefmt.AppendFormat(buffer[:0], time.Unix(int64(seconds), 0).In(greenwich), form)
	if len(text) == 0 || len(text) > maxTimeText {
		return NullValue
	}
	return m.text(text)
}

// parseTime follows C's strptime, which ignores what is left of the text and the time zone, and whose days start from 0.
func parseTime(_ *Machine, args []Value) Value {
	text, form := args[0].Text, args[1].Text
	text = text[:min(len(text), maxTimeText)]
	t, err := timefmt.Parse(text, form)
	for err != nil && text != "" && strings.Contains(err.Error(), "unparsed string") {
		text = text[:len(text)-1]
		t, err = timefmt.Parse(text, form)
	}
	if err != nil {
		return NullValue
	}
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	if !namesDay(form) {
		seconds -= 24 * 60 * 60
	}
	return NumberValue(float64(seconds))
}

func namesDay(form string) bool {
	for i := 0; i+1 < len(form); i++ {
		if form[i] == '%' {
			if i++; strings.IndexByte("deDFcxjsUW", form[i]) >= 0 {
				return true
			}
		}
	}
	return false
}
