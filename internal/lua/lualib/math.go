package lualib

import (
	"math"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

func (lib *library) mathTable(L *vm.State) *vm.Table {
	const radiansPerDegree = float64(math.Pi) / 180
	functions := vm.Functions{
		"max":        extreme(func(a, b float64) bool { return a > b }),
		"min":        extreme(func(a, b float64) bool { return a < b }),
		"floor":      func(L *vm.State) int { return returnNumber(L, math.Floor(L.NumberArg(1))) },
		"ceil":       func(L *vm.State) int { return returnNumber(L, math.Ceil(L.NumberArg(1))) },
		"random":     lib.randomNumber,
		"randomseed": lib.randomSeed,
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
