package jsoncmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
)

const errDebugUsage engine.Error = "ERR unknown subcommand - try `JSON.DEBUG HELP`"

// An inspection is a read with an answer for each match. Redis's commands differ in what
// they fail at: each of the errors may be nil, and the reply is then null.
type inspection struct {
	kind  json.Kind // of the matches that have an answer; None for any
	reply func(*call, json.Value)
	scans bool // The reply goes through what a match holds.

	noKey                                   error // with a JSONPath
	legacyNoKey, legacyNoMatch, legacyWrong error
}

var (
	strlen  = &inspection{kind: json.String, reply: replyLen, noKey: errNoKey, legacyNoMatch: errNoPath, legacyWrong: errWrongKind + "string"}
	arrlen  = &inspection{kind: json.Array, reply: replyLen, noKey: errNoKey, legacyNoMatch: errNoPath, legacyWrong: errNoArray}
	objlen  = &inspection{kind: json.Object, reply: replyLen, noKey: errNoObject, legacyWrong: errWrongKind + "object"}
	objkeys = &inspection{kind: json.Object, reply: replyNames, scans: true, noKey: errNoKey, legacyWrong: errNoObject}
	kinds   = &inspection{reply: replyKind}
	sizes   = &inspection{reply: replySize, scans: true, legacyNoMatch: errNoPath}
)

func (in *inspection) run(c *call) error {
	if err := c.open(1, engine.ForRead); err != nil {
		return err
	}
	return in.inspect(c, c.pathAt(2))
}

func (in *inspection) inspect(c *call, path []byte) error {
	legacy := isLegacy(path)
	switch {
	case c.key.Exists():
	case legacy:
		return c.nullUnless(in.legacyNoKey)
	default:
		return c.nullUnless(in.noKey)
	}
	matches, err := c.selected(path, legacy, in.scans)
	switch {
	case err != nil && (!legacy || in.legacyNoMatch != nil || !c.isMalformed(path)):
		return err
	case !legacy:
		c.Reply.Array(len(matches))
	case len(matches) == 0:
		return c.nullUnless(in.legacyNoMatch)
	}
	for _, v := range matches {
		switch {
		case c.Reply.Overflowed:
		case in.kind == json.None || v.Kind() == in.kind:
			in.reply(c, v)
		case legacy:
			return in.legacyWrong
		default:
			c.Reply.Null()
		}
	}
	return nil
}

func (c *call) nullUnless(err error) error {
	if err == nil {
		c.Reply.Null()
	}
	return err
}

func replyLen(c *call, v json.Value)  { c.Reply.Int(v.Len()) }
func replySize(c *call, v json.Value) { c.Reply.Int(v.Size()) }

func replyNames(c *call, object json.Value) {
	c.Reply.Array(object.Len())
	for it := object.Items(0); it.Next(); {
		c.Reply.Bulk(it.Name)
	}
}

var kindNames = [...]string{
	json.Null: "null", json.Bool: "boolean", json.Integer: "integer", json.Float: "number",
	json.String: "string", json.Array: "array", json.Object: "object",
}

func replyKind(c *call, v json.Value) {
	kind := v.Kind()
	if _, isInteger := v.Unsigned(); isInteger {
		kind = json.Integer
	}
	c.Reply.String(kindNames[kind])
}

func (c *call) typeOf() error {
	if c.Reply.RESP3 {
		c.Reply.Array(1)
	}
	return kinds.run(c)
}

func (c *call) debug() error {
	switch {
	case c.Is(1, "HELP"):
		c.Reply.Strings("MEMORY <key> [path] - reports memory usage", "HELP                - this message")
		return nil
	case !c.Is(1, "MEMORY"):
		return errDebugUsage
	case len(c.Args) < 3:
		return c.Command.ArityError()
	}
	if err := c.open(2, engine.ForRead); err != nil {
		return err
	}
	switch path := c.pathAt(3); {
	case c.key.Exists() && isRoot(path):
		if !isLegacy(path) {
			c.Reply.Array(1)
		}
		c.Reply.Int(json.Size(&c.key.Cell))
	case c.key.Exists():
		return sizes.inspect(c, path)
	case isLegacy(path):
		c.Reply.Int(0)
	default:
		c.Reply.Array(0)
	}
	return nil
}
