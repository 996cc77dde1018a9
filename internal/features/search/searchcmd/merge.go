package searchcmd

import (
	"bufio"
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/pipeline"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// mergeReplies spreads a command whose reply can be made of those that the groups would give alone.
func (h *handlers) mergeReplies(local engine.Handler, merge func([]client.Value) client.Value) spreader {
	return spreader{
		part: func(c *engine.Call, _ []byte) ([]byte, error) {
			err := local(c)
			return c.Reply.Buf, err
		},
		begin: func(c *engine.Call) (round, error) {
			_, err := h.open(c, acl.ReadAccess)
			budget := c.Engine.Memory
			return round{merge: func(parts [][]byte, w *resp.Writer) error {
				memory, replies := sysmem.Allowance{Budget: budget}, make([]client.Value, len(parts))
				defer memory.End()
				for i, part := range parts {
					if !memory.Take(len(part) + 2*bytes.Count(part, []byte("\n"))*mem.SizeOf[client.Value]()) {
						return engine.ErrOutOfMemory
					}
					var err error
					if replies[i], err = client.ReadValue(bufio.NewReader(bytes.NewReader(part))); err != nil {
						return pipeline.ErrBadPart
					}
				}
				writeReply(w, merge(replies))
				return nil
			}}, err
		},
	}
}

func writeReply(w *resp.Writer, v client.Value) {
	switch v.Kind {
	case client.Map:
		w.Map(len(v.Elems) / 2)
	case client.Set:
		w.Set(len(v.Elems))
	case client.Array:
		w.Array(len(v.Elems))
	case client.Status:
		w.Status(v.Text)
	case client.Integer:
		w.Int64(v.Int)
	case client.Double:
		f, _ := strconv.ParseFloat(v.Text, 64)
		w.FloatText(f, []byte(v.Text))
	case client.Null:
		w.Null()
	default:
		w.String(v.Text)
	}
	for _, e := range v.Elems {
		writeReply(w, e)
	}
}

func mergeSets(replies []client.Value) client.Value {
	all := replies[0]
	for _, reply := range replies[1:] {
		all.Elems = append(all.Elems, reply.Elems...)
	}
	slices.SortFunc(all.Elems, func(a, b client.Value) int { return strings.Compare(a.Text, b.Text) })
	all.Elems = slices.CompactFunc(all.Elems, func(a, b client.Value) bool { return a.Text == b.Text })
	return all
}

// mergeDocuments takes each document from the group that has it.
func mergeDocuments(replies []client.Value) client.Value {
	all := replies[0]
	for _, reply := range replies[1:] {
		if all.Kind == client.Null {
			all = reply
		}
		for i := range all.Elems {
			if all.Elems[i].Kind == client.Null {
				all.Elems[i] = reply.At(i)
			}
		}
	}
	return all
}

func mergeInfo(replies []client.Value) client.Value { return mergeEntry("", replies) }

// The entries of FT.INFO that are added up, besides sizes, and those of which the greatest counts.
var (
	summedEntries = []string{
		"num_docs", "max_doc_id", "num_terms", "num_records", "total_inverted_index_blocks", "hash_indexing_failures", "total_indexing_time",
		"indexing failures", "memory", "global_idle", "global_total", "index_total",
	}
	greatestEntries = []string{"indexing", "number_of_uses", "dialect_1", "dialect_2", "dialect_3", "dialect_4"}
	nestedEntries   = []string{"", "Index Errors", "field statistics", "dialect_stats", "cursor_stats"}
)

// mergeEntry merges the values that the groups have under a name in FT.INFO.
func mergeEntry(name string, values []client.Value) client.Value {
	merged := values[0]
	if merged.IsAggregate() && slices.Contains(nestedEntries, name) {
		for i := range merged.Elems {
			inner := make([]client.Value, len(values))
			for group := range values {
				inner[group] = values[group].At(i)
			}
			merged.Elems[i] = mergeEntry(merged.At(i-i%2).Text, inner)
		}
		return merged
	}
	sum, least, greatest := 0.0, math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if f, err := strconv.ParseFloat(v.Text, 64); err == nil && !math.IsNaN(f) {
			sum, least, greatest = sum+f, min(least, f), max(greatest, f)
		}
		if merged.Text == "N/A" {
			merged = v
		}
	}
	switch {
	case least > greatest: // They are no numbers.
		return merged
	case strings.HasSuffix(name, "_avg"):
		sum /= float64(len(values))
	case name == "percent_indexed":
		sum = least
	case slices.Contains(greatestEntries, name):
		sum = greatest
	case !slices.Contains(summedEntries, name) && !strings.HasSuffix(name, "_mb"):
		return merged
	}
	merged.Int, merged.Text = int64(sum), strconv.FormatFloat(sum, 'f', -1, 64)
	return merged
}
