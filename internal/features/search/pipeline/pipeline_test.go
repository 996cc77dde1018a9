package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/features/search/expression"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/words"
)

var definition = &schema.Definition{Fields: []schema.Field{
	{Name: "id", Type: schema.Numeric, Sortable: true}, {Name: "n", Type: schema.Numeric, Sortable: true},
	{Name: "tag", Type: schema.Tag, Sortable: true}, {Name: "list", Type: schema.Text},
}}

var tags = []string{"", "ash", "beech", "cedar", "elm"}

// A record lacks n if that is NaN, and tag if that is 0.
type record struct {
	id, n float64
	tag   uint32
	list  string
}

func (r record) field(number int) Value {
	switch {
	case number == 0:
		return expression.NumberValue(r.id)
	case number == 1 && !math.IsNaN(r.n):
		return expression.NumberValue(r.n)
	case number == 2:
		return tagValue(r.tag)
	case number == 3:
		return expression.TextValue(r.list)
	}
	return Value{}
}

func tagValue(code uint32) Value {
	if code == 0 {
		return Value{}
	}
	return expression.TextValue(tags[code])
}

func randomRecords(r *rand.Rand, count int) (records []record) {
	for id := range count {
		one := record{float64(id), float64(r.IntN(40)) / 2, r.Uint32N(uint32(len(tags))), []string{"", "a", "a,b", "b, c,d"}[r.IntN(4)]}
		if r.IntN(8) == 0 {
			one.n = math.NaN()
		}
		records = append(records, one)
	}
	return records
}

// A table is a Source, and its one Chunk at a time.
type table struct {
	records, chunk []record
	chunkSize      int
	room, loads    int
}

var errNoRoom = errors.New("no room")

func newTable(records []record, chunkSize int) *table {
	return &table{records: records, chunkSize: chunkSize, room: 1 << 27}
}

func (t *table) Reserve(bytes int) error {
	if t.room -= bytes; t.room < 0 {
		return errNoRoom
	}
	return nil
}

func (t *table) Check() error { return nil }

func (t *table) Prefetch([]Doc, []Input) {}

func (t *table) Count() int { return len(t.records) }

func (t *table) Len() int { return len(t.chunk) }

func (t *table) Doc(i int) Doc { return Doc(t.chunk[i].id - t.records[0].id) }

func (t *table) Chunks(yield func(Chunk) bool) {
	for t.chunk = range slices.Chunk(t.records, t.chunkSize) {
		if !yield(t) {
			return
		}
	}
}

func (t *table) Column(in Input) (c Column, ok bool) {
	if in.Kind != SortValue {
		return c, false
	}
	for _, r := range t.chunk {
		if in.Number == 2 {
			c.Codes = append(c.Codes, r.tag)
		} else {
			c.Numbers = append(c.Numbers, []float64{r.id, r.n}[in.Number])
		}
	}
	c.Dictionary = NewDictionary(len(t.chunk), len(tags), tagValue)
	return c, true
}

func (t *table) Load(doc Doc, inputs []Input, values []Value, texts *Texts) {
	t.loads++
	for i, in := range inputs {
		if values[i] = t.records[doc].field(in.Number); values[i].Kind == expression.Text {
			values[i] = texts.Keep([]byte(values[i].Text))
		}
	}
}

func compile(steps string) (*Program, error) {
	plan, r := Plan{MaxLimit: math.MaxInt, MaxOffset: math.MaxInt, CountAll: true}, words.Reader{Rest: bytes.Fields([]byte(steps))}
	for plan.ReadStep(&r) {
	}
	if r.FailUnknown("<main>"); r.Err != nil {
		return nil, r.Err
	}
	return plan.Compile(definition)
}

func show(v Value) string {
	switch v.Kind {
	case expression.Number:
		return fmt.Sprintf("%.8g", v.Number)
	case expression.List:
		return "[" + showRow(v.Items()) + "]"
	case expression.Text:
		return v.Text
	}
	return "-"
}

func showRow(row []Value) string {
	var shown []string
	for _, v := range row {
		shown = append(shown, show(v))
	}
	return strings.Join(shown, " ")
}

// outcome runs steps over the records, in parts unless there is only one.
func outcome(steps string, sources ...*table) (rows []string, total int, err error) {
	p, err := compile(steps)
	if err != nil {
		return nil, 0, err
	}
	sink := func(row []Value, _ Doc) error {
		rows = append(rows, showRow(row))
		return nil
	}
	if len(sources) == 1 {
		total, err = p.Run(sources[0], sink, nil)
		return rows, total, err
	}
	parts := make([]Part, len(sources))
	for i, source := range sources {
		if parts[i], err = p.RunPart(source); err != nil {
			return nil, 0, err
		}
	}
	total, err = p.Merge(parts, sources[0], sink)
	return rows, total, err
}

