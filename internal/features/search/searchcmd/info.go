package searchcmd

import (
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/index"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func (h *handlers) infoCommands() []*engine.Command {
	return []*engine.Command{{
		Name: "ft.info", Arity: 2, Flags: reads, Run: h.info, Syntax: "index",
		Summary: "Describes an index, its size and how far it is built.", Complexity: "O(N) for N distinct words",
	}, {
		Name: "ft._list", Arity: 1, Flags: reads, Run: h.list, Categories: "slow",
		Summary: "Returns the names of the indexes.", Complexity: "O(N) for N indexes",
	}}
}

func (h *handlers) list(c *engine.Call) error {
	awaitWrites(c)
	all := h.catalog.All()
	c.Reply.Set(len(all))
	for _, x := range all {
		replyName(c.Reply, x.Name)
	}
	return nil
}

func (h *handlers) info(c *engine.Call) error {
	x, err := h.describe(c)
	if err != nil {
		return err
	}
	d := x.Definition
	stats, err := x.Stats(c)
	if err != nil {
		return err
	}
	w := c.Reply
	e := beginMap(w)
	e.AddText("index_name", d.Name)
	statuses(e.Add("index_options"), d.Options())
	replyDefinition(e.Add("index_definition"), d)
	e.Add("attributes").Array(len(d.Fields))
	for i := range d.Fields {
		replyAttribute(w, &d.Fields[i])
	}
	addSizes(e, &stats)
	e.Add("number_of_uses").Int64(x.Uses.Load())
	e.Add("cleaning").Int(0)
	replyCollection(e.Add("gc_stats"))
	h.replyCursors(e.Add("cursor_stats"), c, x)
	if d.StopWords != analysis.DefaultStopWords {
		e.Add("stopwords_list").Strings(d.StopWords.Words()...)
	}
	e.Add("dialect_stats").Map(4)
	for dialect := 1; dialect <= 4; dialect++ {
		label(w, "dialect_"+strconv.Itoa(dialect)).Flag(x.Dialects.Load()>>dialect&1 != 0)
	}
	failures := describeFailures(e.Add("Index Errors"), stats.Failures, stats.LastFailure)
	failures.AddText("background indexing status", "OK")
	failures.End()
	e.Add("field statistics").Array(len(d.Fields))
	for i, f := range stats.FieldFailures {
		field := beginField(w, &d.Fields[i])
		describeFailures(field.Add("Index Errors"), f.Failures, f.LastFailure).End()
		if d.Fields[i].Type == schema.Vector {
			field.Add("memory").Int(x.Vectors(i).Size())
		}
		field.End()
	}
	e.End()
	return nil
}

func (h *handlers) replyCursors(w *resp.Writer, c *engine.Call, x *index.Index) {
	own, all := h.cursors.Count(x.Name)
	w.Map(4)
	label(w, "global_idle").Int(all)
	label(w, "global_total").Int(all)
	label(w, "index_capacity").Int(c.Settings.SearchIndexCursorLimit)
	label(w, "index_total").Int(own)
}

func replyDefinition(w *resp.Writer, d *schema.Definition) {
	e := beginMap(w)
	e.AddText("key_type", d.KeyType())
	statuses(e.Add("prefixes"), d.Prefixes)
	e.AddText("filter", d.Filter)
	if d.Language != analysis.English {
		e.AddText("default_language", d.Language.String())
	}
	e.AddText("language_field", d.LanguageField)
	if d.Score != 0 {
		e.Add("default_score").Float(d.Score)
	}
	e.AddText("score_field", d.ScoreField)
	e.AddText("payload_field", d.PayloadField)
	e.AddText("indexes_all", strconv.FormatBool(d.IndexAll))
	e.End()
}

func beginField(w *resp.Writer, f *schema.Field) *resp.OpenMap {
	e := beginMap(w)
	replyName(e.Add("identifier"), f.Identifier)
	replyName(e.Add("attribute"), f.Name)
	return e
}

