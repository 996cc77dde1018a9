// Package parser reads the query language of FT.SEARCH, FT.AGGREGATE and FT.FACETS, in dialect 1 and in dialects 2 to 4.
//
// The aim is the tree that Redis would build, as its shape decides rows, scores and FT.EXPLAIN. In both dialects,
// how far an operator reaches depends on the kind of token that follows: grammar.go has that as tables.
// Punctuation that means nothing is a space.
package parser

import (
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// The limits of a query.
const (
	MaxDepth = 256
	// MaxConditions counts words, patterns, conditions on fields and operators, but not whole tags.
	MaxConditions = 16384
	MaxTags       = 1 << 20
	// MaxParamBytes counts each use of a parameter, as each takes time by its length.
	MaxParamBytes = 64 << 20
	// MaxPatternRunes bounds a prefix, suffix, infix, wildcard or fuzzy term on TEXT fields, and a wildcard on tags.
	MaxPatternRunes = 1024
)

// Options say how a query is read. Only Definition is needed.
type Options struct {
	Definition *schema.Definition
	// Dialect is 1 if it is 0.
	Dialect int
	Params  map[string]string

	Verbatim, NoStopWords bool
	// Language is that of the index if it is nil.
	Language *analysis.Language
	// WithoutStemmer accepts a language that has none, whose words then stand only for themselves.
	WithoutStemmer bool
	// Expander is empty for the default. SBSTEM, SYNONYM and PHONETIC each do a part of its work.
	Expander string
	// InFields restricts all words to some fields, unless it is empty.
	InFields []string
	// Slop, if HasSlop, and InOrder hold for every And that has none of its own.
	Slop             int
	HasSlop, InOrder bool
	// Filters are more conditions that all results meet.
	Filters []*tree.Node

	// Ranked says that scores or highlights are wanted. Only then is it an error, as on Redis, to ask for an empty tag that is not indexed.
	Ranked bool
	// Shorter prefixes, suffixes and infixes match nothing.
	MinPrefixBytes int
	// Unweighted refuses the attribute $weight, and NoVectors refuses KNN and VECTOR_RANGE.
	Unweighted, NoVectors bool
}

// Parse returns the tree of a query, which may point into the text and the parameters. Errors are replies.
func Parse(text string, o *Options) (*tree.Node, error) {
	p := parser{Options: o}
	root := p.read(text)
	if p.err == nil {
		p.finish(root, p.inFields())
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

// Bytes bounds the memory that Parse takes.
func Bytes(text string, o *Options) int {
	const nodeBytes, nodesForWord = 256, 5
	longest := 0
	for _, param := range o.Params {
		longest = max(longest, len(param))
	}
	nodes := len(text)/2 + 1
	nodes = min(nodes, MaxConditions)*nodesForWord + min(nodes, MaxTags)
	return nodes*nodeBytes + 8*(len(text)+min(strings.Count(text, "$")*longest, MaxParamBytes))
}

// A parser keeps its first error, and then sees only the end of the text.
type parser struct {
	*Options
	lexer
	grammar *grammar
	err     error
	// lateErr concerns parameters, and counts only if the syntax is right.
	lateErr error

	depth, conditions, tags, paramBytes, fieldsNamed int
	// phonetic has the nodes with that attribute, and ordered those with $inorder.
	phonetic, ordered map[*tree.Node]bool
}

// read returns the tree as it was written, but with the words expanded.
func (p *parser) read(text string) *tree.Node {
	text, _, _ = strings.Cut(text, "\x00")
	p.lexer = lexer{text: text, modern: p.Dialect >= 2}
	if !p.NoStopWords {
		p.stopWords = p.Definition.StopWords
	}
	if p.grammar = &firstGrammar; p.modern {
		p.grammar = &modernGrammar
	}
	p.advance()
	root := p.query()
	p.refuse(p.lateErr)
	if p.err != nil {
		return nil
	}
	if root == nil {
		root = tree.New(tree.Nothing)
	}
	for _, filter := range p.Filters {
		root = Restrict(root, filter)
	}
	p.check(root, nil)
	if !p.Verbatim {
		root = p.expand(root)
	}
	return root
}

// Restrict returns a query that also has a filter. Nearest neighbours are sought among what passes it.
func Restrict(root, filter *tree.Node) *tree.Node {
	switch {
	case root.Op == tree.And && !root.Exact:
		root.Children = append([]*tree.Node{filter}, root.Children...)
	case root.Op != tree.Nearest:
		return tree.New(tree.And, filter, root)
	case len(root.Children) == 0:
		root.Children = []*tree.Node{filter}
	default:
		root.Children[0] = tree.New(tree.And, filter, root.Children[0])
	}
	return root
}

func (p *parser) refuse(err error) {
	if p.err == nil && err != nil {
		p.err, p.at, p.next.kind = err, len(p.text), end
	}
}

func (p *parser) fail(code fault.Code, format string, args ...any) {
	if p.err == nil {
		p.refuse(code.Errorf(format, args...))
	}
}

func (p *parser) failLater(code fault.Code, format string, args ...any) {
	if p.lateErr == nil {
		p.lateErr = code.Errorf(format, args...)
	}
}

func (p *parser) failAt(t token, reason string) {
	p.fail(fault.Syntax, "%s at offset %d near %s", reason, t.offset, t.text)
}

func (p *parser) unexpected() { p.failAt(p.next, "Syntax error") }

// take returns the next token, and moves on.
func (p *parser) take() token {
	t := p.next
	p.advance()
	return t
}

func (p *parser) skip(k kind) bool {
	found := p.next.kind == k
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(kinds kind) token {
	if p.next.kind&kinds == 0 {
		p.unexpected()
	}
	return p.take()
}

// node makes a node that counts toward the limit.
func (p *parser) node(op tree.Op, children ...*tree.Node) *tree.Node {
	if p.conditions++; p.conditions > MaxConditions {
		p.fail(fault.Limit, "A query may have %d conditions", MaxConditions)
	}
	return tree.New(op, children...)
}

// value returns the text of a token, or of the parameter that it names.
func (p *parser) value(t token) string {
	if !t.isParam {
		return t.text
	}
	value, found := p.Params[t.text]
	if !found {
		p.failLater(fault.NoParameter, "Parameter not found `%s`", t.text)
	}
	if p.paramBytes += len(value); p.paramBytes > MaxParamBytes {
		p.fail(fault.Limit, "A query may take in %d bytes from its parameters", MaxParamBytes)
		return ""
	}
	return value
}
