package config

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
)

// Reference returns the tables of docs/configuration.md.
func Reference() string {
	var b strings.Builder
	var previous setting
	for _, def := range table().all {
		switch {
		case !def.inert():
			if def.section != previous.section {
				fmt.Fprintf(&b, "\n## %s\n\n| Setting | Default | Values | Meaning |\n|---|---|---|---|\n", def.section)
			}
			fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", code(def.names...), code(def.initial), def.describeValues(), def.describe())
		case def.doc == previous.doc:
			b.WriteString(", " + code(def.names...))
		default:
			if !previous.inert() {
				b.WriteString("\n## Settings with no meaning here\n\nThese are checked and shown by CONFIG GET, so that existing files and tools work. They change nothing.\n")
			} else if def.refused && !previous.refused {
				b.WriteString("\n\n## Settings that are refused\n\nOnly the default is accepted, as it would not be safe to ignore another value.\n")
			}
			fmt.Fprintf(&b, "\n- %s\n  %s", def.doc, code(def.names...))
		}
		previous = *def
	}
	return b.String() + "\n"
}

func code(words ...string) string {
	if words[0] == "" {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func (d *setting) describe() string {
	text := strings.ReplaceAll(d.doc, "*", `\*`)
	switch {
	case d.fixed:
		text += " *Fixed.*"
	case d.protected:
		text += " *Protected.*"
	}
	return text
}

var unitNames = map[time.Duration]string{time.Second: "seconds", time.Millisecond: "milliseconds", time.Microsecond: "microseconds"}

func (d *setting) describeValues() string {
	kind := "number"
	switch {
	case d.choices != nil:
		return strings.Join(d.choices, ", ")
	case d.typ.Kind() == reflect.Bool:
		return "yes, no"
	case d.takesWords():
		return "words"
	case d.typ.Kind() != reflect.Int && d.typ.Kind() != reflect.Int64:
		return "text"
	case d.bytes:
		kind = "size"
	case d.unit != 0:
		kind = unitNames[d.unit]
	}
	switch {
	case d.max < math.MaxInt32:
		return fmt.Sprintf("%s, %d to %d", kind, d.min, d.max)
	case d.min != 0:
		return fmt.Sprintf("%s, from %d", kind, d.min)
	}
	return kind
}