// A model is rows in the plainest form, to which each step is done as it is drawn.
type model struct {
	*rand.Rand
	steps string
	names []string
	rows  [][]Value
	total int
}

func (m *model) column() (place int, name string) {
	place = m.IntN(len(m.names))
	return place, m.names[place]
}

func (m *model) filter() {
	place, name := m.column()
	m.steps += fmt.Sprintf(" FILTER exists(@%s)&&to_str(@%[1]s)<'c'", name)
	before := len(m.rows)
	m.rows = slices.DeleteFunc(m.rows, func(row []Value) bool {
		return row[place].Kind == expression.Missing || row[place].Kind == expression.Text && row[place].Text >= "c" || show(row[place]) == "NaN"
	})
	m.total -= before - len(m.rows)
}

// arrange sorts by all columns, so that the order is the same in parts.
func (m *model) arrange() {
	order, descending, offset, count := m.Perm(len(m.names)), m.IntN(2) == 0, m.IntN(3), 1+m.IntN(1500)>>m.IntN(10)
	m.steps += fmt.Sprintf(" LIMIT %d %d SORTBY %d", offset, count, 2*len(order))
	for _, place := range order {
		m.steps += " @" + m.names[place] + map[bool]string{true: " DESC", false: " ASC"}[descending]
	}
	slices.SortStableFunc(m.rows, func(a, b []Value) int {
		for _, place := range order {
			if c := CompareKeys(&a[place], &b[place], descending); c != 0 {
				return c
			}
		}
		return 0
	})
	m.rows = m.rows[min(offset, len(m.rows)):min(offset+count, len(m.rows))]
}

var modelReducers = map[string]func(sorted []float64, sum float64) float64{
	"COUNT_DISTINCT 1 @%s": func(x []float64, _ float64) float64 { return float64(len(slices.Compact(x))) },
	"SUM 1 @%s":            func(_ []float64, sum float64) float64 { return sum },
	"MIN 1 @%s":            func(x []float64, _ float64) float64 { return x[0] },
	"MAX 1 @%s":            func(x []float64, _ float64) float64 { return x[len(x)-1] },
	"QUANTILE 2 @%s 0.75":  func(x []float64, _ float64) float64 { return x[(3*len(x)+3)/4-1] },

	"FIRST_VALUE 4 @%s BY @%[1]s DESC": func(x []float64, _ float64) float64 { return x[len(x)-1] },
}

// group reduces the first column, which always has numbers.
func (m *model) group() {
	by := m.Perm(len(m.names) - 1)[:m.IntN(min(3, len(m.names)))]
	names := []string{fmt.Sprint("r", len(m.steps))}
	m.steps += fmt.Sprint(" GROUPBY ", len(by))
	for _, place := range by {
		m.steps, names = m.steps+" @"+m.names[place+1], append(names, m.names[place+1])
	}
	forms := slices.Sorted(func(yield func(string) bool) {
		for form := range modelReducers {
			yield(form)
		}
	})
	form := forms[m.IntN(len(forms))]
	m.steps += " REDUCE " + fmt.Sprintf(form, m.names[0]) + " AS " + names[0]
	var rows [][]Value
	numbers := map[string][]float64{}
	for _, row := range m.rows {
		key := []Value{{}}
		for _, place := range by {
			if key = append(key, row[place+1]); row[place+1].Kind == expression.Missing {
				key[len(key)-1] = expression.NullValue
			}
		}
		if numbers[showRow(key)] == nil {
			rows = append(rows, key)
		}
		numbers[showRow(key)] = append(numbers[showRow(key)], row[0].Number)
	}
	for _, row := range rows {
		sorted, sum := slices.Sorted(slices.Values(numbers[showRow(row)])), 0.0
		for _, x := range sorted {
			sum += x
		}
		row[0] = expression.NumberValue(modelReducers[form](sorted, sum))
	}
	m.names, m.rows, m.total = names, rows, len(rows)
}

