package tablecmd_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/engine"
)

// reference returns the tables of docs/commands.md.
func reference(table *engine.Table) string {
	commands := slices.SortedFunc(slices.Values(table.All()), func(a, b *engine.Command) int {
		return cmp.Or(cmp.Compare(heading(a.Group), heading(b.Group)), cmp.Compare(title(a), title(b)))
	})
	var b strings.Builder
	group, cell := "", strings.NewReplacer("|", `\|`).Replace
	for _, cmd := range commands {
		// A container that only holds others has no line, unless they have nothing to add to it.
		if cmd.Parent != nil && cmd.Summary == cmd.Parent.Summary || cmd.Run == nil && cmd.Summary != cmd.Subcommands[0].Summary {
			continue
		}
		if cmd.Group != group {
			group = cmd.Group
			fmt.Fprintf(&b, "\n## %s\n\n| Command | What it does | Time | ACL |\n|---|---|---|---|\n", heading(group))
		}
		fmt.Fprintf(&b, "| `%s` | %s | %s | %s |\n", cell(strings.TrimSpace(title(cmd)+" "+cmd.Syntax)),
			cell(cmd.Summary), cell(cmd.Complexity), strings.Join(cmd.ACLCategories().Names(), " "))
	}
	return b.String()
}

// headings has the groups whose names, which clients know, would tell a reader little.
var headings = map[string]string{
	"bf": "Bloom filter", "cf": "Cuckoo filter", "cms": "Count-min sketch", "generic": "Keys", "hyperloglog": "HyperLogLog",
	"json": "JSON", "pubsub": "Messages", "sorted-set": "Sorted set", "tdigest": "T-digest", "timeseries": "Time series",
	"topk": "Top-K", "vectorset": "Vector set",
}

func heading(group string) string {
	return cmp.Or(headings[group], strings.ToUpper(group[:1])+group[1:])
}

func title(cmd *engine.Command) string {
	return strings.ToUpper(strings.ReplaceAll(cmd.FullName, "|", " "))
}
