package parser

import (
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

func isKeyword(t token, keyword string) bool {
	return t.kind == word && strings.EqualFold(t.text, keyword)
}

// terms are the tokens that can be a single word.
func (p *parser) terms() kind {
	if p.modern {
		return word | numeral | param | quoted
	}
	return word | numeral
}

// words reads an operand that concerns TEXT fields.
func (p *parser) words() *tree.Node {
	switch k := p.next.kind; {
	case k&(affix|wildcard) != 0:
		return p.pattern(p.take(), false)
	case k == percent:
		return p.fuzzy()
	case k == quoted:
		return p.phrase(p.take().text)
	case k == stopWord, k == word && p.modern && p.isStopWord(p.next.text):
		p.advance()
		return nil
	case k == quote && p.modern:
		p.advance()
		p.unexpected()
		return nil
	case k == quote:
		p.advance()
		n := p.sequence(word | numeral | stopWord)
		p.expect(quote)
		n.Exact, n.Verbatim = n.Op == tree.And, true
		return n
	case p.modern:
		return p.term(p.expect(p.terms()))
	}
	return p.sequence(word)
}

// sequence reads a term, or an And of several in a row. From the third on they are of the given kinds.
func (p *parser) sequence(later kind) *tree.Node {
	n := p.term(p.expect(p.terms()))
	if p.next.kind&p.terms() != 0 {
		n = p.moreTerms(n, later)
	}
	return n
}

func (p *parser) moreTerms(first *tree.Node, later kind) *tree.Node {
	n := p.node(tree.And, first, p.term(p.take()))
	for p.next.kind&later != 0 {
		if t := p.take(); t.kind != stopWord {
			n.Children = append(n.Children, p.term(t))
		}
	}
	return n
}

func (p *parser) term(t token) *tree.Node {
	n := p.node(tree.Term)
	switch value := p.value(t); {
	case t.isParam:
		_, isNumber := number.ParseFloat(mem.StringBytes(value))
		n.Text, n.Verbatim = normalize(value), isNumber
	case t.kind == numeral && p.modern:
		n.Text, n.Verbatim = value, true
	default:
		n.Text = normalize(value)
	}
	return n
}

// phrase splits a quoted text as documents are split, but keeps stop words and $.
func (p *parser) phrase(text string) *tree.Node {
	n := p.node(tree.And)
	n.Exact, n.Verbatim = true, true
	for i, start, escaped := 0, 0, false; i <= len(text) && p.err == nil; i++ {
		if i < len(text) && (escaped || text[i] == '$' || !analysis.IsSeparator(text[i])) {
			escaped = !escaped && text[i] == '\\'
			continue
		}
		if i > start {
			n.Children = append(n.Children, p.term(token{text: text[start:i]}))
		}
		start = i + 1
	}
	return n
}

func (p *parser) fuzzy() *tree.Node {
	const maxDistance = 3
	n := p.node(tree.Fuzzy)
	for n.Distance < maxDistance && p.skip(percent) {
		n.Distance++
	}
	n.Text = normalize(p.value(p.expect(p.terms() | stopWord)))
	for range n.Distance {
		p.expect(percent)
	}
	return n
}

// pattern leaves the letter case to finish.
func (p *parser) pattern(t token, inTag bool) *tree.Node {
	n := p.node(tree.Wildcard)
	switch t.kind {
	case prefix:
		n.Op = tree.Prefix
	case suffix:
		n.Op = tree.Suffix
	case infix:
		n.Op = tree.Infix
	}
	switch n.Text = p.value(t); {
	case t.kind == wildcard || t.isParam && inTag:
	case t.isParam:
		n.Text = normalize(n.Text)
	default:
		n.Text = unescape(n.Text)
	}
	return n
}

// tagList reads what follows {.
func (p *parser) tagList() (tags []*tree.Node) {
	for {
		tags = append(tags, p.tag())
		if p.modern {
			if !p.skip(bar) {
				p.expect(closeBrace)
				return tags
			}
			continue
		}
		// In dialect 1 a brace does not end the list: @a:{x} | y has two tags.
		closed := false
		for p.skip(closeBrace) {
			closed = true
		}
		before := p.lexer
		if !p.skip(bar) {
			return tags
		}
		if closed && p.next.kind&(word|numeral|stopWord|affix|end) == 0 {
			p.lexer = before
			return tags
		}
	}
}

// tag returns a pattern, a term as it was written, or an And of several words.
func (p *parser) tag() *tree.Node {
	if p.next.kind&(affix|wildcard) != 0 {
		return p.pattern(p.take(), true)
	}
	t := p.expect(p.terms() | stopWord)
	if t.kind != stopWord && p.next.kind&p.terms() != 0 {
		return p.moreTerms(p.term(t), p.terms()|stopWord)
	}
	if p.tags++; p.tags > MaxTags {
		p.fail(fault.Limit, "A query may have %d tags", MaxTags)
	}
	n := tree.New(tree.Term)
	n.Text = p.value(t)
	return n
}
