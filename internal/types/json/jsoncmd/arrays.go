package jsoncmd

import (
	"cmp"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
)

const (
	errIndex        engine.Error = "ERR index out of bounds"
	errLegacyFormat engine.Error = "Legacy paths are supported only with FORMAT STRINGS"
)

func (c *call) arrappend() error {
	if len(c.Args) < 4 {
		return c.Command.ArityError()
	}
	return c.insert(3, "json.arrappend", func(length int) int { return length })
}

func (c *call) arrinsert() error {
	index, err := c.integer(3)
	if err != nil {
		return err
	}
	return c.insert(4, "json.arrinsert", func(length int) int {
		if index < 0 {
			return length + index
		}
		return index
	})
}

// insert puts the arguments from first on into each array, at the position that its length gives.
func (c *call) insert(first int, event string, positionIn func(length int) int) error {
	list, textBytes := c.builder.Begin(json.Array), 0
	for _, text := range c.Args[first:] {
		if _, err := c.parse(text, 0); err != nil {
			return err
		}
		textBytes += len(text)
	}
	elements := c.builder.End(list, len(c.Args)-first)
	s, err := c.begin(c.Args[2], isArray, errNoArray)
	if err != nil {
		return err
	}
	depth := elements.Depth()
	var widening json.Widening
	for _, i := range c.targets {
		if length := s.matches[i].Len(); uint(positionIn(length)) > uint(length) {
			return errIndex
		}
		if len(c.matcher.Trail(i))+depth > json.MaxDepth {
			return errTooDeep
		}
		widening.Insert(s.matches[i], positionIn(s.matches[i].Len()), elements)
	}
	if err := cmp.Or(c.Allowed(), c.reserveCopies(elements, len(c.targets), textBytes, widening.Bytes)); err != nil {
		return err
	}
	shown := c.orderArrays(s, event == "json.arrappend")
	for _, i := range c.targets {
		length := c.current(i).Len()
		c.editor.Insert(c.matcher.Trail(i), positionIn(length), elements)
		c.results[i] = c.numbers.Int(int64(length + len(c.Args) - first))
	}
	c.replyCounts(s, shown, event)
	return nil
}

// orderArrays readies targets whose elements will move. It returns the one whose result is the reply to a legacy path.
func (c *call) orderArrays(s selection, appends bool) (shown int) {
	if shown = c.lastTarget(); s.legacy && !appends {
		shown = c.lastInRedisOrder()
	}
	if s.MayOverlap() {
		c.deepestFirst()
	}
	return shown
}

// within turns an index that may count from the end into the nearest position in an array that is not empty.
func within(index, length int) int {
	if index < 0 {
		return max(length+index, 0)
	}
	return min(index, length-1)
}

func (c *call) arrtrim() error {
	start, startErr := c.integer(3)
	stop, stopErr := c.integer(4)
	if err := cmp.Or(startErr, stopErr); err != nil {
		return err
	}
	s, err := c.begin(c.Args[2], isArray, errNoArray)
	if err != nil {
		return err
	}
	shown := c.orderArrays(s, false)
	for _, i := range c.targets {
		length := c.current(i).Len()
		from, to := within(start, length), within(stop, length)+1
		if start >= length || from >= to || length == 0 {
			from, to = 0, 0
		}
		c.editor.Remove(c.matcher.Trail(i), to, length)
		c.editor.Remove(c.matcher.Trail(i), 0, from)
		c.results[i] = c.numbers.Int(int64(to - from))
	}
	c.replyCounts(s, shown, "json.arrtrim")
	return nil
}

func (c *call) popOptions() (path []byte, index int, f format, err error) {
	at := 2
	if f = formatStrings; c.Is(at, "FORMAT") && at+1 < len(c.Args) {
		if f, err = parseFormat(c.Args[at+1], formatString); err == nil && !c.Reply.RESP3 && !c.Session.Replaying() {
			err = errFormatInRESP2
		}
		at += 2
	}
	index, notInteger := c.integer(at + 1)
	if notInteger != nil || at+1 >= len(c.Args) {
		index = -1
	}
	if path = c.pathAt(at); err == nil && f != formatStrings && isLegacy(path) {
		err = errLegacyFormat
	}
	return path, index, f, err
}

func (c *call) arrpop() error {
	path, index, f, err := c.popOptions()
	if err != nil {
		return err
	}
	s, err := c.begin(path, isArray, errNoArray)
	if err != nil {
		return err
	}
	// What is popped is kept as text. A trial shows whether that and the reply fit, before anything changes.
	for _, i := range c.targets {
		if array := s.matches[i]; array.Len() > 0 {
			c.printer.Value(array.At(within(index, array.Len())))
		}
	}
	replyBytes := len(c.printer.Buf)
	if f.expands() {
		replyBytes *= 4
	}
	if err := cmp.Or(c.Allowed(), c.Reserve(replyBytes), c.ReserveReply(replyBytes)); err != nil {
		return err
	}
	shown, popped := c.orderArrays(s, false), false
	c.printer.Allowance, c.builder.Allowance = nil, nil
	for _, i := range c.targets {
		array := c.current(i)
		if array.Len() == 0 {
			continue
		}
		position, start := within(index, array.Len()), 0
		if len(c.targets) > 1 {
			if !popped {
				c.printer.Buf = c.printer.Buf[:0]
			}
			start = len(c.printer.Buf)
			c.printer.Value(array.At(position))
		}
		if c.results[i], popped = json.TextValue(c.printer.Buf[start:]), true; f.expands() {
			c.results[i], _ = c.builder.Parse(c.printer.Buf[start:], 0) // It has just been printed.
		}
		c.editor.Remove(c.matcher.Trail(i), position, position+1)
	}
	if popped || s.legacy {
		c.changed("json.arrpop")
	}
	switch {
	case s.legacy:
		c.replyScalar(c.results[shown])
	case f.expands():
		c.printer.Buf = c.printer.Buf[:0]
		c.replyExpanded(c.results, f == formatExpand)
	default:
		c.replyExpanded(c.results, true)
	}
	return nil
}

func (c *call) arrindex() error {
	start, startErr := c.integer(4)
	end, endErr := c.integer(5)
	if err := cmp.Or(startErr, endErr); err != nil {
		return err
	}
	if len(c.Args) > 6 {
		return c.Command.ArityError()
	}
	wanted, err := c.parseOperand(c.Args[3])
	if err != nil {
		return err
	}
	search := inspection{
		kind: json.Array, scans: true, reply: func(c *call, array json.Value) { c.Reply.Int(indexOf(array, wanted, start, end)) },
		noKey: errNoPath, legacyNoKey: errNoPath, legacyNoMatch: errNoPath, legacyWrong: errWrongKind + "array",
	}
	return search.run(c)
}

// indexOf looks up to an end that is not included. An end of zero is the array's.
func indexOf(array, wanted json.Value, start, end int) int {
	length := array.Len()
	if length == 0 {
		return -1
	}
	if start = within(start, length); end <= 0 {
		end += length
	}
	for it, i := array.Items(start), start; i < end && it.Next(); i++ {
		if json.Equal(wanted, it.Value) {
			return i
		}
	}
	return -1
}
