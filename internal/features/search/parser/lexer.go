package parser

import (
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
)

// A kind of token is a bit, so that it also serves as a set of kinds.
type kind uint32

const (
	end kind = 1 << iota
	word
	stopWord // only in dialect 1
	numeral
	param
	field
	quoted
	prefix
	suffix
	infix
	wildcard
	comparison
	arrow
	// The rest are the bytes of symbols, in that order.
	quote
	bar
	openParen
	closeParen
	openBrace
	closeBrace
	openBracket
	closeBracket
	colon
	semicolon
	minus
	tilde
	star
	percent
	// barAfterText is no token, but a bar that follows words alone.
	barAfterText

	affix = prefix | suffix | infix
)

const symbols = `"|(){}[]:;-~*%`

// A token's text is without quotes, stars, @ and $. A symbol has that of the token before it, for errors.
type token struct {
	kind    kind
	text    string
	offset  int
	isParam bool
}

// A lexer takes the longest token that fits.
type lexer struct {
	text      string
	at        int
	modern    bool // dialect 2 or later
	stopWords *analysis.StopWords
	next      token
	// unclosed has the kinds of quote that nothing further on closes.
	unclosed [2]bool
}

func (l *lexer) byteAt(i int) byte {
	if i < len(l.text) {
		return l.text[i]
	}
	return 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
func isAlnum(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 26 }

// isEscapable reports whether a backslash before a byte is an escape.
func isEscapable(c byte) bool { return isSpace(c) || '!' <= c && c <= '~' && !isAlnum(c) }

// The methods that end in End return where something that begins at i ends, or i if none begins there.

func (l *lexer) wordEnd(i int) int {
	for {
		switch c := l.byteAt(i); {
		case isAlnum(c) || c == '_' || c >= 0x80:
			i++
		case c == '\\' && isEscapable(l.byteAt(i+1)):
			i += 2
		default:
			return i
		}
	}
}

func (l *lexer) digitsEnd(i int) int {
	for isDigit(l.byteAt(i)) {
		i++
	}
	return i
}

func (l *lexer) signEnd(i int) int {
	if c := l.byteAt(i); c == '-' || c == '+' && l.modern {
		i++
	}
	return i
}

func (l *lexer) spacesEnd(i int) int {
	for isSpace(l.byteAt(i)) {
		i++
	}
	return i
}

// finiteEnd takes .5 and 5. only in the later dialects.
func (l *lexer) finiteEnd(i int) int {
	digits := l.signEnd(i)
	j := l.digitsEnd(digits)
	if l.byteAt(j) == '.' {
		whole, fraction := j > digits, isDigit(l.byteAt(j+1))
		if whole && fraction || l.modern && whole != fraction {
			j = l.digitsEnd(j + 1)
		}
	}
	if j == digits {
		return i
	}
	if l.byteAt(j)|0x20 == 'e' && isDigit(l.byteAt(l.signEnd(j+1))) {
		j = l.digitsEnd(l.signEnd(j + 1))
	}
	return j
}

func (l *lexer) numberEnd(i int) int {
	j := i
	if c := l.byteAt(i); c == '+' || c == '-' {
		j++
	}
	if name := l.text[j:min(j+3, len(l.text))]; name == "inf" || l.modern && strings.EqualFold(name, "inf") {
		return j + 3
	}
	return l.finiteEnd(i)
}

// markedEnd is for a word after @ or $.
func (l *lexer) markedEnd(i int, mark byte) int {
	if l.byteAt(i) == mark {
		if j := l.wordEnd(i + 1); j > i+1 {
			return j
		}
	}
	return i
}

// quotedEnd goes to the first quote with no backslash before it, or else to the last one.
func (l *lexer) quotedEnd(i int) int {
	q, last := l.byteAt(i), i
	if !l.modern || q != '"' && q != '\'' || l.unclosed[q&1] {
		return i
	}
	for j := i + 1; j < len(l.text); j++ {
		if l.text[j] == q {
			if last = j + 1; l.text[j-1] != '\\' {
				break
			}
		}
	}
	l.unclosed[q&1] = last == i
	return last
}

func (l *lexer) patternEnd(i int) int {
	q := l.byteAt(i + 1)
	if !l.modern || l.text[i] != 'w' || q != '"' && q != '\'' || l.byteAt(i+2) == q || l.unclosed[q&1] {
		return i
	}
	for j := i + 2; j < len(l.text); j++ {
		switch l.text[j] {
		case '\\':
			j++
		case q:
			return j + 1
		}
	}
	return i
}

// comparisonEnd is for the operator after a field, which is one only if a number or a parameter follows.
func (l *lexer) comparisonEnd(i int) int {
	j := i + 1
	switch c := l.text[i]; {
	case !l.modern || l.next.kind != field || !strings.Contains("<>=!", l.text[i:j]):
		return i
	case l.byteAt(j) == '=':
		j++
	case c == '=' || c == '!':
		return i
	}
	operand := l.spacesEnd(j)
	if name := l.signEnd(operand); l.numberEnd(operand) > operand || l.markedEnd(name, '$') > name {
		return j
	}
	return i
}

// advance reads next.
func (l *lexer) advance() {
	for ; l.at < len(l.text); l.at++ {
		if isSpace(l.text[l.at]) {
			continue
		}
		if t, after := l.longest(l.at); after > l.at {
			l.next, l.at = t, after
			return
		}
	}
	l.next.kind = end
}

// longest returns the token at a place and its end. Of equally long ones, the first that is offered wins.
func (l *lexer) longest(i int) (best token, after int) {
	after = i
	offer := func(k kind, from, to, tokenEnd int, isParam bool) {
		if tokenEnd > after && from <= to {
			best, after = token{k, l.text[from:to], i, isParam}, tokenEnd
		}
	}
	j := l.numberEnd(i)
	offer(numeral, i, j, j, false)
	j = l.wordEnd(i)
	offer(word, i, j, j, false)
	j = l.markedEnd(i, '@')
	offer(field, i+1, j, j, false)
	j = l.markedEnd(i, '$')
	offer(param, i+1, j, j, true)
	j = l.comparisonEnd(i)
	offer(comparison, i, j, j, false)
	if j = l.quotedEnd(i); j == i+2 {
		offer(word, i, i, j, false)
	} else {
		offer(quoted, i+1, j-1, j, false)
	}
	if j = l.patternEnd(i); j > i {
		from := i + 2
		if l.text[from] == '$' {
			from++
		}
		offer(wildcard, from, j-1, j, from > i+2)
		best.offset += 2
	}
	if strings.HasPrefix(l.text[i:], "=>") {
		offer(arrow, i+1, min(i+3, len(l.text)), i+2, false)
	}

	// An affix is a word, a number, a parameter or a quoted text, with a star on either side or both.
	core, starred := i, l.text[i] == '*'
	if starred {
		core++
	}
	offerAffix := func(coreEnd, lead, trail int, isParam bool) {
		switch from, to := core+lead, coreEnd-trail; {
		case to <= from:
		case starred && l.byteAt(coreEnd) == '*':
			offer(infix, from, to, coreEnd+1, isParam)
		case starred:
			offer(suffix, from, to, coreEnd, isParam)
		case l.byteAt(coreEnd) == '*':
			offer(prefix, from, to, coreEnd+1, isParam)
		}
	}
	if starred || l.byteAt(after) == '*' {
		offerAffix(l.wordEnd(core), 0, 0, false)
		offerAffix(l.finiteEnd(core), 0, 0, false)
		offerAffix(l.quotedEnd(core), 1, 1, false)
		if l.modern {
			offerAffix(l.markedEnd(core, '$'), 1, 0, true)
		}
	}

	if s := strings.IndexByte(symbols, l.text[i]); s >= 0 && after == i {
		return token{kind: quote << s, text: l.next.text, offset: i}, i + 1
	}
	if best.kind == word && !l.modern && l.isStopWord(best.text) {
		best.kind = stopWord
	}
	return best, after
}

func (l *lexer) isStopWord(text string) bool {
	return l.stopWords.Has(mem.StringBytes(analysis.Fold(text)))
}

// unescape drops the backslashes before punctuation and spaces.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && isEscapable(text[i+1]) {
			i++
		}
		plain = append(plain, text[i])
	}
	return mem.String(plain)
}

// normalize returns a word as it is indexed.
func normalize(text string) string { return analysis.Fold(unescape(text)) }
