package syntax

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestLongNumeralsKeepTheirValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	zeros := strings.Repeat("0", 1100)
	for range 5000 {
		prefix, marker := "", "e"
		if random.IntN(3) == 0 {
			prefix, marker = "0x", "p"
		}
		text := pick("", "-", "+") + prefix + pick("", zeros) + pick("", "0", "17", "9007199254740993", strings.Repeat("7", 300)) +
			pick("", ".", ".5", "."+zeros, "."+zeros+"1") + marker + pick("0", "+1100", "-12", zeros+"3", "", "1x")
		want, err := strconv.ParseFloat(text, 64)
		got, ok := ParseNumber(text)
		if ok != (err == nil || errors.Is(err, strconv.ErrRange)) || ok && got != want {
			t.Fatalf("%s gave %v, %t, want %v (%v)", text, got, ok, want, err)
		}
	}
}
