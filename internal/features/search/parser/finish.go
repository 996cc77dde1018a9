package parser

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// textFields returns those of some fields that pass a test.
func (p *parser) textFields(among schema.TextMask, test func(*schema.Field) bool) (mask schema.TextMask) {
	for i := range p.Definition.Fields {
		if f := &p.Definition.Fields[i]; among.Has(f.TextID) && test(f) {
			mask = mask.With(f.TextID)
		}
	}
	return mask
}

func (p *parser) anyText(among schema.TextMask, test func(*schema.Field) bool) bool {
	return p.textFields(among, test) != schema.TextMask{}
}

func (p *parser) inFields() schema.TextMask {
	if len(p.InFields) == 0 {
		return schema.AllText
	}
	return p.textFields(schema.AllText, func(f *schema.Field) bool { return slices.Contains(p.InFields, f.Name) })
}

// check refuses what the schema cannot answer. Below a Tags node, tag is its field.
func (p *parser) check(n *tree.Node, tag *schema.Field) {
	if tag == nil && tree.Term <= n.Op && n.Op <= tree.Fuzzy && p.Definition.Language == analysis.Chinese {
		p.needStemmer(analysis.Chinese) // Even a word that is taken as it is has not been told from its neighbours.
	}
	switch n.Op {
	case tree.Tags:
		tag = &p.Definition.Fields[n.Field]
	case tree.Term:
		if n.Text == "" && !p.mayBeEmpty(n, tag) && p.isStrict() {
			p.fail(fault.Syntax, "Use `INDEXEMPTY` in field creation in order to index and query for empty strings")
		}
	case tree.And:
		positional := p.HasSlop && p.Slop >= 0 || p.InOrder || n.Slop >= 0 || p.ordered[n]
		for i := 0; positional && i < len(p.Definition.Fields); i++ {
			if f := &p.Definition.Fields[i]; f.Unordered && n.Fields.Has(f.TextID) {
				p.fail(fault.BadOrder, "slop/inorder are not supported for field with undefined ordering `%s`", f.Name)
			}
		}
	case tree.Range:
		if n.Min > n.Max && p.isStrict() {
			p.fail(fault.Syntax, "Invalid numeric range (min > max): @%s:[%s %s]", p.Definition.Fields[n.Field].Name, fixed(n.Min), fixed(n.Max))
		}
	case tree.Nearest, tree.VectorRange:
		if p.NoVectors {
			p.fail(fault.VectorNotAllowed, "Vector queries are not allowed")
		}
	}
	for _, child := range n.Children {
		p.check(child, tag)
	}
}

// isStrict reports whether conditions that cannot hold are errors. On Redis that takes a TEXT or TAG field without INDEXEMPTY.
func (p *parser) isStrict() bool {
	return slices.ContainsFunc(p.Definition.Fields, func(f schema.Field) bool {
		return (f.Type == schema.Text || f.Type == schema.Tag) && !f.IndexEmpty || f.Unordered
	})
}

func (p *parser) mayBeEmpty(n *tree.Node, tag *schema.Field) bool {
	if tag != nil {
		return tag.IndexEmpty || !p.Ranked
	}
	return n.Fields == schema.AllText || n.Fields == schema.TextMask{} || p.anyText(n.Fields, func(f *schema.Field) bool { return f.IndexEmpty })
}

// expand returns a tree in which each word is an Or of the terms that can stand for it.
func (p *parser) expand(n *tree.Node) *tree.Node {
	stemmed := n.Fields
	if stemmed != schema.AllText {
		stemmed = p.textFields(n.Fields, func(f *schema.Field) bool { return !f.NoStem })
	}
	if n.Verbatim || n.Op == tree.Tags || stemmed == (schema.TextMask{}) {
		return n
	}
	for i, child := range n.Children {
		n.Children[i] = p.expand(child)
	}
	if n.Op != tree.Term || n.Text == "" {
		return n
	}
	union := tree.New(tree.Or, append(make([]*tree.Node, 0, 3), n)...)
	union.Fields = n.Fields
	add := func(term string, fields schema.TextMask) {
		added := tree.New(tree.Term)
		added.Text, added.Fields, added.Expanded = term, fields, true
		union.Children = append(union.Children, added)
	}
	all := p.Expander == "" || p.Expander == "DEFAULT"
	if all || p.Expander == "SYNONYM" {
		for _, group := range p.Definition.Synonyms.Of(mem.StringBytes(n.Text)) {
			p.conditions++
			add(group, n.Fields)
		}
		if p.conditions > MaxConditions {
			p.fail(fault.Limit, "A query may have %d conditions, with the synonyms of its words", MaxConditions)
			p.Expander = "none"
		}
	}
	if all && p.wantsSound(n) || p.Expander == "PHONETIC" {
		if sound := analysis.AppendSound(nil, mem.StringBytes(n.Text)); len(sound) > 0 {
			add(mem.String(sound), n.Fields)
		}
	}
	if all || p.Expander == "SBSTEM" {
		p.needStemmer(p.language())
		marked := p.language().QueryTerm(n.Text)
		add(marked, stemmed)
		if marked[1:] != n.Text {
			add(marked[1:], stemmed)
		}
	}
	if len(union.Children) == 1 {
		return n
	}
	return union
}

