// Package query parses the queries of FT.SEARCH, FT.AGGREGATE and FT.FACETS:
//
//	query      = all { "|" all }
//	all        = factor { factor }
//	factor     = "*" | "-" factor | "(" query ")" | "@" name condition
//	condition  = ":" "{" tag { "|" tag } "}"
//	           | ":" "[" bound [ [","] bound ] "]"
//	           | ( "==" | "!=" | "<" | "<=" | ">" | ">=" ) number
//	tag        = ( text | '"' text '"' | "$" parameter ) [ "*" ]
//	bound      = [ "(" ] number
//	number     = digits | [ "+" | "-" ] ( "inf" | "$" parameter )
//
// A backslash makes the next byte of a name or text an ordinary one.
package query

import (
	"fmt"
	"strings"
)

// The limits of a query.
const (
	MaxDepth = 64
	// MaxNodes counts conditions, negations, parentheses and tag prefixes.
	MaxNodes = 4096
	// MaxParamBytes counts each use of a parameter, as each takes time by its length.
	MaxParamBytes = 64 << 20
)

// An Op is the kind of a Node.
type Op uint8

// The kinds of Node. Tags and Range are also the kinds of field.
const (
	All Op = iota
	And
	Or
	Not
	Tags
	Range
)

// A Node is a condition on a document.
type Node struct {
	Op       Op
	Children []*Node

	Field int
	// Tags holds if the field has any of them.
	Tags []Tag
	// Min and Max are inclusive.
	Min, Max float64
}

// A Tag is a whole tag, or the start of one.
type Tag struct {
	Text   string
	Prefix bool
}

// A Schema returns the number of a field and the condition that it takes, or -1.
type Schema func(name string) (field int, takes Op)

// An Error says what is wrong with a query, and where.
type Error struct {
	Offset int
	Near   string
	Reason string
}

func (e *Error) Error() string {
	return fmt.Sprintf("ERR Syntax error at offset %d near %q: %s", e.Offset, e.Near, e.Reason)
}

// Parse returns the tree of a query, or an *Error.
func Parse(text string, schema Schema, params map[string]string) (*Node, error) {
	p := parser{text: text, schema: schema, params: params}
	root := p.anyOf(0)
	if p.at < len(text) {
		p.fail(p.at, "there is no ( to close")
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

// A parser keeps its first error, and then sees only the end of the text.
type parser struct {
	text   string
	at     int
	schema Schema
	params map[string]string
	err    *Error

	nodes, paramBytes int // so far
}

func (p *parser) fail(at int, reason string) {
	const nearBytes = 20
	if p.err == nil {
		p.err = &Error{at, p.text[at:min(at+nearBytes, len(p.text))], reason}
	}
	p.at = len(p.text)
}

const spaces = " \t\r\n"

// more skips spaces, and reports whether something follows that is none of the given bytes.
func (p *parser) more(but string) bool {
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], spaces))
	return p.at < len(p.text) && strings.IndexByte(but, p.text[p.at]) < 0
}

func (p *parser) take(token string) bool {
	found := p.more("") && strings.HasPrefix(p.text[p.at:], token)
	if found {
		p.at += len(token)
	}
	return found
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.fail(p.at, "expected "+token)
	}
}

func (p *parser) count() {
	if p.nodes++; p.nodes > MaxNodes {
		p.fail(p.at, fmt.Sprintf("a query may have %d conditions", MaxNodes))
	}
}

func join(op Op, children []*Node) *Node {
	if len(children) == 1 {
		return children[0]
	}
	return &Node{Op: op, Children: children}
}

func (p *parser) anyOf(depth int) *Node {
	children := []*Node{p.allOf(depth)}
	for p.take("|") {
		children = append(children, p.allOf(depth))
	}
	return join(Or, children)
}

func (p *parser) allOf(depth int) *Node {
	children := []*Node{p.factor(depth)}
	for p.more("|)") {
		children = append(children, p.factor(depth))
	}
	return join(And, children)
}

func (p *parser) factor(depth int) *Node {
	switch p.count(); {
	case depth > MaxDepth:
		p.fail(p.at, fmt.Sprintf("a query may nest %d deep", MaxDepth))
	case !p.more("|)]}"):
		p.fail(p.at, "expected a condition")
	case p.take("*"):
		return &Node{Op: All}
	case p.take("-"):
		return negate(p.factor(depth + 1))
	case p.take("("):
		defer p.expect(")")
		return p.anyOf(depth + 1)
	case p.take("@"):
		return p.condition()
	default:
		p.fail(p.at, unsupported(p.text[p.at:]))
	}
	return nil
}

func negate(n *Node) *Node { return &Node{Op: Not, Children: []*Node{n}} }

func unsupported(rest string) string {
	switch {
	case strings.HasPrefix(rest, "=>"):
		return "VECTOR queries and attributes (=>) are not supported"
	case strings.HasPrefix(rest, "~"):
		return "optional conditions (~) are not supported"
	case strings.HasPrefix(rest, "ismissing("):
		return "ismissing is not supported"
	}
	return "TEXT search is not supported; write @field:{tag} or @field:[min max]"
}
