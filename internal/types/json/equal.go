package json

import "github.com/redstartdb/redstart/internal/base/mem"

// Equal reports whether two values have the same kind and content. The order of members does not count.
func Equal(a, b Value) bool { return new(Comparison).Equal(a, b) }

// A Comparison counts its Work: the values that it has come to, and the words of their texts.
type Comparison struct{ Work int }

// Equal is the function of that name.
func (c *Comparison) Equal(a, b Value) bool {
	c.Work++
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return false
	case kind == Integer:
		return a.Int() == b.Int()
	case kind == Float:
		return a.Float() == b.Float()
	case kind == String:
		c.Work += min(a.Len(), b.Len()) / 8
		return string(a.Text()) == string(b.Text())
	case !a.IsContainer():
		return a.tag == b.tag
	case a.isOversize() && !b.isOversize():
		return c.Equal(b, a)
	case !b.hasLen(a.Len()):
		return false
	case kind == Object && b.isOversize():
		return c.equalByName(a, b)
	}
	for x, y := a.Items(0), b.Items(0); x.Next() && y.Next(); {
		other := y.Value
		if string(x.Name) != string(y.Name) {
			other, _ = b.Member(mem.String(x.Name))
		}
		if !c.Equal(x.Value, other) {
			return false
		}
	}
	return true
}

// hasLen takes no longer than n items do, even for a container that does not know its length.
func (v Value) hasLen(n int) bool {
	if !v.isOversize() {
		return v.Len() == n
	}
	for it := v.Items(0); n >= 0 && it.Next(); {
		n--
	}
	return n == 0
}

// equalByName is for objects of one length, of which the second has no index of its names.
func (c *Comparison) equalByName(a, b Value) bool {
	members := make(map[string]Value, b.Len())
	c.Work += a.Len()
	for it := b.Items(0); it.Next(); {
		members[mem.String(it.Name)] = it.Value
	}
	for it := a.Items(0); it.Next(); {
		if !c.Equal(it.Value, members[mem.String(it.Name)]) {
			return false
		}
	}
	return true
}
