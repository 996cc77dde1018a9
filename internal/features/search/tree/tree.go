// Package tree is the form of a query after parsing.
//
// In the tree that the parser returns, parameters are filled in, stop words are gone, texts are unescaped and
// folded, and each word is an Or of itself, its stem, its sound and its synonyms. Every leaf has its own Fields, and
// every And its own Slop and InOrder, so nothing is inherited. Weights are not multiplied out.
package tree

import (
	"math"

	"github.com/redstartdb/redstart/internal/features/search/schema"
)

// An Op is the kind of a Node.
type Op uint8

// The kinds of Node.
const (
	Nothing Op = iota
	All
	And
	Or
	Not
	// Optional matches everything, and adds to the score of what its child matches.
	Optional

	// These match Text in any of Fields, or below a Tags node in its field.
	Term
	Prefix
	Suffix
	Infix
	// Wildcard has * for any text and ? for one character. A backslash makes the next one ordinary.
	Wildcard
	Fuzzy

	// These concern one Field.
	Tags // any of its children, which are Term to Wildcard
	Range
	Geo
	Shape
	Missing
	// Nearest is KNN. It is only ever the root, and any child is its filter.
	Nearest
	VectorRange

	// Keys is INKEYS.
	Keys
)

// NoSlop lets the children of an And lie anywhere.
const NoSlop = -1

// A Node is a condition on a document.
type Node struct {
	Op       Op
	Children []*Node
	Weight   float64

	// Slop is how many other words may lie between the children of an And. An exact phrase has 0 and InOrder.
	Slop    int
	InOrder bool
	// Exact says that an And was written in quotes.
	Exact bool

	Text   string
	Fields schema.TextMask
	// Verbatim marks what is not to be expanded.
	Verbatim bool
	// Expanded marks a Term that was not written, but added for one that was.
	Expanded bool
	// Distance is that of Fuzzy, from 1 to 3.
	Distance int

	Field int
	// The ends of a Range. Bounds has them inclusive.
	Min, Max         float64
	MinOpen, MaxOpen bool

	Circle *Circle
	// Relation is how documents stand to the Shape in Text, which is WKT that has not been checked.
	Relation Relation
	Vector   *Vector
	Keys     []string
}

// New returns a node with the default options.
func New(op Op, children ...*Node) *Node {
	return &Node{Op: op, Children: children, Weight: 1, Slop: NoSlop, Fields: schema.AllText}
}

// Bounds returns the least and the greatest number of a Range.
func (n *Node) Bounds() (least, most float64) {
	least, most = n.Min, n.Max
	if n.MinOpen && least == math.Inf(1) || n.MaxOpen && most == math.Inf(-1) {
		return 1, 0
	}
	if n.MinOpen {
		least = math.Nextafter(least, math.Inf(1))
	}
	if n.MaxOpen {
		most = math.Nextafter(most, math.Inf(-1))
	}
	return least, most
}

// Walk visits a node and then all below it.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, child := range n.Children {
		child.Walk(visit)
	}
}

// A Circle is the area of a Geo node.
type Circle struct {
	Lon, Lat, Radius float64
	Unit             string // m, km, mi or ft
}

// MetersPer has the units of a Circle.
var MetersPer = map[string]float64{"m": 1, "km": 1000, "mi": 1609.34, "ft": 0.3048}

// Meters returns the radius.
func (c *Circle) Meters() float64 { return c.Radius * MetersPer[c.Unit] }

// A Relation is how a document's shape must stand to that of the query.
type Relation uint8

// The relations.
const (
	Within Relation = iota
	Contains
	Intersects
	Disjoint
)

// A Vector is the question of a Nearest or VectorRange node.
type Vector struct {
	// Blob is the value of the parameter BlobName. Its length has not been checked.
	Blob, BlobName string
	K              int
	Radius         float64
	// DistanceName is the property that gets the distance. It is empty if a VectorRange yields none.
	DistanceName string
	// Options are EF_RUNTIME and the like, as they were written. They have not been checked.
	Options []Option
}

// An Option is a name and its value.
type Option struct{ Name, Value string }
