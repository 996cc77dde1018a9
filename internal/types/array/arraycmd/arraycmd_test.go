package arraycmd

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

const top = "18446744073709551614"

func TestTimeDoesNotDependOnTheRange(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Expect("ARMSET a 0 1 "+top+" 2; AROP a "+top+" 0 SUM; AROP a 0 "+top+" USED", ":2 3 :2")
	c.Expect("ARGREP a + - EXACT 1; ARLASTITEMS a 9223372036854775807", "*1 :0 *2 $-1 2")
	c.Expect("ARRING a 9223372036854775807 3; ARGETRANGE a 0 2", ":1 *3 2 3 $-1")
	c.Expect("ARDELRANGE a "+top+" 0; ARCOUNT a", ":2 :0")
}

func TestIndexesAreReadAsOnRedis(t *testing.T) {
	for text, want := range map[string]string{
		"+1": "1", "01": "1", " \t1": "1", "1\x002": "1", "-0": "0", "-01": "18446744073709551615", "-18446744073709551615": "1",
		strings.Repeat("0", 40) + "7": "7", "-1": "", "-1\x00": "", "1 ": "", "": "", "+": "", "+-1": "", "0x1": "", "1_0": "", "18446744073709551616": "",
	} {
		if n, ok := parseUnsigned([]byte(text)); ok != (want != "") || ok && fmt.Sprint(n) != want {
			t.Errorf("%q: got %d, %v", text, n, ok)
		}
	}
}

func TestSums(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	for values, want := range map[string]string{
		"9223372036854775807 1 -2": "9.2233720368547758e+18", "0.1 0.2": "0.3", "3.141 -3": "0.14100000000000001",
		"inf -inf": "nan", "inf 1": "inf", "-0.0": "-0", "-1.5 1.5": "0", "1e-5 word": "1e-05",
	} {
		c.Do("ARDELRANGE a 0 9; ARSET a 0 " + values)
		c.Expect("AROP a 0 9 SUM", want)
	}
}

func TestInfoDescribesTheLeaves(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Do("ARINSERT a" + strings.Repeat(" x", 130) + "; ARSET a 140 y")
	c.Expect("ARINFO a FULL", "*24 count :131 len :141 next-insert-index :130 slices :2 directory-size :2 super-dir-entries :1 slice-size :128 "+
		"dense-slices :1 sparse-slices :1 avg-dense-size 128 avg-dense-fill 1 avg-sparse-size 3")
}

func TestCaseIsIgnoredAcrossStretches(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	for _, before := range []int{0, foldStep - 3, foldStep, 2*foldStep + 1} {
		c.Do("ARSET a 0 " + strings.Repeat("x", before) + "NeedLe" + strings.Repeat("x", 9))
		c.Expect("ARGREP a - + MATCH nEEdle NOCASE; ARGREP a - + MATCH needles NOCASE", "*1 :0 *0")
	}
}

func TestCostlyPatternsAreRefused(t *testing.T) {
	c, text, r := enginetest.New(t, Commands()).Client(), make([]byte, 1<<20), rand.New(rand.NewPCG(1, 0))
	for i := range text {
		text[i] = "ab"[r.IntN(2)]
	}
	c.Do("ARSET a 0 " + string(text))
	c.Expect("ARGREP a - + RE (a|b+)*c", "*0")
	c.Expect("ARGREP a - + RE a(.{200}){5}c", "-ERR regular expression is too costly for this text")
	c.Expect("ARGREP a - + RE ((a{255}){255}){255}", "-ERR invalid regular expression: Out of memory")
}

func TestEverydayCommandsDoNotAllocate(t *testing.T) {
	c := enginetest.New(t, Commands()).Client()
	c.Do("ARSET big 0" + strings.Repeat(" text 12 1.5", 100))
	requests := enginetest.Requests("ARSET big 7 other; ARGET big 2; ARMGET big 0 1; ARDEL big 9; ARMSET big 9 9; ARSCAN big 0 9; " +
		"ARRING small 5 1.25; ARGET small 0; AROP big 0 9 USED")
	fewest := math.Inf(1) // Under the race detector, pools drop some of what they are given.
	for range 100 {
		fewest = min(fewest, testing.AllocsPerRun(1, func() { c.Send(requests) }))
	}
	if fewest != 0 {
		t.Errorf("%v allocations", fewest)
	}
}
