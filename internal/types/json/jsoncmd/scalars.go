package jsoncmd

import (
	"fmt"
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
)

const (
	errOperand   engine.Error = "bad input number"
	errOverflow  engine.Error = "ERR numeric overflow"
	errNotFinite engine.Error = "ERR result is not a number"
)

// An arithmetic is a command that changes numbers. Two integers give an integer.
type arithmetic struct {
	event    string
	integers func(a, b int64) (result int64, fits bool)
	floats   func(a, b float64) float64
}

var (
	addition       = &arithmetic{"json.numincrby", json.AddInts, func(a, b float64) float64 { return a + b }}
	multiplication = &arithmetic{"json.nummultby", json.MultiplyInts, func(a, b float64) float64 { return a * b }}
	power          = &arithmetic{"json.numpowby", raise, math.Pow}
)

func raise(base, exponent int64) (result int64, fits bool) {
	if exponent < 0 || exponent > math.MaxUint32 {
		return 0, false
	}
	if base >= -1 && base <= 1 {
		exponent = min(exponent, 2+exponent%2)
	}
	for result, fits = 1, true; exponent > 0 && fits; exponent-- {
		result, fits = json.MultiplyInts(result, base)
	}
	return result, fits
}

func (a *arithmetic) apply(c *call, v, operand json.Value, precision json.Precision) (json.Value, error) {
	if v.Kind() == json.Integer && operand.Kind() == json.Integer {
		n, fits := a.integers(v.Int(), operand.Int())
		if !fits {
			return v, errOverflow
		}
		return c.numbers.Int(n), nil
	}
	f := a.floats(v.Float(), operand.Float())
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return v, errNotFinite
	}
	if rounded, ok := precision.Round(f); ok {
		f = rounded
	}
	return c.numbers.Float(f), nil
}

// compute finds all results before anything changes. A number that matches twice changes twice.
func (a *arithmetic) compute(c *call, s selection) error {
	operand, err := c.parseOperand(c.Args[3])
	if err != nil {
		return err
	}
	if !operand.IsNumber() {
		return errOperand
	}
	var latest map[string]json.Value
	if s.MayRepeat() {
		latest = map[string]json.Value{}
	}
	for _, i := range c.targets {
		v, place := s.matches[i], ""
		if latest != nil {
			const entryBytes = 160
			if place = fmt.Sprint(c.matcher.Trail(i)); !c.matcher.Allowance.Take(entryBytes + len(place)) {
				return engine.ErrOutOfMemory
			}
			if earlier, repeats := latest[place]; repeats {
				v = earlier
			}
		}
		if c.results[i], err = a.apply(c, v, operand, s.matches[i].Precision()); err != nil {
			return err
		}
		if latest != nil {
			latest[place] = c.results[i]
		}
	}
	return nil
}

func (a *arithmetic) run(c *call) error {
	var noTarget error
	if !c.Reply.RESP3 {
		noTarget = errNoNumber
	}
	s, err := c.begin(c.Args[2], json.Value.IsNumber, noTarget)
	if err == nil && len(c.targets) > 0 {
		err = a.compute(c, s)
	}
	if err == nil {
		growth := (len(c.targets)-1)*json.MaxNumberBytes + c.widening(s, func(i int) json.Value { return c.results[i] })
		if growth > 0 {
			err = c.ReserveGrowth(growth)
		}
	}
	if err != nil {
		return err
	}
	switch {
	case c.Reply.RESP3:
		c.replyExpanded(c.results, false)
	case s.legacy:
		c.printer.Value(c.results[c.lastTarget()])
		err = c.replyText()
	default:
		c.printer.List(c.results)
		err = c.replyText()
	}
	if err != nil || len(c.targets) == 0 {
		return err
	}
	for _, i := range c.targets {
		c.editor.Set(c.matcher.Trail(i), c.results[i])
	}
	c.changed(a.event)
	return nil
}

func (c *call) toggle() error {
	s, err := c.begin(c.Args[2], isBool, errNoBool)
	if err != nil {
		return err
	}
	now := false
	for _, i := range c.targets {
		now = !c.current(i).Bool()
		c.editor.Set(c.matcher.Trail(i), json.BoolValue(now))
		if c.results[i] = c.numbers.Int(0); now {
			c.results[i] = c.numbers.Int(1)
		}
	}
	if !s.legacy {
		c.replyCounts(s, c.lastTarget(), "json.toggle")
		return nil
	}
	c.changed("json.toggle")
	c.Reply.String(strconv.FormatBool(now))
	return nil
}

func (c *call) strappend() error {
	path, text := legacyRoot, c.Args[2]
	if len(c.Args) > 3 {
		path, text = c.Args[2], c.Args[3]
	}
	s, err := c.begin(path, isString, errNoString)
	if err != nil {
		return err
	}
	var added json.Value
	if len(c.targets) > 0 {
		if added, err = c.parseOperand(text); err != nil {
			return err
		}
		if !isString(added) {
			return errWrongKind + "string"
		}
	}
	growth := 0
	for _, i := range c.targets {
		growth += max(s.matches[i].AppendGrowth(added.Len()), added.Len())
	}
	if err := c.ReserveData(growth); err != nil {
		return err
	}
	for _, i := range c.targets {
		c.results[i] = c.numbers.Int(int64(c.current(i).Len() + added.Len()))
		c.editor.AppendText(c.matcher.Trail(i), added.Text())
	}
	c.replyCounts(s, c.lastTarget(), "json.strappend")
	return nil
}
