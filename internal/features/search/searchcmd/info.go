package searchcmd

import (
	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func (h *handlers) info(c *engine.Call) error {
	const megabyte = 1 << 20
	x, err := h.open(c, acl.ReadAccess)
	if err != nil {
		return err
	}
	w, stats := c.Reply, x.Stats(c.Now)
	w.Map(14)
	w.Field("index_name").String(x.Name)
	w.Field("index_options").Array(0)
	w.Field("index_definition").Map(3)
	w.Field("key_type").String("HASH")
	w.Field("prefixes").Strings(x.Prefixes...)
	w.Field("default_score").Float(1)
	w.Field("attributes").Array(len(x.Fields))
	for i := range x.Fields {
		replyAttribute(w, &x.Fields[i])
	}
	w.Field("num_docs").Int(stats.Docs)
	w.Field("max_doc_id").Int(stats.MaxDocs)
	w.Field("inverted_sz_mb").Float(float64(stats.Bytes-stats.KeyBytes) / megabyte)
	w.Field("key_table_size_mb").Float(float64(stats.KeyBytes) / megabyte)
	w.Field("total_index_memory_sz_mb").Float(float64(stats.Bytes) / megabyte)
	w.Field("hash_indexing_failures").Int64(stats.Failures)
	w.Field("indexing").Flag(stats.Built < 1)
	w.Field("percent_indexed").Float(stats.Built)
	w.Field("number_of_uses").Int(x.Uses)
	reason, key := "N/A", "N/A"
	if f := stats.LastFailure; f != nil {
		reason, key = "Invalid numeric value in field "+f.Field, f.Key
	}
	w.Field("Index Errors").Map(3)
	w.Field("indexing failures").Int64(stats.Failures)
	w.Field("last indexing error").String(reason)
	w.Field("last indexing error key").String(key)
	return nil
}

// replyAttribute writes pairs, and then flags: bare in RESP2, and as one more pair in RESP3.
func replyAttribute(w *resp.Writer, f *search.Field) {
	words := []string{"identifier", f.Identifier, "attribute", f.Name, "type", "NUMERIC"}
	if !f.Numeric {
		words = append(words[:5], "TAG", "SEPARATOR", string([]byte{f.Separator}))
	}
	var flags []string
	if f.CaseSensitive {
		flags = append(flags, "CASESENSITIVE")
	}
	if f.Sortable {
		flags = append(flags, "SORTABLE", "UNF")
	}
	if !w.RESP3 {
		w.Strings(append(words, flags...)...)
		return
	}
	w.Map(len(words)/2 + 1)
	for _, word := range words {
		w.String(word)
	}
	w.Field("flags").Strings(flags...)
}
