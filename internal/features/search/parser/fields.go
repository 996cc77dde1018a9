package parser

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// A name is a field as a query has it. Only dialect 1 allows unknown ones, whose number is -1.
type name struct {
	token
	number int
}

func (p *parser) name(t token) name {
	t.text = unescape(t.text)
	p.fieldsNamed++
	f := name{t, p.Definition.FieldNamed(t.text)}
	if f.number < 0 && p.modern {
		p.failAt(t, "Unknown field")
	}
	return f
}

func (p *parser) require(f name, want schema.Type) {
	if p.modern && f.number >= 0 && p.Definition.Fields[f.number].Type != want {
		p.failAt(f.token, "Expected a "+want.String()+" field")
	}
}

// on returns a condition on a field. Dialect 1 leaves out one on an unknown field.
func (p *parser) on(f name, want schema.Type, n *tree.Node) *tree.Node {
	p.require(f, want)
	if n.Field = f.number; f.number < 0 {
		return nil
	}
	return n
}

// condition reads what begins with @.
func (p *parser) condition() *tree.Node {
	f := p.name(p.take())
	switch p.next.kind {
	case comparison:
		return p.comparison(f)
	case bar:
		return p.scope(f)
	}
	before := p.lexer
	p.expect(colon)
	switch {
	case p.skip(openBrace):
		return p.on(f, schema.Tag, p.node(tree.Tags, p.tagList()...))
	case !p.skip(openBracket):
		if p.err == nil {
			p.lexer = before
		}
		return p.scope(f)
	case p.modern && p.next.kind&(word|quoted) != 0:
		return p.namedCondition(f)
	}
	return p.bracket(f)
}

// scope reads more names of TEXT fields, and then the words that must be in them.
func (p *parser) scope(first name) *tree.Node {
	var mask schema.TextMask
	for f := first; ; f = p.name(p.expect(p.terms() &^ param)) {
		if f.number >= 0 {
			mask = mask.With(p.Definition.Fields[f.number].TextID)
		}
		if f != first || p.next.kind == bar {
			p.require(f, schema.Text)
		}
		if !p.skip(bar) {
			break
		}
	}
	p.expect(colon)
	n := p.expression(p.grammar.scoped, p.modern)
	p.require(first, schema.Text)
	if n != nil {
		n.Walk(func(n *tree.Node) { n.Fields = n.Fields.And(mask) })
	}
	return n
}

func (p *parser) missing() *tree.Node {
	p.advance()
	p.expect(openParen)
	f := p.name(p.expect(field))
	p.expect(closeParen)
	if p.err == nil && !p.Definition.Fields[f.number].IndexMissing {
		p.failAt(f.token, "'ismissing' requires defining the field with 'INDEXMISSING'")
	}
	n := p.node(tree.Missing)
	n.Field = f.number
	return n
}

// A bound is a number or a parameter with what came before it.
type bound struct {
	token
	negated, open bool
}

func (p *parser) bound(mayBeOpen bool) (b bound) {
	for {
		switch {
		case p.skip(minus):
			b.negated = !b.negated
		case p.next.kind == openParen && (!p.modern || mayBeOpen && !b.open && !b.negated):
			p.advance()
			b.open = true
		default:
			b.token = p.expect(p.terms() & (numeral | param))
			return b
		}
	}
}

// ParseNumber reads a number as queries have it, where an empty text is 0.
func ParseNumber(text string) (float64, bool) {
	f, err := strconv.ParseFloat(text, 64)
	return f, text == "" || err == nil && !math.IsNaN(f) && !strings.ContainsAny(text, "xX_")
}

// ParseEnd reads one end of a range, which is left out if it begins with a parenthesis. Only the outer infinity may be one.
func ParseEnd(text string, lower, negated bool) (f float64, open bool, err error) {
	text, open = strings.CutPrefix(text, "(")
	f, ok := ParseNumber(text)
	if negated {
		f = -f
	}
	switch {
	case lower && (!ok || f == math.Inf(1)):
		err = fault.Arguments.Errorf("Bad lower range: %s", text)
	case !lower && (!ok || f == math.Inf(-1)):
		err = fault.Arguments.Errorf("Bad upper range: %s", text)
	}
	return f, open, err
}

func (p *parser) number(b bound) float64 {
	text := p.value(b.token)
	f, ok := ParseNumber(text)
	if b.isParam && (!ok || text == "") {
		p.failLater(fault.BadNumber, "Invalid numeric value (%s) for parameter `%s`", text, b.text)
	}
	if b.negated {
		return -f
	}
	return f
}

// rangeEnd ignores a parenthesis in a parameter, as Redis does.
func (p *parser) rangeEnd(b bound, lower bool) float64 {
	if !b.isParam || p.Params[b.text] == "" {
		return p.number(b)
	}
	f, _, err := ParseEnd(p.value(b.token), lower, b.negated)
	if p.lateErr == nil {
		p.lateErr = err
	}
	return f
}

