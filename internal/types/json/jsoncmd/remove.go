package jsoncmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
)

func (c *call) del() error {
	if err := c.open(1, engine.ForWrite); err != nil {
		return err
	}
	if !c.key.Exists() {
		c.Reply.Int(0)
		return nil
	}
	s, err := c.locate(c.pathAt(2), anything)
	if err != nil {
		return err
	}
	c.keepOutermost(s)
	if !s.IsRoot() {
		if err := c.removeTargets(); err != nil {
			return err
		}
	}
	if len(c.targets) > 0 {
		if root := c.root(); s.IsRoot() || root.IsContainer() && root.Len() == 0 {
			c.key.Delete()
		}
		c.changed("json.del")
	}
	c.Reply.Int(len(c.targets))
	return nil
}

// removeTargets takes targets in the document's order, of which none lies in another.
func (c *call) removeTargets() error {
	if len(c.targets) > 1 {
		// A copy of each name is no larger than the document.
		const bytesPerName = 48
		if err := c.Reserve(len(c.targets) * bytesPerName); err != nil {
			return err
		}
		c.deepestFirst()
	}
	for rest := c.targets; len(rest) > 0; {
		first, n := c.matcher.Trail(rest[0]), 1
		parent := first[:len(first)-1]
		for n < len(rest) && len(c.matcher.Trail(rest[n])) == len(first) && startsWith(c.matcher.Trail(rest[n]), parent) {
			n++
		}
		if isArray(c.root().Follow(parent)) {
			c.removeElements(parent, rest[:n])
		} else {
			c.removeMembers(parent, rest[:n])
		}
		rest = rest[n:]
	}
	return nil
}

func (c *call) positionOf(target int) int {
	trail := c.matcher.Trail(target)
	return int(trail[len(trail)-1])
}

// removeElements goes from the back, and removes neighbours together.
func (c *call) removeElements(array json.Trail, targets []int) {
	for last := len(targets) - 1; last >= 0; {
		first, end := last, c.positionOf(targets[last])+1
		for first > 0 && c.positionOf(targets[first-1]) == c.positionOf(targets[first])-1 {
			first--
		}
		c.editor.Remove(array, c.positionOf(targets[first]), end)
		last = first - 1
	}
}

// removeMembers goes in Redis's order, which decides that of the members that stay.
func (c *call) removeMembers(object json.Trail, targets []int) {
	switch v := c.root().Follow(object); len(targets) {
	case v.Len():
		c.editor.Clear(object)
	case 1:
		c.editor.RemoveMember(object, c.positionOf(targets[0]))
	default:
		names := make([]string, len(targets))
		for i, target := range targets {
			name, _ := v.Item(c.positionOf(target))
			names[i] = string(name)
		}
		slices.SortStableFunc(names, compareNames)
		for _, name := range names {
			_, position := c.root().Follow(object).Member(name)
			c.editor.RemoveMember(object, position)
		}
	}
}

func isClearable(v json.Value) bool {
	return v.IsContainer() && v.Len() > 0 || v.IsNumber() && v.Float() != 0
}

func (c *call) clear() error {
	if len(c.Args) > 3 {
		return c.Command.ArityError()
	}
	s, err := c.begin(c.pathAt(2), isClearable, nil)
	if err != nil {
		return err
	}
	c.keepOutermost(s)
	zero := c.numbers.Int(0)
	if err := c.ReserveData(c.widening(s, always(zero))); err != nil {
		return err
	}
	for _, i := range c.targets {
		if s.matches[i].IsContainer() {
			c.editor.Clear(c.matcher.Trail(i))
		} else {
			c.editor.Set(c.matcher.Trail(i), zero)
		}
	}
	if len(c.targets) > 0 {
		c.changed("json.clear")
	}
	c.Reply.Int(len(c.targets))
	return nil
}
