package lualib

import (
	"hash/maphash"
	"math"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

// The generator is POSIX's lrand48, which gives a seeded script the same numbers as on Redis.
const (
	randomBits = 1<<48 - 1
	// randomTaken keeps a state from being zero, and has no part in the arithmetic.
	randomTaken   = 1 << 48
	initialRandom = 0x1234abcd330e | randomTaken
)

var scrambler = maphash.MakeSeed()

// takeRandom returns the state that the last run left. Until EndRun, others find one from
// an unrelated part of the sequence, so that scripts which run at once do not draw the same numbers.
func (lib *library) takeRandom() uint64 {
	for {
		state := lib.random.Load()
		taken := lib.random.CompareAndSwap(state, maphash.Comparable(scrambler, state)&randomBits|randomTaken)
		if taken {
			return state
		}
	}
}

func (lib *library) randomFraction(L *vm.State) float64 {
	l := localOf(L)
	if l.random == 0 {
		l.lib, l.random = lib, lib.takeRandom()
	}
	state := (l.random*0x5deece66d + 0xb) & randomBits
	l.random = state | randomTaken
	return float64(state>>17%math.MaxInt32) / math.MaxInt32
}

func (lib *library) randomSeed(L *vm.State) int {
	l := localOf(L)
	l.lib, l.random = lib, uint64(uint32(L.IntArg(1)))<<16|0x330e|randomTaken
	return 0
}

func (lib *library) randomNumber(L *vm.State) int {
	fraction, count := lib.randomFraction(L), L.Top()
	if count == 0 {
		return returnNumber(L, fraction)
	}
	if count > 2 {
		L.Errorf("wrong number of arguments")
	}
	low := int32(1)
	if count == 2 {
		low = int32(L.IntArg(1))
	}
	high := int32(L.IntArg(count))
	if low > high {
		L.ArgError(count, "interval is empty")
	}
	return returnNumber(L, math.Floor(fraction*float64(high-low+1))+float64(low))
}