func (p *parser) comparison(f name) *tree.Node {
	operator, n := p.take().text, p.node(tree.Range)
	n.Min = p.number(p.bound(false))
	n.Max = n.Min
	switch strict := len(operator) == 1; operator[0] {
	case '<':
		n.Min, n.MaxOpen = math.Inf(-1), strict
	case '>':
		n.Max, n.MinOpen = math.Inf(1), strict
	case '!':
		return p.negate(p.on(f, schema.Numeric, n))
	}
	return p.on(f, schema.Numeric, n)
}

// bracket reads a range or a circle after [.
func (p *parser) bracket(f name) *tree.Node {
	n, first := p.node(tree.Range), p.bound(true)
	if p.modern && !first.open && p.skip(closeBracket) {
		n.Min = p.number(first)
		n.Max = n.Min
		return p.on(f, schema.Numeric, n)
	}
	second := p.bound(true)
	if p.next.kind == closeBracket || p.modern && (first.open || second.open) {
		p.expect(closeBracket)
		n.Min, n.Max, n.MinOpen, n.MaxOpen = p.rangeEnd(first, true), p.rangeEnd(second, false), first.open, second.open
		return p.on(f, schema.Numeric, n)
	}
	n.Op, n.Circle = tree.Geo, &tree.Circle{Lon: p.number(first), Lat: p.number(second), Radius: p.number(p.bound(false))}
	units := word
	if p.modern {
		units = p.terms()
	}
	n.Circle.Unit = strings.ToLower(p.value(p.expect(units)))
	p.expect(closeBracket)
	if !p.modern {
		p.checkCircle(n.Circle)
	}
	return p.on(f, schema.Geo, n)
}

func (p *parser) checkCircle(c *tree.Circle) {
	switch {
	case tree.MetersPer[c.Unit] == 0:
		p.fail(fault.Syntax, "Invalid GeoFilter unit")
	case math.Abs(c.Lat) > 90 || math.Abs(c.Lon) > 180:
		p.fail(fault.Syntax, "Invalid GeoFilter lat/lon")
	case c.Radius <= 0:
		p.fail(fault.Syntax, "Invalid GeoFilter radius")
	}
}

var relations = []string{tree.Within: "WITHIN", tree.Contains: "CONTAINS", tree.Intersects: "INTERSECTS", tree.Disjoint: "DISJOINT"}

// namedCondition reads a relation to a shape, or VECTOR_RANGE, after [.
func (p *parser) namedCondition(f name) *tree.Node {
	keyword, first := p.take(), p.bound(false)
	if first.isParam && !first.negated && p.skip(closeBracket) {
		relation := slices.Index(relations, strings.ToUpper(keyword.text))
		if relation < 0 {
			p.failAt(first.token, "Syntax error: Expecting a geoshape predicate")
		}
		n := p.node(tree.Shape)
		n.Relation, n.Text = tree.Relation(relation), p.value(first.token)
		return p.on(f, schema.GeoShape, n)
	}
	blob := p.expect(param)
	if !isKeyword(keyword, "VECTOR_RANGE") {
		p.failAt(keyword, "Syntax error: expecting vector similarity range command")
	}
	p.expect(closeBracket)
	n := p.node(tree.VectorRange)
	n.Vector = &tree.Vector{Blob: p.value(blob), BlobName: blob.text, Radius: p.number(first)}
	return p.on(f, schema.Vector, n)
}

func defaultDistanceName(field string) string { return "__" + field + "_score" }

// nearest reads [KNN ...] and its attributes. The filter may be nil.
func (p *parser) nearest(filter *tree.Node) *tree.Node {
	p.expect(openBracket)
	keyword := p.expect(word)
	if p.next.kind == numeral && strings.Trim(p.next.text, "0123456789") != "" {
		p.unexpected()
	}
	count, f, blob := p.expect(numeral|param), p.name(p.expect(field)), p.expect(param)
	p.require(f, schema.Vector)
	if !isKeyword(keyword, "KNN") {
		p.failAt(keyword, "Syntax error: Expecting Vector Similarity command")
	}
	v := &tree.Vector{Blob: p.value(blob), BlobName: blob.text, DistanceName: defaultDistanceName(f.text)}
	var err error
	if v.K, err = strconv.Atoi(p.value(count)); count.isParam && (err != nil || v.K < 0) {
		p.failLater(fault.BadNumber, "Invalid numeric value (%s) for parameter `%s`", p.Params[count.text], count.text)
	}
	for p.next.kind == word {
		option := p.take()
		value := p.value(p.expect(p.terms()))
		if isKeyword(option, "AS") {
			v.DistanceName = value
			break
		}
		p.addOption(v, option.text, value)
	}
	p.expect(closeBracket)
	n := p.node(tree.Nearest)
	n.Field, n.Vector = f.number, v
	if p.skip(arrow) {
		p.attributes(n)
	}
	if filter != nil {
		n.Children = []*tree.Node{filter}
	}
	return n
}

func (p *parser) addOption(v *tree.Vector, name, value string) {
	const maxOptions = 64
	if v.Options = append(v.Options, tree.Option{Name: name, Value: value}); len(v.Options) > maxOptions {
		p.fail(fault.Limit, "A vector query may have %d options", maxOptions)
	}
}
