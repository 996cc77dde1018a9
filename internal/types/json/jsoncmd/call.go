package jsoncmd

import (
	"errors"
	"sync"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
	"github.com/redstartdb/redstart/internal/types/json/jsonpath"
)

// Redis's texts, some of which have no code.
const (
	errWrongType    engine.Error = "Existing key has wrong Redis type"
	errNoKey        engine.Error = "ERR could not perform this operation on a key that doesn't exist"
	errNoPath       engine.Error = "ERR Path does not exist"
	errNoArray                   = errNoPath + " or not an array"
	errNoObject                  = errNoPath + " or not an object"
	errNoString                  = errNoPath + " or not a string"
	errNoBool                    = errNoPath + " or not a bool"
	errNoNumber                  = errNoPath + " or does not contains a number"
	errWrongKind    engine.Error = "WRONGTYPE wrong type of path value - expected "
	errNotInteger   engine.Error = "Couldn't parse as integer"
	errTooDeep      engine.Error = "ERR recursion limit exceeded"
	errTooMuchWork  engine.Error = "ERR the path visits too many values"
	errOnlyComputes engine.Error = "ERR computed/projection expressions are only supported by JSON.GET/JSON.MGET/JSON.RESP"
)

// A call is a command with the memory that it works in, which the next one reuses.
type call struct {
	*engine.Call
	key *engine.Key

	builder json.Builder
	matcher jsonpath.Matcher
	editor  json.Editor
	printer json.Printer
	layout  json.Layout
	numbers json.Numbers
	targets []int // the matches to change
	results []json.Value

	followed json.Trail

	paths [cachedPaths]*jsonpath.Path
}

const (
	cachedPaths        = 128
	maxCachedPathBytes = 256
	compiledPathFactor = 256 // the most memory for each byte of a path's text
	maxPooledBytes     = 4 << 20
)

var calls = sync.Pool{New: func() any { return new(call) }}

func handler(run func(*call) error) engine.Handler {
	return func(ec *engine.Call) error {
		c, allowance := calls.Get().(*call), ec.Allowance()
		c.Call, c.builder.Allowance, c.matcher.Allowance, c.printer.Allowance = ec, allowance, allowance, allowance
		// The limit depends on the document's size in memory, which differs between servers.
		c.matcher.Unlimited = ec.Session.Replaying()
		err := run(c)
		c.release()
		return err
	}
}

func (c *call) release() {
	c.Call, c.key, c.numbers, c.printer = nil, nil, c.numbers[:0], json.Printer{Buf: c.printer.Buf[:0]}
	c.builder.Reset()
	c.matcher.Reset()
	c.editor.Close()
	held := c.builder.Size() + c.matcher.Size() + c.editor.Size() + cap(c.printer.Buf) + cap(c.numbers)
	if held+8*cap(c.targets)+mem.SizeOf[json.Value]()*cap(c.results) <= maxPooledBytes {
		calls.Put(c)
	}
}

// refusal words an error of the packages below, after a prefix.
func refusal(prefix string, err error) error {
	switch {
	case errors.Is(err, json.ErrNoMemory):
		return engine.ErrOutOfMemory
	case errors.Is(err, jsonpath.ErrTooMuchWork):
		return errTooMuchWork
	case errors.Is(err, json.ErrNotUTF8):
		prefix = ""
	}
	return engine.Error(prefix + err.Error())
}

// open makes argument i the call's key.
func (c *call) open(i int, intent engine.Intent) error {
	c.key = c.Open(i, intent)
	if c.key.Exists() && c.key.Type() != json.Type {
		return errWrongType
	}
	if intent&engine.Change != 0 {
		c.editor.Open(&c.key.Cell)
	}
	return nil
}

func (c *call) root() json.Value { return json.Root(&c.key.Cell) }

func (c *call) changed(event string) { c.key.Changed(config.EventModule, event) }

var legacyRoot = []byte(".")

// pathAt returns argument i, or the path that stands for a missing one.
func (c *call) pathAt(i int) []byte {
	if i < len(c.Args) {
		return c.Args[i]
	}
	return legacyRoot
}

func isLegacy(path []byte) bool { return jsonpath.IsLegacy(mem.String(path)) }

func isRoot(path []byte) bool { return len(path) == 1 && (path[0] == '$' || path[0] == '.') }

