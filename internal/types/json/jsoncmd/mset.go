package jsoncmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
)

// An assignment is one of JSON.MSET's. Like Redis, it looks for all places before it changes any.
type assignment struct {
	value  json.Value
	routes []route // none for the root
	name   []byte  // of a member of the one route's object, if adds
	adds   bool
	// widening is what arrays of numbers grow by.
	widening int
}

func (c *call) mset() error {
	if (len(c.Args)-1)%3 != 0 {
		return c.Command.ArityError()
	}
	if err := c.Reserve(len(c.Args) / 3 * mem.SizeOf[assignment]()); err != nil {
		return err
	}
	var few [8]assignment
	assignments, extraBytes := slices.Grow(few[:0], len(c.Args)/3), 0
	for i := 1; i < len(c.Args); i += 3 {
		a, err := c.planAssignment(i)
		if err != nil {
			return err
		}
		c.key.Close()
		assignments = append(assignments, a)
		extraBytes += max(len(a.routes), 1)*a.value.StoredBytes() - len(c.Args[i+2]) + a.widening
	}
	if err := c.ReserveData(max(extraBytes, 0)); err != nil {
		return err
	}
	for n, a := range assignments {
		_ = c.open(1+3*n, engine.ForWrite) // Its type has been checked.
		if isRoot(c.Args[2+3*n]) {
			c.editor.Replace(a.value)
			c.changed("json.mset")
		} else if done := c.assign(a); done {
			c.changed("json.mset")
		}
		c.key.Close()
	}
	c.Reply.OK()
	return nil
}

func (c *call) planAssignment(i int) (a assignment, err error) {
	if err := c.open(i, 0); err != nil {
		return a, err
	}
	var s selection
	if !isRoot(c.Args[i+1]) {
		if s, err = c.planRoutes(&a, c.Args[i+1]); err != nil {
			return a, err
		}
	}
	if a.value, err = c.parse(c.Args[i+2], 0); err != nil {
		return a, err
	}
	if len(s.matches) > 0 {
		a.widening = c.widening(s, always(a.value))
	}
	// Redis replies OK and leaves such a value out, so its replicas must too.
	if len(a.routes) > 0 && !c.Session.Replaying() {
		longest := slices.MaxFunc(a.routes, func(x, y route) int { return len(x) - len(y) })
		if len(longest)+a.depth() > json.MaxDepth {
			return a, errTooDeep
		}
	}
	return a, nil
}

// depth is how many containers the assignment has below the end of a route.
func (a *assignment) depth() int {
	if a.adds {
		return a.value.Depth() + 1
	}
	return a.value.Depth()
}

func (c *call) planRoutes(a *assignment, path []byte) (s selection, err error) {
	if !c.key.Exists() {
		return s, errNotAtRoot
	}
	if s, err = c.locate(path, anything); err != nil {
		return s, err
	}
	if c.keepOutermost(s); len(s.matches) == 0 {
		if a.name, a.adds, err = c.locateParent(s); !a.adds {
			return s, err
		}
		c.targets = append(c.targets, 0)
	}
	a.routes, err = c.routesTo(len(c.targets), func(i int) int { return c.targets[i] })
	return s, err
}

func (c *call) assign(a assignment) (done bool) {
	depth := a.depth()
	for _, r := range a.routes {
		trail, found := c.follow(r)
		if !found || len(trail)+depth > json.MaxDepth {
			continue
		}
		target := c.root().Follow(trail)
		switch _, position := target.Member(mem.String(a.name)); {
		case !a.adds:
			c.editor.Set(trail, a.value)
		case target.Kind() != json.Object:
			continue
		case position < 0:
			c.editor.Add(trail, a.name, a.value)
		default:
			c.editor.Set(append(trail, int32(position)), a.value)
		}
		done = true
	}
	return done
}
