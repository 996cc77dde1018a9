package manual

import (
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/redstarttest"
)

// A query in a table is in code, and has a mark if dialect 1 lacks it.
var markedQuery = regexp.MustCompile("`([^`]+)`( ²)?")

// tableRows returns the cells of the tables that have some header.
func tableRows(page, header string) (rows [][]string) {
	for _, table := range strings.Split(page, header+"\n")[1:] {
		table, _, _ = strings.Cut(table, "\n\n")
		for _, row := range strings.Split(table, "\n")[1:] {
			cells := strings.Split(strings.Trim(row, "| "), " | ")
			for i := range cells {
				cells[i] = strings.ReplaceAll(cells[i], `\|`, "|")
			}
			rows = append(rows, cells)
		}
	}
	return rows
}

func TestQueriesInTables(t *testing.T) {
	const vector = "\x00\x00\x80\x3f"
	db := redis.NewClient(&redis.Options{Addr: redstarttest.Run(t).Addr(), Protocol: 2})
	defer func() { check(t, db.Close()) }()
	do := func(words string, more ...any) *redis.Cmd {
		var args []any
		for word := range strings.FieldsSeq(words) {
			args = append(args, word)
		}
		return db.Do(t.Context(), append(args, more...)...)
	}
	check(t, do(`FT.CREATE all SCHEMA title TEXT INDEXEMPTY body TEXT PHONETIC dm:en city TAG INDEXMISSING mail TAG age NUMERIC
		place GEO area GEOSHAPE FLAT v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2 a TAG n NUMERIC`).Err())
	check(t, do("HSET full title ferry city Jakarta mail ann@example.com age 25 place 106.8,-6.2",
		"body", "ferry port on a slow river", "area", "POINT(1 1)", "v", vector).Err())
	check(t, do("HSET bare title", "").Err())
	page := read(t, "docs/queries.md")

	rows := tableRows(page, "| Query | Matches |")
	for _, row := range rows {
		queries, _, _ := strings.Cut(row[0], ", and ") // Other operators follow, without operands.
		for _, query := range markedQuery.FindAllStringSubmatch(queries, -1) {
			searches := [][]any{{query[1], "DIALECT", 2, "PARAMS", 4, "q", vector, "shape", "POLYGON((0 0, 0 2, 2 2, 2 0, 0 0))"}}
			if query[2] == "" {
				searches = append(searches, []any{query[1], "DIALECT", 1})
			}
			for _, search := range searches {
				if reply, err := do("FT.SEARCH all", search...).Slice(); len(reply) < 2 {
					t.Errorf("%s finds nothing in dialect %d: %v", query[1], search[2], err)
				}
			}
		}
	}

	groupings := tableRows(page, "| Query | Dialect 1 | Dialects 2 to 4 |")
	for _, row := range groupings {
		for dialect := 1; dialect <= 2; dialect++ {
			explain := func(cell string) string {
				plan, err := do("FT.EXPLAIN all", strings.Trim(cell, "`"), "DIALECT", dialect).Text()
				check(t, err)
				return plan
			}
			if got, want := explain(row[0]), explain(row[dialect]); got != want {
				t.Errorf("in dialect %d, %s is\n%s\nbut %s is\n%s", dialect, row[0], got, row[dialect], want)
			}
		}
	}
	if len(rows) == 0 || len(groupings) == 0 {
		t.Fatal("the tables have other headers")
	}
}