func (p *parser) language() analysis.Language {
	if p.Language != nil {
		return *p.Language
	}
	return p.Definition.Language
}

// needStemmer fails for a language that has none here, as the rows would not be those of Redis.
func (p *parser) needStemmer(language analysis.Language) {
	if !language.HasStemmer() && !p.WithoutStemmer {
		p.fail(fault.BadQuery, "There is no stemmer for %s. Set search-without-stemmer to search it by whole words", language)
	}
}

func (p *parser) wantsSound(n *tree.Node) bool {
	possible := p.anyText(n.Fields, func(f *schema.Field) bool { return f.Phonetic })
	wanted, given := p.phonetic[n]
	if given && !possible {
		p.fail(fault.BadQuery, "field does not support phonetics")
	}
	return possible && (wanted || !given)
}

// finish gives a tree the form that package tree describes.
func (p *parser) finish(n *tree.Node, fields schema.TextMask) {
	switch n.Op {
	case tree.And:
		switch {
		case len(n.Children) == 0:
			n.Op = tree.Nothing
		case len(n.Children) == 1:
			*n = *n.Children[0]
			p.finish(n, fields)
			return
		case n.Exact:
			n.Slop, n.InOrder = 0, true
		case n.Slop == tree.NoSlop && p.HasSlop:
			n.Slop = max(p.Slop, tree.NoSlop)
		}
		n.InOrder = n.InOrder || p.InOrder
	case tree.Prefix, tree.Suffix, tree.Infix, tree.Wildcard, tree.Fuzzy:
		p.finishPattern(n)
	case tree.Tags:
		p.finishTags(n)
		return
	case tree.Range:
		p.needs(n, schema.Numeric)
	case tree.Geo:
		p.checkCircle(n.Circle)
		p.needs(n, schema.Geo)
	}
	if n.Fields = n.Fields.And(fields); p.Definition.NoFields && n.Fields != (schema.TextMask{}) {
		n.Fields = schema.AllText
	}
	for _, child := range n.Children {
		p.finish(child, fields)
	}
}

// needs has a node match nothing unless its field is indexed as a type.
func (p *parser) needs(n *tree.Node, want schema.Type) {
	if f := &p.Definition.Fields[n.Field]; f.Type != want || f.NoIndex {
		*n = *tree.New(tree.Nothing)
	}
}

func (p *parser) tooShort(n *tree.Node) bool {
	return tree.Prefix <= n.Op && n.Op <= tree.Infix && len(n.Text) < p.MinPrefixBytes
}

var patternNames = map[tree.Op]string{tree.Prefix: "PREFIX", tree.Suffix: "SUFFIX", tree.Infix: "INFIX", tree.Wildcard: "Wildcard", tree.Fuzzy: "Fuzzy"}

func (p *parser) finishPattern(n *tree.Node) {
	if p.tooShort(n) {
		n.Op = tree.Nothing
		return
	}
	n.Text = analysis.Fold(n.Text)
	p.limitPattern(n)
	if n.Op == tree.Wildcard {
		n.Text = strings.ReplaceAll(dropBackslashes(n.Text), `\`, `\\`)
	}
}

func (p *parser) limitPattern(n *tree.Node) {
	if utf8.RuneCountInString(n.Text) > MaxPatternRunes {
		p.fail(fault.Limit, "%s query string is too long. Maximum allowed length is %d", patternNames[n.Op], MaxPatternRunes)
	}
}

// dropBackslashes unescapes a wildcard. An escaped * or ? keeps its meaning, as on Redis.
func dropBackslashes(pattern string) string {
	plain := make([]byte, 0, len(pattern))
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '\\' {
			i++
		}
		plain = append(plain, pattern[i:min(i+1, len(pattern))]...)
	}
	return mem.String(plain)
}

func (p *parser) finishTags(n *tree.Node) {
	f := &p.Definition.Fields[n.Field]
	for _, tag := range n.Children {
		if tag.Op == tree.And {
			parts := make([]string, len(tag.Children))
			for i, part := range tag.Children {
				parts[i] = unescape(part.Text)
			}
			*tag = *tree.New(tree.Term)
			tag.Text = f.Fold(strings.Join(parts, " "))
			continue
		}
		if tag.Text = f.Fold(unescape(tag.Text)); tag.Op == tree.Wildcard {
			tag.Text = dropBackslashes(tag.Text)
			p.limitPattern(tag) // Matching may take its length times that of a tag.
		}
	}
	if n.Children = slices.DeleteFunc(n.Children, p.tooShort); len(n.Children) == 0 {
		n.Op = tree.Nothing
	}
	p.needs(n, schema.Tag)
}
