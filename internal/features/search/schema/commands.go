package schema

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/redstartdb/redstart/internal/features/search/analysis"
	"github.com/redstartdb/redstart/internal/features/search/words"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/suggest"
)

// KeyType is HASH or JSON.
func (d *Definition) KeyType() string {
	if d.JSON {
		return "JSON"
	}
	return "HASH"
}

type command []string

func (c *command) add(words ...string) { *c = append(*c, words...) }

func (c *command) addIf(wanted bool, words ...string) {
	if wanted {
		c.add(words...)
	}
}

func (c *command) addList(keyword string, list []string) {
	c.add(keyword, strconv.Itoa(len(list)))
	c.add(list...)
}

func floatText(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }

// CreateCommand is the first of a definition's Commands.
const CreateCommand = "FT._CREATEIFNX"

// Commands returns those that make the index on a server that already has its documents, so without SKIPINITIALSCAN. They may be repeated.
func (d *Definition) Commands() [][]string {
	c := command{CreateCommand, d.Name, "ON", d.KeyType(), "LANGUAGE", d.Language.String(), "SCORE", floatText(d.Score)}
	c.addList("PREFIX", d.Prefixes)
	c.addIf(d.Filter != "", "FILTER", d.Filter)
	c.addIf(d.LanguageField != "", "LANGUAGE_FIELD", d.LanguageField)
	c.addIf(d.ScoreField != "", "SCORE_FIELD", d.ScoreField)
	c.addIf(d.PayloadField != "", "PAYLOAD_FIELD", d.PayloadField)
	c.addIf(d.IndexAll, "INDEXALL", "ENABLE")
	c.addIf(d.Temporary, "TEMPORARY", strconv.Itoa(d.IdleSeconds))
	if d.StopWords != analysis.DefaultStopWords {
		c.addList("STOPWORDS", d.StopWords.Words())
	}
	c.add(d.Options()...)
	c.add("SCHEMA")
	for i := range d.Fields {
		c.addField(&d.Fields[i])
	}
	commands, groups := [][]string{c}, map[string][]string{}
	for _, alias := range d.Aliases {
		commands = append(commands, []string{"FT.ALIASUPDATE", alias, d.Name})
	}
	for _, word := range d.Synonyms.Words() {
		for _, term := range d.Synonyms.Of([]byte(word)) {
			groups[term[1:]] = append(groups[term[1:]], word)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		commands = append(commands, append([]string{"FT.SYNUPDATE", d.Name, group}, groups[group]...))
	}
	return commands
}

// Options returns the keywords that FT.INFO lists as the index's options.
func (d *Definition) Options() []string {
	var c command
	c.addIf(d.NoFreqs, "NOFREQS")
	c.addIf(d.NoFields, "NOFIELDS")
	c.addIf(d.NoOffsets, "NOOFFSETS")
	c.addIf(d.NoHighlights, "NOHL")
	c.addIf(d.ManyTextFields, "MAXTEXTFIELDS")
	return c
}

func (c *command) addField(f *Field) {
	c.add(f.Identifier)
	c.addIf(f.Name != f.Identifier, "AS", f.Name)
	c.add(f.Type.String())
	c.addIf(f.Type == Text, "WEIGHT", floatText(f.Weight))
	c.addIf(f.NoStem, "NOSTEM")
	c.addIf(f.Phonetic, "PHONETIC", "dm:en")
	c.addIf(f.Separator != 0, "SEPARATOR", string([]byte{f.Separator}))
	c.addIf(f.CaseSensitive, "CASESENSITIVE")
	c.addIf(f.Flat, "FLAT")
	if f.Type == Vector {
		c.addVector(&f.Vector)
	}
	c.addIf(f.SuffixTrie, "WITHSUFFIXTRIE")
	c.addIf(f.IndexEmpty, "INDEXEMPTY")
	c.addIf(f.IndexMissing, "INDEXMISSING")
	c.addIf(f.Sortable, "SORTABLE")
	c.addIf(f.Sortable && f.Unnormalized, "UNF")
	c.addIf(f.NoIndex, "NOINDEX")
}

func (c *command) addVector(v *VectorOptions) {
	options := command{"TYPE", v.Element.String(), "DISTANCE_METRIC", v.Metric.String()}
	names := []string{"DIM", "M", "EF_CONSTRUCTION", "EF_RUNTIME", "TRAINING_THRESHOLD", "REDUCE"}
	if v.Algorithm == Vamana {
		copy(names[1:], []string{"GRAPH_MAX_DEGREE", "CONSTRUCTION_WINDOW_SIZE", "SEARCH_WINDOW_SIZE"})
	}
	for i, n := range []int{v.Dim, v.M, v.EFConstruction, v.EFRuntime, v.TrainingThreshold, v.ReducedDim} {
		options.addIf(n > 0, names[i], strconv.Itoa(n))
	}
	options.addIf(v.Epsilon > 0, "EPSILON", floatText(v.Epsilon))
	options.addIf(v.Compression != "", "COMPRESSION", v.Compression)
	c.addList(v.Algorithm.String(), options)
}

// CommandsIn returns those that make the indexes or dictionaries in a record of a dump. They may be repeated. Most records have none.
func CommandsIn(record *rdb.Record) (commands [][]string, err error) {
	var definitions []*Definition
	switch key := string(record.Key); {
	case record.Kind == rdb.KindModuleAux && key == suggest.DictionaryModule:
		return dictionaryCommands(record.Data)
	case record.Kind == rdb.KindModuleAux && key == Module:
		definitions, err = Decode(record.Data)
	case record.Kind == rdb.KindAux && key == rdb.IndexField:
		definitions, err = DecodeReleased(record.Data)
	}
	for _, d := range definitions {
		commands = append(commands, d.Commands()...)
	}
	return commands, err
}

func dictionaryCommands(data []byte) (commands [][]string, err error) {
	const maxArguments = 4096
	err = suggest.ReadDictionaries(data, func(name string, word []byte) {
		last := len(commands) - 1
		if last < 0 || commands[last][1] != name || len(commands[last]) == maxArguments {
			commands, last = append(commands, []string{"FT.DICTADD", name}), last+1
		}
		commands[last] = append(commands[last], string(word))
	})
	return commands, err
}

// DecodeReleased reads rdb.IndexField.
func DecodeReleased(commands []byte) (definitions []*Definition, err error) {
	for parser := (resp.Parser{MaxBulkBytes: math.MaxInt32}); len(commands) > 0; {
		args, size, _ := parser.Parse(commands, nil)
		if size == 0 || len(args) < 2 || string(args[0]) != "FT.CREATE" {
			return nil, errors.New("the definition of a search index is damaged")
		}
		d, err := ParseReleased(args[1:])
		if err != nil {
			return nil, err
		}
		definitions, commands = append(definitions, d), commands[size:]
	}
	return definitions, nil
}

// ParseReleased is Parse for what the first release stored. That took any SCORE and LANGUAGE, and several PREFIX lists.
func ParseReleased(args [][]byte) (*Definition, error) {
	r := words.Reader{Rest: args[1:]}
	var prefixes []string
	for r.More() && !r.Is("SCHEMA") {
		switch {
		case r.Take("PREFIX"):
			prefixes = append(prefixes, words.Strings(r.List())...)
		case r.Take("STOPWORDS"):
			r.List()
		case r.Take("SCORE"), r.Take("LANGUAGE"):
			r.Next()
		default:
			r.Next()
		}
	}
	d, err := Parse(slices.Concat(args[:1], r.Rest))
	if len(prefixes) > 0 {
		d.Prefixes = prefixes
	}
	return d, err
}
