package parser

import (
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// A grammar says how far the operand on the right of each operator reaches: it goes on while the next token is in the set.
// There bar stands for a union, arrow for attributes, and a token that begins an operand for an intersection.
type grammar struct {
	operands                       kind
	and, or, not, optional, scoped kind
}

const (
	firstOperands = word | stopWord | numeral | affix | percent | quote | field | openParen | minus | tilde
	// clinging operands join the one before them more tightly than anything else does.
	clinging       = numeral | param | affix | wildcard | percent
	modernOperands = clinging | word | quoted | quote | field | openParen | minus | tilde
	everything     = ^kind(0)
)

var (
	firstGrammar = grammar{
		operands: firstOperands,
		and:      bar | arrow,
		or:       arrow,
		not:      everything &^ (quote | minus | tilde),
		optional: everything &^ tilde,
		scoped:   bar | arrow,
	}
	modernGrammar = grammar{
		operands: modernOperands,
		and:      clinging | arrow,
		or:       modernOperands | arrow,
		not:      clinging | arrow,
		optional: clinging | arrow,
		scoped:   clinging,
	}
)

// A nil node stands for what is left out, such as a stop word.

func (p *parser) query() *tree.Node {
	var root *tree.Node
	switch {
	case p.next.kind == end:
		return nil
	case p.takeStar():
		if p.modern && p.skip(arrow) {
			root = p.nearest(nil)
		} else {
			root = tree.New(tree.All)
		}
	default:
		root = p.expression(everything, false)
	}
	p.expect(end)
	return root
}

// takeStar takes a * that is the whole query, or all before KNN. The later dialects allow parentheses around it.
func (p *parser) takeStar() bool {
	start, parens := p.lexer, 0
	for p.modern && parens < MaxDepth && p.skip(openParen) {
		parens++
	}
	if !p.skip(star) {
		p.lexer = start
		return false
	}
	for range parens {
		p.expect(closeParen)
	}
	return true
}

// expression reads an operand, and goes on while the next token is in reach. If textOnly, it may not name fields.
func (p *parser) expression(reach kind, textOnly bool) *tree.Node {
	if p.depth++; p.depth > MaxDepth {
		p.fail(fault.Limit, "A query may nest %d deep", MaxDepth)
		return nil
	}
	fieldsBefore, inUnion := p.fieldsNamed, false
	n := p.operand(textOnly)
	for {
		next, allText := p.next.kind, p.fieldsNamed == fieldsBefore
		switch {
		case !textOnly && p.atMissing():
			next = field
		case next == bar && (allText || inUnion):
			next |= barAfterText
		}
		switch next &= reach; {
		case next&(bar|barAfterText) != 0:
			p.advance()
			n, inUnion = p.join(tree.Or, n, p.expression(p.unionReach(inUnion, allText), textOnly)), true
		case next == arrow:
			if p.advance(); p.modern && p.depth == 1 && p.next.kind == openBracket {
				n, reach = p.nearest(n), 0
			} else {
				p.attributes(n)
			}
		case next&p.grammar.operands != 0:
			n, inUnion = p.join(tree.And, n, p.expression(p.grammar.and, textOnly)), false
		default:
			p.depth--
			return n
		}
	}
}

// unionReach is that of an alternative. In the later dialects, from the third on, it depends on whether those
// before it name fields: a | b | c @n:[1 2] is (a | b | c) @n:[1 2], although a | b @n:[1 2] is a | (b @n:[1 2]).
func (p *parser) unionReach(third, afterText bool) kind {
	switch {
	case !p.modern || !third:
		return p.grammar.or
	case afterText && p.next.kind != field:
		return p.grammar.or &^ field
	}
	return p.grammar.or | barAfterText
}

func (p *parser) atMissing() bool { return p.modern && isKeyword(p.next, "ismissing") }

func (p *parser) operand(textOnly bool) *tree.Node {
	switch {
	case p.skip(openParen):
		n := p.expression(everything, textOnly)
		p.expect(closeParen)
		return n
	case p.skip(minus):
		return p.negate(p.expression(p.grammar.not, textOnly))
	case p.skip(tilde):
		if n := p.expression(p.grammar.optional, textOnly); n != nil {
			return p.node(tree.Optional, n)
		}
		return nil
	case textOnly:
	case p.next.kind == field:
		return p.condition()
	case p.atMissing():
		return p.missing()
	}
	return p.words()
}

func (p *parser) negate(n *tree.Node) *tree.Node {
	switch {
	case n == nil:
		return nil
	case n.Op == tree.Not:
		return n.Children[0]
	}
	return p.node(tree.Not, n)
}

// join adds one operand to the other if that is of the same kind and on all fields, whatever its attributes.
func (p *parser) join(op tree.Op, left, right *tree.Node) *tree.Node {
	takesMore := func(n *tree.Node) bool { return n.Op == op && !n.Exact && n.Fields == schema.AllText }
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case takesMore(left):
		left.Children = append(left.Children, right)
		return left
	case p.modern && takesMore(right):
		right.Children = append(right.Children, left)
		return right
	}
	return p.node(op, left, right)
}
