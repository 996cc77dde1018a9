package jsoncmd

import (
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
)

const (
	errNotAtRoot   engine.Error = "ERR new objects must be created at the root"
	errNotDefinite engine.Error = "Err wrong static path"
	errNoElement   engine.Error = "ERR array index out of range"
	errPrecision   engine.Error = "ERR invalid FPHA type"
	errFormat      engine.Error = "ERR wrong format"
	errBSON        engine.Error = "ERR the BSON format is not supported"
)

type setOptions struct {
	onlyNew, onlyExisting bool
	precision             json.Precision
}

// setOptions parses those of JSON.SET, or for JSON.MERGE only FORMAT.
func (c *call) setOptions(merges bool) (o setOptions, err error) {
	for i := 4; i < len(c.Args) && err == nil; i++ {
		isFormat := c.Is(i, "FORMAT")
		switch conditional := o.onlyNew || o.onlyExisting; {
		case merges && !isFormat:
			err = engine.ErrSyntax
		case c.Is(i, "NX") && !conditional:
			o.onlyNew = true
		case c.Is(i, "XX") && !conditional:
			o.onlyExisting = true
		case !isFormat && !c.Is(i, "FPHA"):
			err = engine.ErrSyntax
		case i+1 == len(c.Args):
			err = c.Command.ArityError()
		case isFormat:
			i++
			err = checkFormat(c.Args[i])
		default:
			i++
			o.precision, err = c.precision(i)
		}
	}
	return o, err
}

func checkFormat(name []byte) error {
	switch string(name) {
	case "JSON", "STRING":
		return nil
	case "BSON":
		return errBSON
	}
	return errFormat
}

func (c *call) precision(i int) (json.Precision, error) {
	switch {
	case c.Is(i, "FP16"):
		return json.FP16, nil
	case c.Is(i, "BF16"):
		return json.BF16, nil
	case c.Is(i, "FP32"):
		return json.FP32, nil
	case c.Is(i, "FP64"):
		return json.FP64, nil
	}
	return 0, errPrecision
}

// beginSet parses the arguments of JSON.SET or JSON.MERGE, and opens the key.
func (c *call) beginSet(merges bool) (v json.Value, o setOptions, err error) {
	if o, err = c.setOptions(merges); err != nil {
		return v, o, err
	}
	if err = c.open(1, engine.ForWrite); err != nil {
		return v, o, err
	}
	v, err = c.parse(c.Args[3], o.precision)
	if err == nil && !c.key.Exists() && !o.onlyExisting && !isRoot(c.Args[2]) {
		err = errNotAtRoot
	}
	return v, o, err
}

// replyDone replies to a command that may have found nothing to do.
func (c *call) replyDone(done bool, event string) {
	if !done {
		c.Reply.Null()
		return
	}
	c.changed(event)
	c.Reply.OK()
}

func (c *call) set() error {
	v, o, err := c.beginSet(false)
	if err != nil {
		return err
	}
	done := false
	switch exists := c.key.Exists(); {
	case !exists && o.onlyExisting:
	case !isRoot(c.Args[2]):
		done, err = c.setInside(v, o)
	case !exists || !o.onlyNew:
		done, err = true, c.replace(v)
	}
	if err == nil {
		c.replyDone(done, "json.set")
	}
	return err
}

func (c *call) replace(v json.Value) error {
	err := c.reserveCopies(v, 1, len(c.Args[3]), 0)
	if err == nil {
		c.editor.Replace(v)
	}
	return err
}

func (c *call) setInside(v json.Value, o setOptions) (done bool, err error) {
	s, err := c.locate(c.Args[2], anything)
	switch {
	case err != nil:
		return false, err
	case o.onlyNew && !s.IsDefinite():
		return false, errNotDefinite
	case len(s.matches) > 0 && o.onlyNew, len(s.matches) == 0 && o.onlyExisting:
		return false, nil
	case len(s.matches) == 0:
		done, err = c.add(s, v)
		if err == errTooDeep {
			err = nil
		}
		return done, err
	}
	c.keepOutermost(s)
	if err := c.reserveCopies(v, len(c.targets), len(c.Args[3]), c.widening(s, always(v))); err != nil {
		return false, err
	}
	depth := v.Depth()
	for _, i := range c.targets {
		if trail := c.matcher.Trail(i); len(trail)+depth <= json.MaxDepth {
			c.editor.Set(trail, v)
			done = true
		}
	}
	return done, nil
}

// locateParent is for a path without a match. It reports whether that names a member to add to the matcher's first match.
func (c *call) locateParent(s selection) (name []byte, found bool, err error) {
	last, isName := s.LastName()
	switch {
	case !s.IsDefinite():
		return nil, false, errNotDefinite
	case !isName:
		return nil, false, errNoElement
	}
	parents, err := c.matcher.LocateParent(s.Path, c.root())
	if err != nil {
		return nil, false, refusal("ERR ", err)
	}
	return mem.StringBytes(last), len(parents) == 1 && parents[0].Kind() == json.Object, nil
}

// add gives an object the member that a path without a match names.
func (c *call) add(s selection, v json.Value) (done bool, err error) {
	name, found, err := c.locateParent(s)
	if !found {
		return false, err
	}
	parent := c.matcher.Trail(0)
	if len(parent)+1+v.Depth() > json.MaxDepth {
		return false, errTooDeep
	}
	if err := c.reserveCopies(v, 1, len(c.Args[3]), 0); err != nil {
		return false, err
	}
	c.editor.Add(parent, name, v)
	return true, nil
}

func (c *call) merge() error {
	patch, _, err := c.beginSet(true)
	if err != nil {
		return err
	}
	done := true
	if c.key.Exists() {
		done, err = c.mergeInside(patch)
	} else {
		err = c.replace(patch)
	}
	if err == nil {
		c.replyDone(done, "json.merge")
	}
	return err
}

func (c *call) mergeInside(patch json.Value) (done bool, err error) {
	s, err := c.locate(c.Args[2], anything)
	if err != nil {
		return false, err
	}
	if len(s.matches) == 0 {
		return c.add(s, patch)
	}
	var routes []route // needed only if merging into one match can move another
	if s.MayOverlap() {
		if routes, err = c.routesTo(len(s.matches), func(i int) int { return i }); err != nil {
			return false, err
		}
	}
	if err := c.reserveCopies(patch, len(s.matches), len(c.Args[3]), c.widening(s, always(patch))); err != nil {
		return false, err
	}
	depth := patch.Depth()
	for i := range s.matches {
		trail, found := c.matcher.Trail(i), true
		if routes != nil {
			trail, found = c.follow(routes[i])
		}
		if found && len(trail)+depth <= json.MaxDepth {
			c.editor.Merge(trail, patch)
			done = true
		}
	}
	return done, nil
}
