package schema_test

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

var samples = []string{
	"plain SCHEMA t TEXT",
	"all ON HASH PREFIX 2 a: b: FILTER @n>1 LANGUAGE german LANGUAGE_FIELD l SCORE 0.5 SCORE_FIELD s PAYLOAD_FIELD p TEMPORARY 60 INDEXALL ENABLE" +
		" NOOFFSETS NOFREQS MAXTEXTFIELDS STOPWORDS 2 der Die SCHEMA t AS u TEXT WEIGHT 2.5 NOSTEM PHONETIC dm:en WITHSUFFIXTRIE INDEXEMPTY SORTABLE UNF" +
		" x TEXT SORTABLE NOINDEX y TEXT g TAG SEPARATOR ; CASESENSITIVE INDEXMISSING SORTABLE n NUMERIC SORTABLE p GEO s GEOSHAPE FLAT r GEOSHAPE",
	"json ON JSON STOPWORDS 0 NOFIELDS NOHL SCHEMA $.a AS a TAG $.v AS v VECTOR FLAT 6 TYPE FLOAT16 DIM 3 DISTANCE_METRIC IP INDEXMISSING" +
		" $.w AS w VECTOR HNSW 8 TYPE INT8 DIM 4 DISTANCE_METRIC COSINE M 8",
	"new SCHEMA v VECTOR HNSW 8 TYPE FLOAT64 DIM 3 DISTANCE_METRIC L2 EPSILON 0.5 f VECTOR FLAT 6 TYPE UINT8 DIM 3 DISTANCE_METRIC IP" +
		" w VECTOR SVS-VAMANA 10 TYPE FLOAT32 DIM 8 DISTANCE_METRIC L2 COMPRESSION LeanVec4x8 SEARCH_WINDOW_SIZE 20",
}

func parse(t testing.TB, line string) *schema.Definition {
	d, err := schema.Parse(bytes.Fields([]byte(line)))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// expectRoundTrips holds a definition to its dump and to its FT.CREATE.
func expectRoundTrips(t *testing.T, d *schema.Definition) {
	decoded, err := schema.Decode(schema.Encode([]*schema.Definition{d}))
	if err != nil || !reflect.DeepEqual(decoded[0], d) {
		t.Fatalf("%+v is decoded as %+v, %v", d, decoded, err)
	}
	var args [][]byte
	for _, word := range d.Commands()[0][1:] {
		args = append(args, []byte(word))
	}
	again, err := schema.Parse(args)
	again.Aliases, again.Synonyms, again.SkipInitialScan = d.Aliases, d.Synonyms, d.SkipInitialScan
	if err != nil || !reflect.DeepEqual(again, d) {
		t.Fatalf("%q is parsed as %+v, %v", args, again, err)
	}
}

func TestRoundTrips(t *testing.T) {
	for _, line := range samples {
		d := parse(t, line)
		expectRoundTrips(t, d)
		d.Aliases, d.Synonyms = []string{"live"}, d.Synonyms.With([]analysis.Membership{{Word: "Cat", Group: "1"}, {Word: "dog", Group: "1"}})
		expectRoundTrips(t, d)
		if got, want := fmt.Sprint(d.Commands()[1:]), fmt.Sprintf("[[FT.ALIASUPDATE live %s] [FT.SYNUPDATE %[1]s 1 cat dog]]", d.Name); got != want {
			t.Errorf("the other commands are %s", got)
		}
	}
}

func TestErrors(t *testing.T) {
	for line, want := range map[string]string{
		"i ON LIST SCHEMA t TEXT":           "SEARCH_ADD_ARGS Invalid rule type: LIST",
		"i PREFIX 9 a SCHEMA t TEXT":        "SEARCH_PARSE_ARGS Bad arguments for PREFIX: Expected an argument, but none provided",
		"i WHAT SCHEMA t TEXT":              "SEARCH_ARG_UNRECOGNIZED Unknown argument `WHAT`",
		"i SCHEMA t TEXT t TAG":             "SEARCH_QUERY_BAD Duplicate field in schema - t",
		"i SCHEMA t TEXT u":                 "SEARCH_PARSE_ARGS Field `u` does not have a type",
		"i SCHEMA t STRING":                 "SEARCH_PARSE_ARGS Invalid field type for field `t`",
		"i SCHEMA t TEXT WEIGHT x":          "SEARCH_PARSE_ARGS Bad arguments for weight: Could not convert argument to expected type",
		"i SCHEMA v VECTOR FLAT 2 DIM 2":    "SEARCH_PARSE_ARGS Missing mandatory parameter: cannot create FLAT index without specifying TYPE argument",
		"i SCHEMA v VECTOR HNSW 2 DIM 0":    "SEARCH_PARSE_ARGS Bad arguments for vector similarity HNSW index `DIM`: Value is outside acceptable bounds",
		"i SCHEMA v VECTOR FLAT 2 M 4 DIM2": "SEARCH_PARSE_ARGS Bad arguments for algorithm FLAT: M",
	} {
		if _, err := schema.Parse(bytes.Fields([]byte(line))); fmt.Sprint(err) != want {
			t.Errorf("%s gives %v", line, err)
		}
	}
}

func TestTheFirstReleaseTookMore(t *testing.T) {
	d, err := schema.ParseReleased(bytes.Fields([]byte("i PREFIX 1 schema SCORE 7 LANGUAGE klingon PREFIX 1 b STOPWORDS 1 x SCHEMA g TAG SORTABLE SEPARATOR ;")))
	if err != nil || strings.Join(d.Prefixes, " ") != "schema b" || d.Fields[0].Separator != ';' {
		t.Errorf("%+v, %v", d, err)
	}
}

// Version 17 has no paths, no INDEXALL and no vectors.
func TestTheOldestDump(t *testing.T) {
	w := rdb.BeginModuleAux(schema.Module, 17, rdb.BeforeKeys).Unsigned(1).Text([]byte("old\x00")).Unsigned(0x53).Unsigned(1)
	w = w.Text([]byte("t\x00")).Unsigned(1).Unsigned(0).Unsigned(1<<64 - 1).Unsigned(0).Double(1)
	w = w.Text([]byte("HASH\x00")).Unsigned(1).Text([]byte{0}).Unsigned(0).Unsigned(0).Unsigned(0).Unsigned(0).Double(1).Unsigned(0)
	decoded, err := schema.Decode(w.Unsigned(0).Unsigned(0).End())
	if err != nil || !reflect.DeepEqual(decoded[0], parse(t, "old SCHEMA t TEXT")) {
		t.Errorf("%+v, %v", decoded, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, line := range samples {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if d, err := schema.Parse(bytes.Fields([]byte(line))); err == nil {
			if _, err := schema.Decode(schema.Encode([]*schema.Definition{d})); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, line := range samples {
		f.Add(schema.Encode([]*schema.Definition{parse(f, line)}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if definitions, err := schema.Decode(data); err == nil {
			for _, d := range definitions {
				d.Commands()
			}
			if _, err := schema.Decode(schema.Encode(definitions)); err != nil {
				t.Fatal(err)
			}
		}
	})
}