func TestRandomStepsAgreeWithAModelWholeAndInParts(t *testing.T) {
	for seed := range uint64(300) {
		m := model{Rand: rand.New(rand.NewPCG(seed, 0)), steps: "APPLY @id AS id FILTER exists(@n)||exists(@tag)||1 LOAD 1 list", names: []string{"id", "n", "tag", "list"}}
		records := randomRecords(m.Rand, m.IntN(3000)>>m.IntN(8))
		for _, r := range records {
			m.rows = append(m.rows, []Value{r.field(0), r.field(1), r.field(2), r.field(3)})
		}
		m.total = len(records)
		grouped := false
		for level := m.IntN(3); ; level-- {
			for _, step := range m.Perm(3) {
				[]func(){m.filter, m.arrange, func() {}}[max(step, 2*m.IntN(2))]()
			}
			if level == 0 {
				break
			}
			m.group()
			grouped = true
		}
		var want []string
		for _, row := range m.rows {
			if grouped {
				row = append(row[1:], row[0])
			}
			want = append(want, showRow(row))
		}
		cut, chunkSize := m.IntN(len(records)+1), 1+m.IntN(2500)>>m.IntN(10)
		for _, sources := range [][]*table{{newTable(records, chunkSize)}, {newTable(records[:cut], chunkSize), newTable(records[cut:], chunkSize)}} {
			rows, total, err := outcome(m.steps, sources...)
			if err != nil || total != m.total || !slices.Equal(rows, want) {
				t.Fatalf("seed %d, %d parts: %s\ngives %d %.200q, %v\nwant  %d %.200q", seed, len(sources), m.steps, total, rows, err, m.total, want)
			}
		}
	}
}

var examples = map[string]string{
	"GROUPBY 0 REDUCE STDDEV 1 @n REDUCE AVG 1 n REDUCE COUNT 0 REDUCE COUNT_DISTINCTISH 1 @tag":  "1: 3 5 4 2",
	"GROUPBY 1 @tag REDUCE TOLIST 1 @n REDUCE RANDOM_SAMPLE 2 @id 5 REDUCE FIRST_VALUE 1 @n":      "3: ash [2 8] [0 2] 2|beech [5] [1] 5|- [] [3] -",
	"FILTER @id==3 GROUPBY 0 REDUCE SUM 1 @n REDUCE MIN 1 @n REDUCE QUANTILE 2 @n 0":              "1: NaN +Inf NaN",
	"LOAD 1 @list APPLY split(@list) AS l GROUPBY 1 @l REDUCE COUNT 0":                            "3: a 2|b 2|- 1",
	"LOAD 1 @list APPLY split(@list) AS l APPLY @l AS m GROUPBY 2 @l @m GROUPBY 0 REDUCE COUNT 0": "1: 5",
	"LIMIT 1 2 SORTBY 2 @n DESC":                                 "4: 5|2",
	"SORTBY 1 @n MAX 1 LIMIT 0 4":                                "4: 2|5|8|-",
	"SORTBY 2 @n DESC FILTER @id>0 LIMIT 0 3":                    "3: 8 2|5 1",
	"SORTBY 1 @id MAX 2 LOAD 1 @list APPLY upper(@list) AS list": "4: 0 A,B|1 A",
	"GROUPBY 1 @tag LIMIT 0 0":                                   "3: ",
	"APPLY @n*2 AS n LIMIT 0 3":                                  "4: 4|10|16",
	"APPLY @list AS l":                                           "SEARCH_PROP_NOT_FOUND Property not loaded nor in pipeline: `list`",
	"GROUPBY 1 @n LOAD 1 @n":                                     "SEARCH_QUERY_BAD LOAD cannot be applied after projectors or reducers",
	"GROUPBY 1 @n REDUCE COUNT 0 AS n":                           "SEARCH_FIELD_DUP Property `n` specified more than once",
	"GROUPBY 0 REDUCE QUANTILE 2 @n 2":                           "SEARCH_PARSE_ARGS Percentage must be between 0.0 and 1.0",
	"SORTBY 1 @n SORTBY 1 @id":                                   "SEARCH_PARSE_ARGS Multiple SORTBY steps are not allowed. Sort multiple fields in a single step",
	strings.Repeat("FILTER 1 ", MaxSteps+1):                      "SEARCH_LIMIT_OVER An aggregation may have 1024 steps",
	"APPLY 'abcdefgh' AS a" + strings.Repeat(" APPLY format('%s%s%s%s',@a,@a,@a,@a) AS a", 12): "SEARCH_LIMIT_OVER An expression makes more than 67108864 bytes for one row",
}

var fewRecords = []record{{0, 2, 1, "a,b"}, {1, 5, 2, "a"}, {2, 8, 1, "b"}, {3, math.NaN(), 0, ""}}

