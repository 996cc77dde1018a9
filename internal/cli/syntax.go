package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// An argument is a node of the tree that COMMAND DOCS gives for a command.
type argument struct {
	keyword         string   // The word that introduces it, if any.
	display         string   // The placeholder for its value; empty for a bare keyword.
	parts           sequence // The members of a block, or the choices of a "oneof".
	isChoice        bool
	optional        bool
	multiple        bool
	repeatsKeyword  bool // Each repetition starts with the keyword.
	alreadyGivenOne bool // It stands for the further repetitions of a multiple argument.
}

// A sequence is the arguments that a command still expects.
type sequence []argument

func parseArguments(list client.Value) sequence {
	var args sequence
	for _, v := range list.Elems {
		flags, kind := v.Get("flags").Strings(), v.Get("type").Text
		arg := argument{
			keyword:        oneLine(v.Get("token").Text),
			parts:          parseArguments(v.Get("arguments")),
			isChoice:       kind == "oneof",
			optional:       slices.Contains(flags, "optional"),
			multiple:       slices.Contains(flags, "multiple"),
			repeatsKeyword: slices.Contains(flags, "multiple_token"),
		}
		if kind != "pure-token" && arg.parts == nil {
			arg.display = oneLine(cmp.Or(v.Get("display_text").Text, v.Get("name").Text))
		}
		args = append(args, arg)
	}
	return args
}

func (s sequence) String() string { return s.join(" ") }

func (s sequence) join(separator string) string {
	texts := make([]string, len(s))
	for i, arg := range s {
		texts[i] = arg.String()
	}
	return strings.Join(texts, separator)
}

func (a argument) String() string {
	value := a.display + a.parts.String()
	if a.isChoice {
		if value = a.parts.join("|"); a.keyword != "" || !a.optional {
			value = "<" + value + ">"
		}
	}
	text := strings.TrimSpace(a.keyword + " " + value)
	switch {
	case a.alreadyGivenOne:
		text += " ..."
	case a.repeatsKeyword:
		text += " [" + text + " ...]"
	case a.multiple:
		text += " [" + value + " ...]"
	}
	if a.optional {
		return "[" + text + "]"
	}
	return text
}

// after returns what may follow the words, or nothing if they do not fit.
// It never backtracks: a word is taken for a keyword wherever it can be one.
func (s sequence) after(words []string) sequence {
	for _, word := range words {
		rest, ok := s.take(word, true)
		if !ok {
			rest, _ = s.take(word, false)
		}
		s = rest
	}
	return s
}

func (s sequence) take(word string, asKeyword bool) (sequence, bool) {
	var skipped sequence
	for i, arg := range s {
		if rest, ok := arg.take(word, asKeyword); ok {
			if !asKeyword || !arg.optional { // Only options come in any order.
				skipped = nil
			}
			return slices.Concat(rest, skipped, s[i+1:]), true
		}
		if !arg.optional {
			break
		}
		if len(arg.keywords()) > 0 {
			skipped = append(skipped, arg)
		}
	}
	return nil, false
}

// take returns what is left of the argument if it can start with word.
func (a argument) take(word string, asKeyword bool) (rest sequence, ok bool) {
	switch {
	case a.keyword != "":
		ok = asKeyword && strings.EqualFold(word, a.keyword)
		if a.display != "" || a.parts != nil {
			rest = sequence{{display: a.display, parts: a.parts, isChoice: a.isChoice, multiple: a.multiple && !a.repeatsKeyword}}
		}
	case a.isChoice:
		for i := 0; i < len(a.parts) && !ok; i++ {
			rest, ok = a.parts[i].take(word, asKeyword)
		}
	case a.parts != nil:
		rest, ok = a.parts.take(word, asKeyword)
	default:
		ok = !asKeyword
	}
	if a.multiple && (a.keyword == "" || a.repeatsKeyword) {
		a.optional, a.alreadyGivenOne = true, true
		rest = append(rest, a)
	}
	return rest, ok
}

// keywords returns those that may come next.
func (s sequence) keywords() (words []string) {
	for _, arg := range s {
		if words = append(words, arg.keywords()...); !arg.optional {
			break
		}
	}
	return words
}

func (a argument) keywords() (words []string) {
	if a.keyword != "" {
		return []string{a.keyword}
	}
	if !a.isChoice {
		return a.parts.keywords()
	}
	for _, choice := range a.parts {
		words = append(words, choice.keywords()...)
	}
	return words
}