func (c *call) compile(text []byte) (*jsonpath.Path, error) {
	cached := &c.paths[table.Hash(text)>>32%cachedPaths]
	if *cached != nil && (*cached).String() == string(text) {
		return *cached, nil
	}
	if len(text) > jsonpath.MaxPathBytes {
		text = text[:jsonpath.MaxPathBytes+1]
	}
	if err := c.Reserve(compiledPathFactor * len(text)); err != nil {
		return nil, err
	}
	p := *cached // A command is done with each path before it compiles another.
	if *cached = nil; p == nil {
		p = new(jsonpath.Path)
	}
	if err := p.Recompile(string(text)); err != nil {
		return nil, refusal("", err)
	}
	if len(text) <= maxCachedPathBytes && !p.HasLargePatterns() {
		*cached = p
	}
	return p, nil
}

// isMalformed is for the commands in which Redis passes over such a path.
func (c *call) isMalformed(path []byte) bool {
	_, err := c.compile(path)
	return err != nil && err != engine.ErrOutOfMemory && len(path) <= jsonpath.MaxPathBytes && utf8.Valid(path)
}

// selector compiles a path that must lead to places in the document.
func (c *call) selector(text []byte) (*jsonpath.Path, error) {
	p, err := c.compile(text)
	if err == nil && p.IsProjection() {
		return nil, errOnlyComputes
	}
	return p, err
}

// find returns the matches of a path, or for a legacy one the first.
// If the command scans, it will go through all that they hold.
func (c *call) find(p *jsonpath.Path, legacy, scans bool) (matches []json.Value, err error) {
	if legacy && !p.IsProjection() {
		matches, err = c.matcher.First(p, c.root())
	} else {
		matches, err = c.matcher.Find(p, c.root())
	}
	if err == nil && scans {
		err = c.matcher.Weigh(p, matches)
	}
	if err != nil {
		return nil, refusal("ERR ", err)
	}
	return matches, nil
}

// selected is find for the text of a selector.
func (c *call) selected(path []byte, legacy, scans bool) ([]json.Value, error) {
	p, err := c.selector(path)
	if err != nil {
		return nil, err
	}
	return c.find(p, legacy, scans)
}

// parse reads a value that is to be stored.
func (c *call) parse(text []byte, precision json.Precision) (json.Value, error) {
	v, err := c.builder.Parse(text, precision)
	if err != nil {
		return v, refusal("", err)
	}
	return v, nil
}

// parseOperand reads any other value.
func (c *call) parseOperand(text []byte) (json.Value, error) {
	v, err := c.builder.Parse(text, 0)
	if err != nil {
		return v, refusal("ERR ", err)
	}
	return v, nil
}

// integer parses argument i, which is zero if it is missing.
func (c *call) integer(i int) (int, error) {
	if i >= len(c.Args) {
		return 0, nil
	}
	n, ok := number.ParseInt(c.Args[i])
	if !ok {
		return 0, errNotInteger
	}
	return int(n), nil
}

// reserveCopies asks for the memory to store a value that many times, and for the arrays that it widens.
// The engine has asked for its text.
func (c *call) reserveCopies(v json.Value, copies, textBytes, widening int) error {
	if err := c.Reserve(v.PackedBytes()); err != nil {
		return err
	}
	return c.ReserveData(max(copies*v.StoredBytes()-textBytes, 0) + widening)
}

// widening returns what arrays of numbers grow by if each target is set to a value.
func (c *call) widening(s selection, valueOf func(target int) json.Value) int {
	var w json.Widening
	for _, i := range c.targets {
		// Without a Precision, one change widens only a few kilobytes.
		if old := s.matches[i]; old.IsNumber() && (len(c.targets) > 1 || old.Precision() != json.FP64) {
			w.Set(c.root(), c.matcher.Trail(i), valueOf(i))
		}
	}
	return w.Bytes
}

func always(v json.Value) func(int) json.Value { return func(int) json.Value { return v } }

// replyText replies with what has been printed.
func (c *call) replyText() error {
	if !c.printer.Allowance.Refused() {
		c.Reply.Bulk(c.printer.Buf)
	}
	c.printer.Buf = c.printer.Buf[:0]
	return c.Allowed()
}