func TestExamplesWholeAndInParts(t *testing.T) {
	for steps, want := range examples {
		for _, sources := range [][]*table{{newTable(fewRecords, 9)}, {newTable(fewRecords[:1], 9), newTable(fewRecords[1:], 9)}} {
			if len(sources) > 1 && strings.Contains(steps, "@n*2") {
				continue // Each part makes as many rows as LIMIT could need.
			}
			rows, total, err := outcome(steps, sources...)
			got := fmt.Sprint(total, ": ", strings.Join(rows, "|"))
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("%.100s in %d parts gives %s, want %s", steps, len(sources), got, want)
			}
		}
	}
}

func TestOnlyRowsThatComeOutAreLoaded(t *testing.T) {
	source := newTable(randomRecords(rand.New(rand.NewPCG(1, 1)), 5000), 2000)
	if _, _, err := outcome("LOAD 1 @list FILTER @id>9 SORTBY 1 @n", source); err != nil || source.loads != defaultSortLimit {
		t.Errorf("%d documents were loaded: %v", source.loads, err)
	}
}

func TestWhatGrowsWithTheRowsAsksForMemory(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(1, 1)), 100_000)
	for _, steps := range []string{"GROUPBY 1 @id", "SORTBY 1 @id MAX 100000", "GROUPBY 0 REDUCE TOLIST 1 @id", "GROUPBY 0 REDUCE QUANTILE 2 @id 1"} {
		source := newTable(records, 5000)
		source.room = 800_000
		if _, _, err := outcome(steps, source); err != errNoRoom {
			t.Errorf("%s gives %v", steps, err)
		}
	}
}

// Garbage counts too, as the collector may come too late for it.
func TestStepsAskForAllThatTheyAllocate(t *testing.T) {
	records := randomRecords(rand.New(rand.NewPCG(1, 1)), 100_000)
	unasked := func(steps string, rows int) int {
		program, err := compile(steps + " LIMIT 0 1")
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		source := newTable(records[:rows], 5000)
		room := source.room
		runtime.ReadMemStats(&before)
		if _, err := program.Run(source, func([]Value, Doc) error { return nil }, nil); err != nil {
			t.Fatal(steps, err)
		}
		runtime.ReadMemStats(&after)
		return int(after.TotalAlloc-before.TotalAlloc) - (room - source.room)
	}
	const lists = " AS a APPLY @a AS b APPLY @a AS c APPLY @a AS d APPLY @a AS e GROUPBY 6 @id @a @b @c @d @e"
	for steps, rows := range map[string]int{
		"APPLY split('a,b,c,d,e,f,g,h')" + lists:                 15,
		"APPLY split('a,a,a,a,a,a,a,a,a,a,a,a,a,a,a,a')" + lists: 1,
		"GROUPBY 2 @id @n":                                         len(records),
		"GROUPBY 1 @n REDUCE COUNT_DISTINCT 1 @id":                 len(records),
		"GROUPBY 1 @n REDUCE QUANTILE 2 @id 1 REDUCE TOLIST 1 @id": len(records),
		"SORTBY 2 @id @n MAX 100000 FILTER @id>0":                  len(records),
	} {
		const slackBytes = 1 << 20
		ofSource := unasked("GROUPBY 0 REDUCE SUM 1 @id REDUCE SUM 1 @n", rows)
		if bytes := unasked(steps, rows) - ofSource; bytes > slackBytes {
			t.Errorf("%s did not ask for %d bytes", steps, bytes)
		}
	}
}

func FuzzSteps(f *testing.F) {
	for steps := range examples {
		f.Add(steps[:min(len(steps), 150)])
	}
	f.Fuzz(func(t *testing.T, steps string) {
		whole, _, err := outcome(steps, newTable(fewRecords, 3))
		if parts, _, partsErr := outcome(steps, newTable(fewRecords, 3), newTable(nil, 1)); err == nil && partsErr == nil && len(parts) != len(whole) {
			t.Errorf("%q whole, and %q in parts", whole, parts)
		}
	})
}

func FuzzRows(f *testing.F) {
	var rows Rows
	_ = rows.Append([]Value{expression.ListValue([]Value{expression.NumberValue(1).ShownAs("[1]"), expression.NullValue})}, newTable(nil, 1).Reserve)
	f.Add(rows.Bytes)
	f.Fuzz(func(t *testing.T, encoded []byte) {
		first, second := make([]Value, 1), make([]Value, 1)
		if rows := (Rows{1, encoded}); rows.Take(first) {
			if rows = (Rows{1, first[0].AppendEncoded(nil)}); !rows.Take(second) || showRow(first) != showRow(second) {
				t.Errorf("%s comes back as %s", showRow(first), showRow(second))
			}
		}
	})
}
