package jsoncmd

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/types/json"
)

const (
	errReplyFormat   engine.Error = "ERR wrong reply format"
	errFormatInRESP2 engine.Error = "ERR FORMAT argument is not supported on RESP2"
)

// A format is a shape of reply that RESP3 clients can ask for.
type format uint8

const (
	formatString  format = iota // one text
	formatStrings               // a text for each match
	formatExpand1               // RESP3's own types for what has no parts, but for strings
	formatExpand                // those throughout
)

var formatNames = []string{"STRING", "STRINGS", "EXPAND1", "EXPAND"}

func (f format) expands() bool { return f >= formatExpand1 }

func parseFormat(name []byte, refused format) (format, error) {
	i := slices.Index(formatNames, string(name))
	if i < 0 || format(i) == refused {
		return 0, errReplyFormat
	}
	return format(i), nil
}

// getOptions appends the paths, which may stand anywhere among the options.
func (c *call) getOptions(paths [][]byte) (_ [][]byte, f format, err error) {
	c.layout = json.Layout{}
	for i := 2; i < len(c.Args); i++ {
		var space *[]byte
		switch arg := c.Args[i]; {
		case len(arg) > 0 && arg[0] < 'A':
			paths = append(paths, arg)
			continue
		case arguments.Is(arg, "NOESCAPE"):
			continue
		case arguments.Is(arg, "INDENT"):
			space = &c.layout.Indent
		case arguments.Is(arg, "NEWLINE"):
			space = &c.layout.Newline
		case arguments.Is(arg, "SPACE"):
			space = &c.layout.Space
		case !arguments.Is(arg, "FORMAT"):
			paths = append(paths, arg)
			continue
		case !c.Reply.RESP3 && len(paths) == 0:
			return nil, f, errFormatInRESP2
		}
		if i++; i == len(c.Args) {
			return nil, f, c.Command.ArityError()
		}
		if space != nil {
			*space, c.printer.Layout = c.Args[i], &c.layout
		} else if f, err = parseFormat(c.Args[i], formatStrings); err != nil {
			return nil, f, err
		}
	}
	if len(paths) == 0 {
		paths = append(paths, legacyRoot)
	}
	return paths, f, nil
}

func (c *call) get() error {
	var few [4][]byte
	paths, f, err := c.getOptions(few[:0])
	if err != nil {
		return err
	}
	if err := c.open(1, engine.ForRead); err != nil {
		return err
	}
	switch {
	case !c.key.Exists():
		c.Reply.Null()
		return nil
	case f.expands() && c.Reply.RESP3:
		return c.getExpanded(paths, f)
	case len(paths) == 1:
		err = c.print(paths[0], isLegacy(paths[0]))
	default:
		err = c.printEach(paths)
	}
	if err != nil {
		return err
	}
	return c.replyText()
}

// query is find for the text of any path. It reports whether the result is a list, rather than one value that must exist.
func (c *call) query(path []byte, legacy bool) (values []json.Value, isList bool, err error) {
	p, err := c.compile(path)
	if err != nil {
		return nil, false, err
	}
	values, err = c.find(p, legacy, true)
	if isList = !legacy || p.IsProjection(); err == nil && !isList && len(values) == 0 {
		err = errNoPath
	}
	return values, isList, err
}

func (c *call) print(path []byte, legacy bool) error {
	values, isList, err := c.query(path, legacy)
	switch {
	case err != nil:
	case isList:
		c.printer.List(values)
	default:
		c.printer.Value(values[0])
	}
	return err
}

