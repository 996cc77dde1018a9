package tablecmd

import (
	"strings"
	"testing"
)

// outline writes a tree with ? for optional, + for repeated, and ++ for repeated with its keyword.
func outline(args []argument, separator string) string {
	var texts []string
	for _, a := range args {
		text := a.name
		switch a.kind {
		case "pure-token":
			text = ""
		case "oneof":
			text = "(" + outline(a.parts, "|") + ")"
		case "block":
			text = "(" + outline(a.parts, " ") + ")"
		}
		text = strings.Trim(a.token+":"+text, ":")
		texts = append(texts, text+strings.Join(bitNames(a.flags, []string{"?", "+", "+"}), ""))
	}
	return strings.Join(texts, separator)
}

func TestParseSyntax(t *testing.T) {
	for syntax, want := range map[string]string{
		"key [key ...] timeout":               "key+ timeout",
		"key field value [field value ...]":   "key (field value)+",
		"[NX | XX] [EX seconds | KEEPTTL]":    "(NX|XX)? (EX:seconds|KEEPTTL)?",
		"[GET pattern [GET pattern ...]]":     "GET:pattern?++",
		"STREAMS key [key ...] id [id ...]":   "STREAMS:key+ id+",
		"[AGGREGATE <SUM | MIN>] [field ...]": "AGGREGATE:(SUM|MIN)? field?+",
		"[LIMIT offset count]":                "(LIMIT:offset count)?",
		"<* | id> [count [WITHVALUES]]":       "(*|id) (count WITHVALUES?)?",
	} {
		if got := outline(parseSyntax(syntax), " "); got != want {
			t.Errorf("%s: got %s, want %s", syntax, got, want)
		}
	}
}

func FuzzParseSyntax(f *testing.F) {
	f.Add("key [A b | <C | D>] [e [e ...]]")
	f.Fuzz(func(_ *testing.T, syntax string) { parseSyntax(syntax[:min(len(syntax), 200)]) })
}
