package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// setting is one line of the table.
type setting struct {
	index   int
	names   []string // the name, then aliases
	initial string   // the default, as it is declared
	section string
	doc     string // for a setting without a field, the reason why

	field int // index into Settings, or -1
	typ   reflect.Type

	choices  []string
	min, max int64
	unit     time.Duration
	bytes    bool

	own, fixed, protected, secret, hidden, refused bool
}

func (d *setting) inert() bool { return d.field < 0 }

// takesWords reports whether the value is a list, which a file need not quote.
func (d *setting) takesWords() bool {
	return d.typ.Kind() == reflect.Slice || d.typ.Kind() == reflect.Struct && d.typ != reflect.TypeFor[Share]()
}

type settingTable struct {
	all    []*setting
	byName map[string]*setting
}

func (t *settingTable) lookup(name string) *setting { return t.byName[strings.ToLower(name)] }

var table = sync.OnceValue(func() *settingTable {
	t := &settingTable{byName: map[string]*setting{}}
	section := ""
	for field := range reflect.TypeFor[Settings]().Fields() {
		conf, ok := field.Tag.Lookup("conf")
		if !ok {
			continue
		}
		if name, ok := field.Tag.Lookup("section"); ok {
			section = name
		}
		t.add(&setting{field: field.Index[0], typ: field.Type, section: section, doc: field.Tag.Get("doc")},
			row{conf, field.Tag.Get("is")})
	}
	t.addForeign(meaningless, false)
	t.addForeign([]group{moduleSettings}, false)
	t.addForeign(refused, true)
	return t
})

func (t *settingTable) addForeign(groups []group, refused bool) {
	for _, g := range groups {
		for _, r := range g.rows {
			t.add(&setting{field: -1, typ: reflect.TypeFor[string](), doc: g.reason, refused: refused}, r)
		}
	}
}

func (t *settingTable) add(d *setting, r row) {
	names, initial, _ := strings.Cut(r.conf, "=")
	d.index, d.names, d.initial, d.max = len(t.all), strings.Split(names, ","), initial, math.MaxInt64
	for word := range strings.FieldsSeq(r.is) {
		d.narrow(word)
	}
	for _, name := range d.names {
		if t.byName[name] != nil {
			panic("config: two settings are named " + name)
		}
		t.byName[name] = d
	}
	t.all = append(t.all, d)
}

// narrow applies one word of an is tag.
func (d *setting) narrow(word string) {
	numeric := false
	switch word {
	case "fixed":
		d.fixed = true
	case "own":
		d.own = true
	case "protected":
		d.protected = true
	case "secret":
		d.secret = true
	case "hidden":
		d.hidden = true
	case "bytes":
		d.bytes, numeric = true, true
	case "s", "ms", "us":
		d.unit = must(time.ParseDuration("1" + word))
	case "bool":
		d.typ = reflect.TypeFor[bool]()
	case "words":
		d.typ = reflect.TypeFor[[]string]()
	default:
		var low, high string
		if low, high, numeric = strings.Cut(word, ".."); !numeric {
			if d.choices = strings.Split(word, "|"); len(d.choices) < 2 {
				panic("config: unknown word in an is tag: " + word)
			}
			break
		}
		d.min = must(strconv.ParseInt(low, 10, 64))
		if high != "" {
			d.max = must(strconv.ParseInt(high, 10, 64))
		}
	}
	if numeric && d.inert() {
		d.typ = reflect.TypeFor[int64]()
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic("config: " + err.Error())
	}
	return v
}

// parser is a field type with a syntax of its own. The receiver holds the
// previous value, whose memory an older snapshot may share.
type parser interface {
	parse(text string) error
	String() string
}

// assign parses text into s, which must not have been published yet. Errors
// are worded as Redis's, and never quote the text.
func (d *setting) assign(s *Settings, text string) error {
	var field reflect.Value
	if d.inert() {
		field = reflect.New(d.typ).Elem()
	} else {
		field = reflect.ValueOf(s).Elem().Field(d.field)
	}
	previousDir := s.Dir
	text, err := d.parse(field, text)
	if err != nil {
		return err
	}
	if d.refused && text != d.initial {
		return errors.New("not supported. " + d.doc)
	}
	if d.names[0] == "dir" && !filepath.IsAbs(text) {
		text = filepath.Join(previousDir, text) // Redis enters each directory in turn, so a later "dir ./" changes nothing.
	}
	if normalize := normalizers[d.names[0]]; normalize != nil {
		if text, err = normalize(text); err != nil {
			return err
		}
		field.SetString(text)
	}
	s.values[d.index] = value{text: text, explicit: true}
	return nil
}

// parse stores text in field, and returns it in the form that CONFIG GET shows.
func (d *setting) parse(field reflect.Value, text string) (string, error) {
	if p, ok := field.Addr().Interface().(parser); ok {
		err := p.parse(text)
		return p.String(), err
	}
	switch field.Kind() {
	case reflect.Bool:
		text = strings.ToLower(text)
		if text != "yes" && text != "no" {
			return "", errors.New("argument must be 'yes' or 'no'")
		}
		field.SetBool(text == "yes")
	case reflect.Int, reflect.Int64:
		return d.parseNumber(field, text)
	case reflect.Slice:
		words := strings.Fields(text)
		field.Set(reflect.ValueOf(words))
		text = strings.Join(words, " ")
	default:
		if d.choices != nil {
			i := slices.IndexFunc(d.choices, func(c string) bool { return strings.EqualFold(c, text) })
			if i < 0 {
				return "", errChoices(d.choices)
			}
			text = d.choices[i]
		}
		field.SetString(text)
	}
	return text, nil
}

func errChoices(choices []string) error {
	return errors.New("argument(s) must be one of the following: " + strings.Join(choices, ", "))
}

func (d *setting) parseNumber(field reflect.Value, text string) (string, error) {
	parse, problem := parseInteger, "argument couldn't be parsed into an integer"
	if d.bytes {
		parse, problem = ParseBytes, "argument must be a memory value"
	}
	n, ok := parse(text)
	if !ok {
		return "", errors.New(problem)
	}
	if n < d.min || n > d.max {
		return "", fmt.Errorf("argument must be between %d and %d inclusive", d.min, d.max)
	}
	scale := max(int64(d.unit), 1)
	field.SetInt(min(n, math.MaxInt64/scale) * scale)
	return strconv.FormatInt(n, 10), nil
}

// parseInteger takes only a number's shortest spelling.
func parseInteger(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == text
}

var byteUnits = map[string]int64{
	"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30,
}

// ParseBytes reads a size such as 4096, 5k or 2GB.
func ParseBytes(text string) (n int64, ok bool) {
	suffix := strings.TrimLeft(text, "0123456789")
	unit, ok := byteUnits[strings.ToLower(suffix)]
	n, err := strconv.ParseInt("0"+text[:len(text)-len(suffix)], 10, 64)
	if !ok || err != nil || n > math.MaxInt64/unit {
		return 0, false
	}
	return n * unit, true
}