// printEach prints an object with a member for each path. One JSONPath among them makes a list of every member.
func (c *call) printEach(paths [][]byte) error {
	const bytesPerPath = 96
	if err := c.Reserve(len(paths) * bytesPerPath); err != nil {
		return err
	}
	legacy, seen := true, map[string]bool{}
	for _, path := range paths {
		legacy = legacy && isLegacy(path)
	}
	c.printer.Open('{')
	for _, path := range paths {
		if seen[mem.String(path)] || c.isMalformed(path) {
			continue
		}
		c.printer.Item(len(seen) == 0)
		c.printer.Name(path)
		if err := cmp.Or(c.print(path, legacy), c.Allowed()); err != nil {
			return err
		}
		seen[mem.String(path)] = true
	}
	c.printer.Close('}', len(seen) == 0)
	return nil
}

func (c *call) getExpanded(paths [][]byte, f format) error {
	c.Reply.Array(len(paths))
	for _, path := range paths {
		values, _, err := c.query(path, false)
		if err = cmp.Or(err, c.Allowed()); err != nil {
			return err
		}
		c.replyExpanded(values, f == formatExpand)
	}
	return c.Allowed()
}

func (c *call) mget() error {
	last := len(c.Args) - 1
	path, legacy := c.Args[last], isLegacy(c.Args[last])
	c.Reply.Array(last - 1)
	for i := 1; i < last; i++ {
		err := c.open(i, engine.ForRead)
		if err == nil && c.key.Exists() {
			if err = c.print(path, legacy); err == nil {
				err = c.replyText()
			}
		}
		switch {
		case err == engine.ErrOutOfMemory || err == errTooMuchWork:
			return err
		case err != nil || !c.key.Exists():
			c.Reply.Null()
		}
		c.key.Close()
	}
	return nil
}

func (c *call) resp() error {
	if err := c.open(1, engine.ForRead); err != nil {
		return err
	}
	if !c.key.Exists() {
		c.Reply.Null()
		return nil
	}
	values, isList, err := c.query(c.pathAt(2), isLegacy(c.pathAt(2)))
	if isList {
		c.Reply.Array(len(values))
	}
	for _, v := range values {
		c.replyNested(v)
	}
	return err
}

// replyNested writes JSON.RESP's form, in which a container is an array that starts with its bracket.
func (c *call) replyNested(v json.Value) {
	switch v.Kind() {
	case json.Bool:
		c.Reply.Status(strconv.FormatBool(v.Bool()))
	case json.Array:
		c.Reply.Array(1 + v.Len())
		c.Reply.Status("[")
		c.replyItems(v, (*call).replyNested)
	case json.Object:
		c.Reply.Array(1 + 2*v.Len())
		c.Reply.Status("{")
		c.replyItems(v, (*call).replyNested)
	default:
		c.replyScalar(v)
	}
}

func (c *call) replyItems(container json.Value, reply func(*call, json.Value)) {
	for it := container.Items(0); !c.Reply.Overflowed && it.Next(); {
		if container.Kind() == json.Object {
			c.Reply.Bulk(it.Name)
		}
		reply(c, it.Value)
	}
}

// replyExpanded writes an array of values in RESP3's types. Unless it goes throughout, strings and containers are JSON text.
func (c *call) replyExpanded(values []json.Value, throughout bool) {
	c.Reply.Array(len(values))
	for _, v := range values {
		if throughout || v.Kind() < json.String {
			c.replyNative(v)
			continue
		}
		c.printer.Value(v)
		if c.replyText() != nil {
			return // Allowed tells.
		}
	}
}

func (c *call) replyNative(v json.Value) {
	switch v.Kind() {
	case json.Array:
		c.Reply.Array(v.Len())
	case json.Object:
		c.Reply.Map(v.Len())
	default:
		c.replyScalar(v)
		return
	}
	c.replyItems(v, (*call).replyNative)
}

func (c *call) replyScalar(v json.Value) {
	switch v.Kind() {
	case json.Integer:
		c.Reply.Int64(v.Int())
	case json.Float:
		c.Reply.Float(v.Float())
	case json.String:
		c.Reply.Bulk(v.Text())
	case json.Bool:
		c.Reply.Bool(v.Bool())
	default:
		c.Reply.Null()
	}
}
