package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestThousandthsHaveGrisusDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300_000 {
		n := uint64(i)
		if i > 50_000 {
			n = random.Uint64N(2000*WordLimit) >> random.UintN(30)
		}
		exact := float64(n) / 1000
		for _, f := range []float64{exact, math.Nextafter(exact, math.Inf(1))} {
			if f == math.Trunc(f) {
				continue
			}
			digits, scale := grisu2(f)
			want := appendScaled([]byte("-"), strconv.AppendUint(nil, digits, 10), scale)
			if got := AppendFloat(nil, -f); string(got) != string(want) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}
