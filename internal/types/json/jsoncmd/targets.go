package jsoncmd

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/json"
	"github.com/redstartdb/redstart/internal/types/json/jsonpath"
)

// A selection is the matches of a command that changes them. They go stale with the first change, but their trails do not.
type selection struct {
	*jsonpath.Path
	matches []json.Value
	legacy  bool
}

// locate finds the matches of a path in the call's key, and makes targets of those that are wanted.
func (c *call) locate(path []byte, wanted func(json.Value) bool) (s selection, err error) {
	if s.Path, err = c.selector(path); err != nil {
		return s, err
	}
	if s.matches, err = c.matcher.Locate(s.Path, c.root()); err != nil {
		return s, refusal("ERR ", err)
	}
	if c.targets, s.legacy = c.targets[:0], isLegacy(path); !sysmem.Grow(c.matcher.Allowance, &c.targets, len(s.matches)) {
		return s, engine.ErrOutOfMemory
	}
	for i, v := range s.matches {
		if wanted(v) {
			c.targets = append(c.targets, i)
		}
	}
	return s, nil
}

func anything(json.Value) bool   { return true }
func isArray(v json.Value) bool  { return v.Kind() == json.Array }
func isString(v json.Value) bool { return v.Kind() == json.String }
func isBool(v json.Value) bool   { return v.Kind() == json.Bool }

// begin opens the key of a command that has a result for each target, and locates those. A legacy path must have one.
func (c *call) begin(path []byte, wanted func(json.Value) bool, noTarget error) (selection, error) {
	if err := c.open(1, engine.ForWrite); err != nil {
		return selection{}, err
	}
	if !c.key.Exists() {
		return selection{}, errNoKey
	}
	s, err := c.locate(path, wanted)
	if err != nil {
		return s, err
	}
	if s.legacy && len(c.targets) == 0 && noTarget != nil {
		return s, noTarget
	}
	const resultBytes = 32 // as a number, and in the reply
	n := len(s.matches)
	if c.results = c.results[:0]; !sysmem.Grow(c.matcher.Allowance, &c.results, n) {
		return s, engine.ErrOutOfMemory
	}
	c.results = c.results[:n]
	clear(c.results)
	if err := c.Reserve(n * resultBytes); err != nil {
		return s, err
	}
	return s, c.ReserveReply(n * resultBytes)
}

// replyCounts ends a command whose results are integers. A legacy path gets only the one that is shown.
func (c *call) replyCounts(s selection, shown int, event string) {
	if len(c.targets) > 0 {
		c.changed(event)
	}
	if s.legacy {
		c.Reply.Int64(c.results[shown].Int())
		return
	}
	c.replyExpanded(c.results, true)
}

// lastTarget is negative if there is none.
func (c *call) lastTarget() int {
	if len(c.targets) == 0 {
		return -1
	}
	return c.targets[len(c.targets)-1]
}

// current returns the i-th match as it is now.
func (c *call) current(i int) json.Value { return c.root().Follow(c.matcher.Trail(i)) }

// keepOutermost drops the targets that lie in another, or repeat one, and leaves the rest in the document's order.
func (c *call) keepOutermost(s selection) {
	if !s.MayOverlap() {
		return
	}
	slices.SortFunc(c.targets, func(a, b int) int { return slices.Compare(c.matcher.Trail(a), c.matcher.Trail(b)) })
	kept := c.targets[:0]
	for _, i := range c.targets {
		if len(kept) == 0 || !startsWith(c.matcher.Trail(i), c.matcher.Trail(kept[len(kept)-1])) {
			kept = append(kept, i)
		}
	}
	c.targets = kept
}

func startsWith(trail, start json.Trail) bool {
	return len(trail) >= len(start) && slices.Equal(trail[:len(start)], start)
}

// deepestFirst orders the targets so that moving the items of one leaves the trails of the later ones intact.
func (c *call) deepestFirst() {
	slices.SortStableFunc(c.targets, func(a, b int) int { return cmp.Compare(len(c.matcher.Trail(b)), len(c.matcher.Trail(a))) })
}

// lastInRedisOrder returns the target that Redis changes last, whose result is the reply to a legacy path.
func (c *call) lastInRedisOrder() int {
	last := c.targets[0]
	for _, i := range c.targets[1:] {
		a, b, shared := c.matcher.Trail(last), c.matcher.Trail(i), 0
		for shared < min(len(a), len(b)) && a[shared] == b[shared] {
			shared++
		}
		later := len(b) <= len(a)
		if shared < min(len(a), len(b)) {
			parent := c.root().Follow(a[:shared])
			first, _ := parent.Item(int(a[shared]))
			second, _ := parent.Item(int(b[shared]))
			later = cmp.Or(compareNames(mem.String(first), mem.String(second)), cmp.Compare(b[shared], a[shared])) < 0
		}
		if later {
			last = i
		}
	}
	return last
}

// compareNames is the order in which Redis goes through members: words upwards, and then numbers downwards.
func compareNames(a, b string) int {
	x, aIsNumber := asIndex(a)
	y, bIsNumber := asIndex(b)
	switch {
	case aIsNumber && bIsNumber:
		return cmp.Compare(y, x)
	case aIsNumber:
		return 1
	case bIsNumber:
		return -1
	}
	return strings.Compare(a, b)
}

func asIndex(name string) (n uint64, ok bool) {
	if name == "" || name[0]-'0' > 9 {
		return 0, false
	}
	n, err := strconv.ParseUint(name, 10, 64)
	return n, err == nil
}

// A route is a trail by names and indexes, which outlasts changes to the containers on its way.
type route []turn

type turn struct {
	name  string
	index int32 // negative in an object
}

// routesTo returns those to n matches, whose numbers are given by match.
func (c *call) routesTo(n int, match func(i int) int) (routes []route, err error) {
	sysmem.GrowTo(c.matcher.Allowance, &routes, n)
	for i := 0; i < n && c.Allowed() == nil; i++ {
		routes = append(routes, c.routeTo(c.matcher.Trail(match(i))))
	}
	return routes, c.Allowed()
}

// routeTo asks for its memory, which Allowed then checks.
func (c *call) routeTo(trail json.Trail) route {
	if !c.matcher.Allowance.Take(len(trail) * mem.SizeOf[turn]()) {
		return nil
	}
	r, v := make(route, len(trail)), c.root()
	for i, position := range trail {
		name, item := v.Item(int(position))
		if r[i].index = position; v.Kind() == json.Object && c.matcher.Allowance.Take(len(name)) {
			r[i] = turn{string(name), -1}
		}
		v = item
	}
	return r
}

// follow returns the trail that a route now stands for, if it still leads anywhere. That lasts until the next call.
func (c *call) follow(r route) (trail json.Trail, ok bool) {
	c.followed = slices.Grow(c.followed[:0], len(r)+1)
	trail, v := c.followed, c.root()
	for _, t := range r {
		position := int(t.index)
		switch {
		case position < 0:
			v, position = v.Member(t.name)
		case isArray(v) && position < v.Len():
			v = v.At(position)
		default:
			return nil, false
		}
		if position < 0 {
			return nil, false
		}
		trail = append(trail, int32(position))
	}
	return trail, true
}
