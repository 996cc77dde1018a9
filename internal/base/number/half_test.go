package number

import "testing"

func TestEveryHalfIsItsOwnNearest(t *testing.T) {
	for h := range uint16(halfInfinity) {
		f := FromHalf(h)
		same, finite := ToHalf(f)
		negated, _ := ToHalf(-f)
		tie, _ := ToHalf((f + FromHalf(h+1)) / 2)
		if same != h || !finite || negated != h|halfSign || tie != (h+1)&^1 {
			t.Fatalf("%#x, which is %g, rounds wrongly", h, f)
		}
	}
}
