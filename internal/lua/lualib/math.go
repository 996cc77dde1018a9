package lualib

import (
	"math"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

func (lib *library) mathTable(L *vm.State) *vm.Table {
	const radiansPerDegree = float64(math.Pi) / 180
	functions := vm.Functions{
		"max":    extreme(func(a, b float64) bool { return a > b }),
		"min":    extreme(func(a, b float64) bool { return a < b }),
		"floor":  func(L *vm.State) int { return returnNumber(L, math.Floor(L.NumberArg(1))) },
		"ceil":   func(L *vm.State) int { return returnNumber(L, math.Ceil(L.NumberArg(1))) },
		"random": lib.randomNumber,
		"randomseed": func(L *vm.State) int {
			lib.setRandom(L, uint64(uint32(L.IntArg(1)))<<16|0x330e)
			return 0
		},
		"frexp": func(L *vm.State) int {
			fraction, exponent := math.Frexp(L.NumberArg(1))
			return pushAll(L, vm.Number(fraction), vm.Int(exponent))
		},
		"modf": func(L *vm.State) int {
			whole, fraction := math.Modf(L.NumberArg(1))
			if math.IsInf(whole, 0) {
				fraction = math.Copysign(0, whole)
			}
			return pushAll(L, vm.Number(whole), vm.Number(fraction))
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "sqrt": math.Sqrt,
		"exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		functions[name] = func(L *vm.State) int { return returnNumber(L, f(L.NumberArg(1))) }
	}
	for name, f := range map[string]func(x, y float64) float64{
		"pow": vm.Pow, "fmod": fmod, "mod": fmod, "atan2": math.Atan2,
		"ldexp": func(x, exponent float64) float64 { return math.Ldexp(x, int(int32(vm.Truncate(exponent)))) },
	} {
		functions[name] = func(L *vm.State) int {
			return returnNumber(L, f(L.NumberArg(1), L.NumberArg(2)))
		}
	}
	t := L.NewLibrary(functions)
	L.Set(t, vm.Name("pi"), vm.Number(math.Pi))
	L.Set(t, vm.Name("huge"), vm.Number(math.Inf(1)))
	return t
}

// log10 is exact for powers of ten, which math.Log10 is not; scripts count digits with it.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

// fmod spares math.Mod's long division where the numbers are whole.
func fmod(x, y float64) float64 {
	if n, d := vm.Truncate(x), vm.Truncate(y); float64(n) == x && float64(d) == y && d != 0 {
		return math.Copysign(float64(n%d), x)
	}
	return math.Mod(x, y)
}

func extreme(beats func(a, b float64) bool) vm.Native {
	return func(L *vm.State) int {
		best := L.NumberArg(1)
		for i := 2; i <= L.Top(); i++ {
			if n := L.NumberArg(i); beats(n, best) {
				best = n
			}
		}
		return returnNumber(L, best)
	}
}

// The generator is POSIX's lrand48, which gives a seeded script the same numbers as on Redis. A run takes the state
// that the last one left, and then keeps to its own copy, so scripts that run at once do not disturb each other's sequences.
const (
	initialRandom = 0x1234abcd330e
	randomBits    = 1<<48 - 1
	randomTaken   = 1 << 48
)

func (lib *library) setRandom(L *vm.State, state uint64) {
	L.Random = state | randomTaken
	lib.random.Store(state)
}

func (lib *library) randomFraction(L *vm.State) float64 {
	next := func(state uint64) uint64 { return (state*0x5deece66d + 0xb) & randomBits }
	for L.Random == 0 {
		// Two runs must not start from the same state.
		if state := lib.random.Load(); lib.random.CompareAndSwap(state, next(state)) {
			L.Random = state | randomTaken
		}
	}
	state := next(L.Random)
	lib.setRandom(L, state)
	return float64(state>>17%math.MaxInt32) / math.MaxInt32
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
