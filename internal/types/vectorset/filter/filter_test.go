package filter

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	const attributes = ` { "n":7, "skip":{"n":[1,"]"]}, "s":"te\tal", "d":"12", "t":["x",2,[3]], "on":true, "z":null, "n":8, "bad":[{}] `
	for expression, want := range map[string]bool{
		`.n == 7`: true, `.n == 8`: false, `1 + .n * 2 == 15`: true, `2 ** 3 ** 2 == 512`: true, `.n % 4 == 3 && -7 % 4 == -3`: true,
		`.n -1 == 6`: true, `.n - 1 == 6`: true, `.d > 11`: true, `.d == "12.0"`: false, `.s == 0`: true, "'e\ta' in .s": true,
		`"x" in .t and 2 in .t`: true, `3 in .t`: false, `.n in [1, "7"]`: true, `.on and not .z`: true, `.z == null`: true,
		`.z == 0`: false, `1 or .none`: false, `.skip`: false, `.bad`: false, `""`: false, `[]`: true,
	} {
		f, err := Compile([]byte(expression))
		if got := err == nil && f.Match([]byte(attributes)); got != want {
			t.Errorf("%s: got %v, %v", expression, got, err)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for expression, near := range map[string]string{"": "", "(1": "(1", "1)": "1)", "1 +": "1 +", "1 2": "1 2", "1 # 2": "# 2", "true or 1": " or 1", `[1,x]`: "x]", `"a`: `"a`} {
		if _, err := Compile([]byte(expression)); err != SyntaxError(near) {
			t.Errorf("%q: got %v", expression, err)
		}
	}
}

func (s *Sieve) passes(attributes []byte) bool {
	switch {
	case s == nil:
		return true
	case s.Either:
		return s.Left.passes(attributes) || s.Right.passes(attributes)
	case s.Left != nil:
		return s.Left.passes(attributes) && s.Right.passes(attributes)
	}
	key, found := Missing, false
	Keys(attributes, func(name []byte, k Key) {
		if !found && string(name) == string(s.Name) {
			key, found = k, true
		}
	})
	return key-s.Low <= s.Span
}

func checkSieve(t *testing.T, expression, attributes []byte) {
	if f, err := Compile(expression); err == nil && !f.Sieve().passes(attributes) && f.Match(attributes) {
		t.Fatalf("the sieve of %q loses %q", expression, attributes)
	}
}

func TestSievesLoseNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices string) string {
		all := strings.Fields(choices)
		return all[random.IntN(len(all))]
	}
	const values = `0 -0 1 -1 7 7.0000001 1e300 -1e300 0.`
	const others = ` "" "0" "7" "x" "y" "nan" "-inf" "1e-99" null [] [7,"x",0]`
	test := func() string {
		constant := pick(values + strings.Repeat("0", 60) + "1" + others)
		return pick(fmt.Sprintf(".a%[1]s%[2]s %[2]s%[1]s.b !.a .b (.a)in[0,'x',7]", pick("== != < <= > >="), constant))
	}
	for range 50_000 {
		attributes := fmt.Sprintf(`{"a":%s,"b":%s}`, pick(values+others+" true 1e-99 -1e-99"), pick(values+others+" false {}"))
		checkSieve(t, []byte(test()+pick("|| && &&1&& ||0&&")+test()), []byte(attributes))
	}
}

func TestSievesRuleOut(t *testing.T) {
	for _, expression := range []string{`.n == 8`, `.n > 7.5 and .n % 2`, `6 >= .n`, `.s == "rust"`, `.n in [1, 2] or .none`, `!.n`, `.off`} {
		if f, _ := Compile([]byte(expression)); f.Sieve().passes([]byte(`{"n":7,"s":"teal","off":false}`)) {
			t.Errorf("the sieve of %s passes it", expression)
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add([]byte(`.n in [1,'a'] or not (.t ** 2 >= -1.5e3) and "x" in .t`), []byte(`{"t":[[1],"x\n",true],"o":{"a":"}"},"n":"0x1"}`))
	f.Fuzz(func(t *testing.T, expression, attributes []byte) {
		if f, err := Compile(expression); err == nil {
			f.Match(attributes)
		}
		checkSieve(t, expression, attributes)
	})
}
