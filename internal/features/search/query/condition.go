package query

import (
	"fmt"
	"math"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/number"
)

// condition parses what follows an @.
func (p *parser) condition() *Node {
	start, n := p.at-1, new(Node)
	name, _ := p.until(":=!<>(){}[]|" + spaces)
	switch n.Field, n.Op = p.schema(name); {
	case n.Field < 0:
		p.fail(start, "unknown field")
	case n.Op == Tags && p.take(":") && p.take("{"):
		p.tags(n)
	case n.Op == Tags:
		p.fail(p.at, "a TAG field takes :{tag}")
	case p.take(":"):
		p.interval(n)
	default:
		return p.comparison(n)
	}
	return n
}

// until reads up to one of some bytes that is not escaped. The result ends with its last escaped byte, or later.
func (p *parser) until(ends string) (text string, lastEscaped int) {
	var b []byte
	for ; p.at < len(p.text) && strings.IndexByte(ends, p.text[p.at]) < 0; p.at++ {
		if p.text[p.at] == '\\' && p.at+1 < len(p.text) {
			p.at, lastEscaped = p.at+1, len(b)+1
		}
		b = append(b, p.text[p.at])
	}
	return string(b), lastEscaped
}

func (p *parser) tags(n *Node) {
	for more := true; more; more = p.take("|") {
		tag := Tag{Text: p.tagText()}
		if tag.Prefix = p.take("*"); tag.Prefix {
			p.count()
			if p.more("|}") || tag.Text == "" {
				p.fail(p.at, "a * is supported only after the start of a tag")
			}
		}
		n.Tags = append(n.Tags, tag)
	}
	p.expect("}")
}

func (p *parser) tagText() string {
	switch {
	case !p.more("|{}"):
		p.fail(p.at, "expected a tag")
	case p.take("$"):
		return p.parameter()
	case strings.HasPrefix(p.text[p.at:], "w'"):
		p.fail(p.at, "wildcard patterns are not supported")
	case p.take(`"`):
		defer p.expect(`"`)
		text, _ := p.until(`"`)
		return text
	}
	text, escaped := p.until("|{}*")
	return text[:escaped] + strings.TrimRight(text[escaped:], spaces)
}

func (p *parser) parameter() string {
	start := p.at - 1
	name, _ := p.until(`|(){}[]*,@` + spaces)
	text, found := p.params[name]
	if !found {
		p.fail(start, "no such parameter")
	} else if p.paramBytes += len(text); p.paramBytes > MaxParamBytes {
		p.fail(start, fmt.Sprintf("parameters may add %d MB to a query", MaxParamBytes>>20))
	}
	return text
}

func (p *parser) interval(n *Node) {
	if !p.take("[") {
		p.fail(p.at, "a NUMERIC field takes :[min max]")
	}
	openBelow := p.take("(")
	low := p.number()
	high, openAbove := low, false
	if p.take(",") || p.more("]") || openBelow {
		openAbove = p.take("(")
		high = p.number()
	}
	n.setRange(low, openBelow, high, openAbove)
	p.expect("]")
}

// setRange sets Min and Max from ends that may be left out.
func (n *Node) setRange(low float64, openBelow bool, high float64, openAbove bool) {
	n.Min, n.Max = low, high
	if openBelow {
		n.Min = math.Nextafter(low, math.Inf(+1))
	}
	if openAbove {
		n.Max = math.Nextafter(high, math.Inf(-1))
	}
	if low == high && (openBelow || openAbove) {
		n.Min, n.Max = 1, 0 // Nothing lies beyond an infinity to step to.
	}
}

func (p *parser) comparison(n *Node) *Node {
	switch unequal := p.take("!="); {
	case unequal || p.take("=="):
		n.Min = p.number()
		if n.Max = n.Min; unequal {
			return negate(n)
		}
	case p.take("<"):
		open := !p.take("=")
		n.setRange(math.Inf(-1), false, p.number(), open)
	case p.take(">"):
		open := !p.take("=")
		n.setRange(p.number(), open, math.Inf(+1), false)
	default:
		p.fail(p.at, "expected :[min max] or a comparison")
	}
	return n
}

func (p *parser) number() float64 {
	p.more("")
	start, sign, text := p.at, 1.0, ""
	switch {
	case p.take("-$"):
		sign, text = -1, p.parameter()
	case p.take("$") || p.take("+$"):
		text = p.parameter()
	default:
		text, _ = p.until("|()],@" + spaces)
	}
	f, ok := number.ParseFloat(mem.StringBytes(text))
	if !ok {
		p.fail(start, "expected a number")
	}
	return sign * f
}
