package roaring

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/base/bitvec"
	"github.com/redstartdb/redstart/internal/base/mem"
)

// Between uses vector instructions where it can. The portable loops must agree, and so must a plain filter.
func TestBetweenInEveryShape(t *testing.T) {
	random, sieve, room := rand.New(rand.NewPCG(1, 1)), new(Sieve), make([]uint16, 1<<LowBits)
	for range 300 {
		words := []int{1, 7, blockWords}[random.IntN(3)]
		p := &Packed{LogBits: uint8(random.IntN(7))}
		p.Words = make([]uint64, words<<p.LogBits)
		draw := func() uint64 { return random.Uint64() & p.mask() }
		a, b := draw(), draw()
		first, last := min(a, b), max(a, b)
		var lows, want []uint16
		for i := random.IntN(9); i < 64*words && len(lows) < MaxArrayLen; i += 1 + random.IntN(min(words, 70)) {
			n := []uint64{draw(), first, last}[random.IntN(5)/3*random.IntN(3)]
			p.put(uint16(i), draw())
			p.put(uint16(i), n)
			if lows = append(lows, uint16(i)); first <= n && n <= last {
				want = append(want, uint16(i))
			}
		}
		sparse, dense := View{Len: len(lows), Lows: lows}, View{Len: len(lows), Bits: new(Words)}
		sparse.OrInto(dense.Bits)
		check := func(how string, got []uint16) {
			if !slices.Equal(got, want) {
				t.Fatalf("%s, %d bits from %d to %d: got %v, want %v", how, 1<<p.LogBits, first, last, got, want)
			}
		}
		check("an array in place", sieve.Between(sieve.Keep(sparse), p, first, last).Lows)
		check("bits", sieve.Between(dense, p, first, last).LowsIn(room))
		check("a portable array", room[:keepLows(room, lows, *p, first, last-first)])
		keepBits(dense.Bits[:], dense.Bits[:], *p, first, last-first)
		dense.Len = bitvec.Count(mem.BytesOf(dense.Bits))
		check("portable bits", dense.LowsIn(room))
	}
}

// put sets the number of an id to one that fits.
func (p *Packed) put(low uint16, n uint64) {
	at := uint(low) << (p.LogBits & 7)
	p.Words[at/64] = p.Words[at/64]&^(p.mask()<<(at%64)) | n<<(at%64)
}
