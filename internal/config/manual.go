package config

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Usage lists the settings that have an effect, as flags with their defaults.
func Usage() string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	section := ""
	for _, def := range table().all {
		if def.inert() || def.hidden {
			continue
		}
		if def.section != section {
			section = def.section
			_, _ = fmt.Fprintf(w, "\n%s\n", section)
		}
		summary, _, _ := strings.Cut(strings.TrimSuffix(def.doc, "."), ". ")
		if def.initial != "" {
			summary += " (" + def.initial + ")"
		}
		_, _ = fmt.Fprintf(w, "  --%s\t%s\n", def.names[0], summary)
	}
	_ = w.Flush() // A strings.Builder cannot fail.
	return b.String()
}
