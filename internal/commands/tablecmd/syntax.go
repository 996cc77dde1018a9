package tablecmd

import (
	"slices"
	"strings"
)

// Command.Syntax is written as in a manual, and COMMAND DOCS wants a tree:
//
//	key            a value          [a b]       optional
//	NX             a keyword        <a | b c>   a choice, which may also be in [ ]
//	a b [a b ...]  once or more     [a ...]     any number of times

// An argument is a node of that tree.
type argument struct {
	name, kind string
	token      string // the keyword that comes before it
	flags      uint16
	parts      []argument
}

const (
	optional = 1 << iota
	multiple
	multipleToken // the keyword is repeated too
)

var argumentFlagNames = []string{"optional", "multiple", "multiple_token"}

var spaceOut = strings.NewReplacer("[", " [ ", "]", " ] ", "<", " < ", ">", " > ", "|", " | ", "...", " ... ")

func parseSyntax(syntax string) []argument {
	return parseChoices(strings.Fields(spaceOut.Replace(syntax)))
}

// firstItem returns the length of the word or bracketed group that words start with.
func firstItem(words []string) int {
	depth := 0
	for i, word := range words {
		switch word {
		case "[", "<":
			depth++
		case "]", ">":
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return len(words)
}

func parseChoices(words []string) []argument {
	var choices []argument
	start := 0
	for i := 0; i < len(words); i += firstItem(words[i:]) {
		if words[i] == "|" {
			choices, start = append(choices, group(parseSequence(words[start:i]))), i+1
		}
	}
	last := parseSequence(words[start:])
	if choices == nil {
		return last
	}
	return []argument{{name: choices[0].name, kind: "oneof", parts: append(choices, group(last))}}
}

func parseSequence(words []string) []argument {
	var args []argument
	var starts []int // where each of args is in words
	for i, n := 0, 0; i < len(words); i += n {
		n = firstItem(words[i:])
		if n == 1 {
			if words[i] == "..." && args != nil {
				args[len(args)-1].flags |= multiple
			} else {
				args, starts = append(args, leaf(words[i])), append(starts, i)
			}
			continue
		}
		inner, repeats := words[i+1:i+n-1], words[i+n-2] == "..."
		if repeats {
			inner = inner[:len(inner)-1]
		}
		arg, start := group(parseChoices(inner)), i
		if repeats {
			arg = repeated(arg)
		}
		if first := slices.Index(starts, i-len(inner)); repeats && first >= 0 && slices.Equal(words[starts[first]:i], inner) {
			args, starts, start = args[:first], starts[:first], starts[first]
		} else if words[i] == "[" {
			arg.flags |= optional
		}
		args, starts = append(args, arg), append(starts, start)
	}
	return attachTokens(args)
}

func leaf(word string) argument {
	switch {
	case word == strings.ToUpper(word):
		return argument{name: strings.ToLower(word), kind: "pure-token", token: word}
	case word == "key":
		return argument{name: word, kind: "key"}
	}
	return argument{name: word, kind: "string"}
}

func repeated(a argument) argument {
	if a.flags |= multiple; a.token != "" {
		a.flags |= multipleToken
	}
	return a
}

// group makes one argument of a sequence.
func group(args []argument) argument {
	if len(args) == 1 {
		return args[0]
	}
	block := argument{name: "arguments", kind: "block", parts: args}
	if len(args) > 0 {
		block.name = args[0].name
	}
	return block
}

// attachTokens joins each keyword to the value that must follow it.
func attachTokens(args []argument) (joined []argument) {
	for _, a := range args {
		if last := len(joined) - 1; last >= 0 && joined[last].kind == "pure-token" && joined[last].flags == 0 && a.token == "" && a.flags&optional == 0 {
			a.token, joined = joined[last].token, joined[:last]
		}
		joined = append(joined, a)
	}
	return joined
}
