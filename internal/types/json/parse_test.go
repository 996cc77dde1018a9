package json

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

func parse(t testing.TB, text string) Value {
	t.Helper()
	v, err := new(Builder).Parse([]byte(text), 0)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return v
}

var printedAs = [][2]string{
	{` { "a" : [ 1 , { } , [ ] ] , "b":null} `, `{"a":[1,{},[]],"b":null}`},
	{`{"z":1,"a":2,"z":[3]}`, `{"z":[3],"a":2}`},
	{`[1.0,1e2,1.50,-0.0,-0,1E21,0.00001,0.000001,1e15,1e16,0.0,1.5e-7]`, `[1.0,100.0,1.5,-0.0,-0.0,1e21,0.00001,1e-6,1000000000000000.0,1e16,0.0,1.5e-7]`},
	{`[9223372036854775807,-9223372036854775808,18446744073709551615,18446744073709551616]`, `[9223372036854775807,-9223372036854775808,18446744073709551615,1.8446744073709552e19]`},
	{`[300.25,0.5,-1.25,0.10000000149011612]`, `[300.25,0.5,-1.25,0.10000000149011612]`},
	{`[1,-200,3,70000,5]`, `[1,-200,3,70000,5]`},
	{`"\u00e9\ud83d\ude00\/\b\u001f\"é"`, `"é😀/\b\u001f\"é"`},
	{`{"a\n":"0123456789abcdef\\"}`, `{"a\n":"0123456789abcdef\\"}`},
}

func TestTextIsPrintedAsRedisDoes(t *testing.T) {
	for _, c := range printedAs {
		if got := parse(t, c[0]).String(); got != c[1] {
			t.Errorf("%s is printed as %s, want %s", c[0], got, c[1])
		}
	}
}

func TestErrorsSayWhatAndWhere(t *testing.T) {
	for text, want := range map[string]string{
		``:                       "EOF while parsing a value at line 1 column 0",
		`[1,]`:                   "trailing comma at line 1 column 4",
		"{\n a:1}":               "key must be a string at line 2 column 2",
		`{"a" 1}`:                "expected `:` at line 1 column 6",
		`[1 2]`:                  "expected `,` or `]` at line 1 column 4",
		`01`:                     "invalid number at line 1 column 2",
		`1e999`:                  "number out of range at line 1 column 5",
		`"\ud800x"`:              "unexpected end of hex escape at line 1 column 8",
		`nul`:                    "EOF while parsing a value at line 1 column 3",
		`1 1`:                    "trailing characters at line 1 column 3",
		"\"\xff\"":               ErrNotUTF8.Error(),
		strings.Repeat("[", 999): "recursion limit exceeded at line 1 column 128",
	} {
		if _, err := new(Builder).Parse([]byte(text), 0); err == nil || err.Error() != want {
			t.Errorf("%.20q gives %v, want %s", text, err, want)
		}
	}
}

func TestFloatsKeepTheirValueAndShortestText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		f := math.Float64frombits(r.Uint64())
		if r.IntN(4) > 0 {
			f = float64(r.Int64N(powersOfTen[r.IntN(17)]+1)-3) / math.Pow10(r.IntN(20))
		}
		if math.IsNaN(f) || math.IsInf(f, 0) {
			continue
		}
		want := string(appendShortest(nil, f, 64))
		for _, v := range []Value{parse(t, want), parse(t, strconv.FormatFloat(f, 'e', -1, 64)), new(Numbers).Float(f)} {
			if v.Float() != f || v.String() != want {
				t.Fatalf("%s becomes %s", want, v)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range printedAs {
		f.Add([]byte(c[0]))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := new(Builder).Parse(text, 0)
		var want, got any
		if stdjson.Unmarshal(text, &want) != nil {
			if err == nil && !bytes.ContainsAny(text, "eE") {
				t.Fatalf("accepted as %s", v)
			}
			return
		}
		if syntax := new(SyntaxError); errors.As(err, &syntax) {
			if !strings.Contains(syntax.Problem, "hex escape") && !strings.Contains(syntax.Problem, "recursion") {
				t.Fatal(err)
			}
		}
		if err != nil {
			return
		}
		if err := stdjson.Unmarshal(v.AppendJSON(nil), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("printed as %s (%v)", v, err)
		}
	})
}
