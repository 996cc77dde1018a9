package parser

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// Explain returns the text of FT.EXPLAIN. That can be far longer than the query, so it asks for the memory first.
func Explain(text string, o *Options, reserve func(bytes int) error) (string, error) {
	p := parser{Options: o}
	root := p.read(text)
	if p.err != nil {
		return "", p.err
	}
	e := explainer{fields: o.Definition.Fields}
	if err := reserve(e.bytes(root, 0)); err != nil {
		return "", err
	}
	e.node(root, "")
	p.finish(root, p.inFields())
	return e.String(), p.err
}

// fixed and short are C's %f and %g.
func fixed(f float64) string { return formatFloat(f, 'f') }
func short(f float64) string { return formatFloat(f, 'g') }

func formatFloat(f float64, format byte) string {
	switch f {
	case math.Inf(1):
		return "inf"
	case math.Inf(-1):
		return "-inf"
	}
	return strconv.FormatFloat(f, format, 6, 64)
}

type explainer struct {
	strings.Builder
	fields []schema.Field
}

func (e *explainer) printf(format string, args ...any) { fmt.Fprintf(&e.Builder, format, args...) }

// bytes bounds the memory for the text of a node, as it grows.
func (e *explainer) bytes(n *tree.Node, depth int) int {
	const lineBytes, copies = 200, 3
	size := lineBytes + 4*depth + len(n.Text) + len(e.fields[n.Field].Name)
	for i := 0; i < len(e.fields) && n.Fields != schema.AllText; i++ {
		size += len(e.fields[i].Name) + 1
	}
	size *= copies
	for _, child := range n.Children {
		size += e.bytes(child, depth+1)
	}
	return size
}

func (e *explainer) scope(n *tree.Node) {
	if n.Fields == schema.AllText {
		return
	}
	var names []string
	for i := range e.fields {
		if n.Fields.Has(e.fields[i].TextID) {
			names = append(names, e.fields[i].Name)
		}
	}
	switch {
	case names == nil:
		e.WriteString("@NULL:")
	case n.Op != tree.Range && n.Op != tree.Geo:
		e.printf("@%s:", strings.Join(names, "|"))
	}
}

func (e *explainer) block(head string, n *tree.Node, indent string) {
	e.WriteString(head + "{\n")
	for _, child := range n.Children {
		e.node(child, indent+"  ")
	}
	e.WriteString(indent + "}")
}

var leafFormats = map[tree.Op]string{
	tree.Prefix: "PREFIX{%s*}", tree.Suffix: "SUFFIX{*%s}", tree.Infix: "INFIX{*%s*}", tree.Wildcard: "WILDCARD{%s}", tree.Fuzzy: "FUZZY{%s}",
	tree.All: "<WILDCARD>%s", tree.Nothing: "<empty>%s", tree.Keys: "IDS {%s}",
}

func (e *explainer) node(n *tree.Node, indent string) {
	e.WriteString(indent)
	e.scope(n)
	switch field := e.fields[n.Field].Name; n.Op {
	case tree.Term:
		e.term(n)
		return
	case tree.And:
		if n.Exact {
			e.block("EXACT ", n, indent)
		} else {
			e.block("INTERSECT ", n, indent)
		}
	case tree.Or:
		e.block("UNION ", n, indent)
	case tree.Not:
		e.block("NOT", n, indent)
	case tree.Optional:
		e.block("OPTIONAL", n, indent)
	case tree.Tags:
		e.block("TAG:@"+field+" ", n, indent)
	case tree.Range:
		less := map[bool]string{true: "<", false: "<="}
		e.printf("NUMERIC {%s %s @%s %s %s}", fixed(n.Min), less[n.MinOpen], field, less[n.MaxOpen], fixed(n.Max))
	case tree.Geo:
		e.printf("GEO %s:{%s,%s --> %s %s}", field, fixed(n.Circle.Lon), fixed(n.Circle.Lat), fixed(n.Circle.Radius), n.Circle.Unit)
	case tree.Shape:
		e.printf("GEOSHAPE{%d %s}", [...]int{tree.Contains: 1, tree.Within: 2, tree.Disjoint: 3, tree.Intersects: 4}[n.Relation], n.Text)
	case tree.Missing:
		e.printf("ISMISSING{%s}", field)
	case tree.Nearest, tree.VectorRange:
		e.vector(n, field, indent)
	default:
		e.printf(leafFormats[n.Op], n.Text)
	}
	e.attributes(n)
	e.WriteString("\n")
}

func (e *explainer) term(n *tree.Node) {
	if e.WriteString(n.Text); n.Text == "" {
		e.WriteString(`""`)
	}
	if n.Expanded {
		e.WriteString("(expanded)")
	}
	if n.Weight != 1 {
		e.printf(" => {$weight: %s;}", short(n.Weight))
	}
	e.WriteString("\n")
}

func (e *explainer) vector(n *tree.Node, field, indent string) {
	if len(n.Children) > 0 {
		e.block("VECTOR ", n, indent)
		e.WriteString(" => {")
	} else {
		e.WriteString("VECTOR {")
	}
	v := n.Vector
	if n.Op == tree.Nearest {
		e.printf("K=%d nearest vectors to", v.K)
	} else {
		e.printf("Vectors that are within %s distance radius from", short(v.Radius))
	}
	e.printf(" `$%s` in vector index associated with field @%s", v.BlobName, field)
	for _, option := range v.Options {
		e.printf(", %s = %s", option.Name, option.Value)
	}
	if v.DistanceName != "" {
		e.printf(", yields distance as `%s`", v.DistanceName)
	}
	e.WriteString("}")
}

func (e *explainer) attributes(n *tree.Node) {
	if n.Weight == 1 && n.Slop == tree.NoSlop && !n.InOrder {
		return
	}
	e.WriteString(" => {")
	if n.Weight != 1 {
		e.printf(" $weight: %s;", short(n.Weight))
	}
	if n.Slop != tree.NoSlop {
		e.printf(" $slop: %d;", n.Slop)
	}
	if n.Slop != tree.NoSlop || n.InOrder {
		e.printf(" $inorder: %t;", n.InOrder)
	}
	e.WriteString(" }")
}