// replyAttribute writes pairs, and then flags: bare in RESP2, and as one more pair in RESP3.
func replyAttribute(w *resp.Writer, f *schema.Field) {
	e := beginField(w, f)
	switch e.AddText("type", f.Type.String()); {
	case f.Type == schema.Text:
		e.Add("WEIGHT").Float(f.Weight)
	case f.Type == schema.Tag && f.Separator == 0:
		e.Add("SEPARATOR").Status("")
	case f.Type == schema.Tag:
		e.AddText("SEPARATOR", string([]byte{f.Separator}))
	case f.Type == schema.GeoShape && f.Flat:
		e.AddText("coord_system", "FLAT")
	case f.Type == schema.GeoShape:
		e.AddText("coord_system", "SPHERICAL")
	case f.Type == schema.Vector:
		addVectorOptions(e, &f.Vector)
	}
	names := [...]string{"CASESENSITIVE", "SORTABLE", "UNF", "NOSTEM", "NOINDEX", "WITHSUFFIXTRIE", "INDEXEMPTY", "INDEXMISSING"}
	var flags []string
	for i, set := range [...]bool{f.CaseSensitive, f.Sortable, f.Unnormalized, f.NoStem, f.NoIndex, f.SuffixTrie, f.IndexEmpty, f.IndexMissing} {
		if set {
			flags = append(flags, names[i])
		}
	}
	if w.RESP3 {
		statuses(e.Add("flags"), flags)
		e.End()
		return
	}
	for _, flag := range flags {
		w.Status(flag)
	}
	e.EndAsArray(len(flags))
}

func addVectorOptions(e *resp.OpenMap, v *schema.VectorOptions) {
	e.AddText("algorithm", v.Algorithm.String())
	e.AddText("data_type", v.Element.String())
	e.Add("dim").Int(v.Dim)
	e.AddText("distance_metric", v.Metric.String())
	switch v.Algorithm {
	case schema.HNSW:
		e.Add("M").Int(v.M)
		e.Add("ef_construction").Int(v.EFConstruction)
	case schema.Vamana:
		e.Add("graph_max_degree").Int(v.M)
		e.Add("construction_window_size").Int(v.EFConstruction)
		if v.Compression == "" {
			e.AddText("compression", "NO_COMPRESSION")
			return
		}
		e.AddText("compression", v.Compression)
		if e.Add("training_threshold").Int(v.TrainingThreshold); v.ReducedDim > 0 {
			e.Add("reduced_dim").Int(v.ReducedDim)
		}
	}
}

// addSizes has Redis's names. Positions lie within the words' lists here, and segments stand for its blocks.
func addSizes(e *resp.OpenMap, s *index.Stats) {
	megabytes := func(name string, bytes int) { e.Add(name).Float(float64(bytes) / (1 << 20)) }
	ratio := func(name string, a, b int) { e.Add(name).Float(float64(a) / float64(b)) }
	e.Add("num_docs").Int(s.Docs)
	e.Add("max_doc_id").Int(s.MaxDocID)
	e.Add("num_terms").Int(s.Terms)
	e.Add("num_records").Int(s.Records)
	megabytes("inverted_sz_mb", s.TextBytes+s.TagBytes)
	megabytes("vector_index_sz_mb", s.VectorBytes)
	e.Add("total_inverted_index_blocks").Int(s.Segments)
	megabytes("offset_vectors_sz_mb", 0)
	megabytes("doc_table_size_mb", max(s.Bytes-s.TextBytes-s.TagBytes-s.VectorBytes-s.SortableBytes-s.KeyBytes-s.ShapeBytes, 0))
	megabytes("sortable_values_size_mb", s.SortableBytes)
	megabytes("key_table_size_mb", s.KeyBytes)
	megabytes("tag_overhead_sz_mb", 0)
	megabytes("text_overhead_sz_mb", 0)
	megabytes("total_index_memory_sz_mb", s.Bytes)
	megabytes("geoshapes_sz_mb", s.ShapeBytes)
	ratio("records_per_doc_avg", s.Records, s.Docs)
	ratio("bytes_per_record_avg", s.TextBytes+s.TagBytes, s.Records)
	ratio("offsets_per_term_avg", s.Positions, s.Records)
	ratio("offset_bits_per_record_avg", 0, s.Positions)
	e.Add("hash_indexing_failures").Int64(s.Failures)
	e.Add("total_indexing_time").Float(s.IndexingTime.Seconds() * 1000)
	e.Add("indexing").Flag(s.Built < 1)
	e.Add("percent_indexed").Float(s.Built)
}

// replyCollection describes a collector that has never run, as there is none: merges leave deleted documents out.
func replyCollection(w *resp.Writer) {
	e := beginMap(w)
	e.Add("bytes_collected").Float(0)
	e.Add("total_ms_run").Float(0)
	e.Add("total_cycles").Float(0)
	e.Add("average_cycle_time_ms").Float(math.NaN())
	e.Add("last_run_time_ms").Float(0)
	e.Add("gc_numeric_trees_missed").Float(0)
	e.Add("gc_blocks_denied").Float(0)
	e.End()
}

func describeFailures(w *resp.Writer, count int64, last *index.Failure) *resp.OpenMap {
	reason, key := "N/A", "N/A"
	if last != nil {
		reason, key = last.Reason, last.Key
	}
	e := beginMap(w)
	e.Add("indexing failures").Int64(count)
	e.AddText("last indexing error", reason)
	e.Add("last indexing error key").String(key)
	return e
}
