package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

type style int

const (
	styleReadable style = iota
	styleRaw
	styleCSV
	styleJSON
	styleQuotedJSON
)

// A format turns replies into the text that redis-cli prints for them.
type format struct {
	style                       style
	betweenElements, afterReply string // For styleRaw.
	showsUTF8                   bool   // A person reads it, so text is not spelt out in ASCII.
}

func (f format) reply(v client.Value) string {
	p := printer{format: f}
	end := "\n"
	switch f.style {
	case styleReadable:
		p.readable(v, "")
	case styleRaw:
		p.raw(v)
		end = f.afterReply
	case styleCSV:
		p.csv(v)
	case styleJSON, styleQuotedJSON:
		p.json(v)
	}
	p.write(end)
	return p.text.String()
}

type printer struct {
	format
	text strings.Builder
}

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.text.WriteString(text)
	}
}

// elements prints an aggregate's elements with separators. In a map, afterKey takes the place of between.
func (p *printer) elements(v client.Value, between, afterKey string, printElement func(client.Value)) {
	for i, elem := range v.Elems {
		if v.Kind == client.Map && i%2 == 1 {
			p.write(afterKey)
		} else if i > 0 {
			p.write(between)
		}
		printElement(elem)
	}
}

var (
	readableLabels = map[client.Kind]string{
		client.Error: "(error) ", client.Integer: "(integer) ", client.Double: "(double) ",
		client.BigNumber: "(big number) ", client.Null: "(nil)", client.Array: "(empty array)",
		client.Map: "(empty hash)", client.Set: "(empty set)", client.Push: "(empty push)",
	}
	numberMarks = map[client.Kind]string{client.Array: ") ", client.Push: ") ", client.Set: "~ ", client.Map: "# "}
)

func truth(v client.Value) string { return strconv.FormatBool(v.Int != 0) }

// readable prints v from the current column; its later lines start with indent.
func (p *printer) readable(v client.Value, indent string) {
	switch {
	case v.Kind == client.Push && v.At(0).Text == "invalidate" && len(v.At(1).Elems) > 0:
		p.write("-> invalidate: '", strings.Join(v.At(1).Strings(), "', '"), "'")
	case len(v.Elems) > 0:
		p.numbered(v, indent)
	case v.Kind == client.Bulk:
		p.write(p.quote(v.Text))
	case v.Kind == client.Bool:
		p.write("(", truth(v), ")")
	default:
		p.write(readableLabels[v.Kind], v.Text)
	}
}

func (p *printer) numbered(v client.Value, indent string) {
	stride := elementsPerItem(v)
	count := len(v.Elems) / stride
	width := len(strconv.Itoa(count))
	inner := indent + strings.Repeat(" ", width+2)
	for i := range count {
		if i > 0 {
			p.write("\n", indent)
		}
		p.write(fmt.Sprintf("%*d", width, i+1), numberMarks[v.Kind])
		p.readable(v.Elems[i*stride], inner)
		if v.Kind == client.Map {
			value := v.Elems[i*stride+1]
			if p.write(" => "); isMultiline(value) {
				p.write("\n", inner)
			}
			p.readable(value, inner)
		}
	}
}

func elementsPerItem(v client.Value) int {
	if v.Kind == client.Map {
		return 2
	}
	return 1
}

func isMultiline(v client.Value) bool {
	if n := len(v.Elems); n == elementsPerItem(v) {
		return isMultiline(v.Elems[n-1])
	}
	return len(v.Elems) > 0
}

func (p *printer) raw(v client.Value) {
	switch {
	case v.IsAggregate():
		p.elements(v, p.betweenElements, " ", p.raw)
	case v.Kind == client.Error:
		p.write(v.Text, "\n")
	case v.Kind == client.Bool:
		p.write("(", truth(v), ")")
	default:
		p.write(v.Text)
	}
}

func (p *printer) csv(v client.Value) {
	switch v.Kind {
	case client.Array, client.Map, client.Set, client.Push:
		p.elements(v, ",", ",", p.csv)
	case client.Error:
		p.write("ERROR,", quote(v.Text))
	case client.Status, client.Bulk, client.Verbatim:
		p.write(quote(v.Text))
	case client.Null:
		p.write("NULL")
	case client.Bool:
		p.write(truth(v))
	default:
		p.write(v.Text)
	}
}

func (p *printer) json(v client.Value) {
	switch v.Kind {
	case client.Array, client.Set, client.Push:
		p.write("[")
		p.elements(v, ",", "", p.json)
		p.write("]")
	case client.Map:
		p.jsonObject(v)
	case client.Error:
		p.write("error:")
		p.jsonString(v.Text)
	case client.Status, client.Bulk, client.Verbatim:
		p.jsonString(v.Text)
	case client.Null:
		p.write("null")
	case client.Bool:
		p.write(truth(v))
	default:
		p.write(v.Text)
	}
}

func (p *printer) jsonObject(v client.Value) {
	p.write("{")
	for i := 0; i < len(v.Elems); i += 2 {
		if i > 0 {
			p.write(",")
		}
		// JSON's keys are strings. Quoting a key's own JSON would double in size at each level of nesting.
		if key := v.Elems[i]; key.Kind == client.Bool {
			p.jsonString(truth(key))
		} else {
			p.jsonString(format{style: styleRaw, betweenElements: " "}.reply(key))
		}
		p.write(":")
		p.json(v.Elems[i+1])
	}
	p.write("}")
}

// jsonString keeps bytes that are not UTF-8, which encoding/json would replace.
func (p *printer) jsonString(text string) {
	if p.style == styleQuotedJSON {
		quoted := quote(text)
		text = quoted[1 : len(quoted)-1]
	}
	p.write(escape(text, "\"\\\n\r\t\b\f", `"\nrtbf`, `\u%04x`, 0xff))
}

const inputSpecials, inputLetters = "\"\\\n\r\t\b\a", `"\nrtba`

// quote writes text in ASCII, in the form that is accepted as input.
func quote(text string) string { return escape(text, inputSpecials, inputLetters, `\x%02x`, '~') }

// quote writes text in the form that is accepted as input. For a person, only what is not text is escaped.
func (f format) quote(text string) string {
	if !f.showsUTF8 {
		return quote(text)
	}
	return escapeControls(escape(text, inputSpecials, inputLetters, `\x%02x`, 0xff))
}

// escape puts text in double quotes. A special byte becomes a backslash and the letter at the
// same index; other bytes outside ' ' to lastPlain are written in the numeric format.
func escape(text, special, letters, numeric string, lastPlain byte) string {
	quoted := append(make([]byte, 0, len(text)+2), '"')
	for _, c := range []byte(text) {
		if i := strings.IndexByte(special, c); i >= 0 {
			quoted = append(quoted, '\\', letters[i])
		} else if c < ' ' || c > lastPlain {
			quoted = fmt.Appendf(quoted, numeric, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
