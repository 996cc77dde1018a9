package lualib

import (
	"fmt"
	"math"
	"math/bits"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
)

func (lib *library) mathTable() *lua.LTable {
	const radiansPerDegree = float64(math.Pi) / 180
	functions := interp.Functions{
		"max":    extreme(func(a, b float64) bool { return a > b }),
		"min":    extreme(func(a, b float64) bool { return a < b }),
		"random": lib.randomNumber,
		"randomseed": func(L *lua.LState) int {
			lib.random = rand48(uint32(interp.IntArg(L, 1)))<<16 | 0x330e
			return 0
		},
		"frexp": func(L *lua.LState) int {
			fraction, exponent := math.Frexp(interp.NumberArg(L, 1))
			return interp.PushNumber(L, fraction) + interp.PushNumber(L, exponent)
		},
		"modf": func(L *lua.LState) int {
			whole, fraction := math.Modf(interp.NumberArg(L, 1))
			if math.IsInf(whole, 0) {
				fraction = math.Copysign(0, whole)
			}
			return interp.PushNumber(L, whole) + interp.PushNumber(L, fraction)
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt,
		"exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		functions[name] = func(L *lua.LState) int { return interp.PushNumber(L, f(interp.NumberArg(L, 1))) }
	}
	for name, f := range map[string]func(x, y float64) float64{
		"pow": interp.Pow, "fmod": math.Mod, "mod": math.Mod, "atan2": math.Atan2,
		"ldexp": func(x, exponent float64) float64 { return math.Ldexp(x, int(int32(interp.Truncate(exponent)))) },
	} {
		functions[name] = func(L *lua.LState) int {
			return interp.PushNumber(L, f(interp.NumberArg(L, 1), interp.NumberArg(L, 2)))
		}
	}
	t := functions.Table()
	t.RawSetString("pi", lua.LNumber(math.Pi))
	t.RawSetString("huge", lua.LNumber(math.Inf(1)))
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

func extreme(beats func(a, b float64) bool) lua.LGFunction {
	return func(L *lua.LState) int {
		best := interp.NumberArg(L, 1)
		for i := 2; i <= L.GetTop(); i++ {
			if n := interp.NumberArg(L, i); beats(n, best) {
				best = n
			}
		}
		return interp.PushNumber(L, best)
	}
}

// A rand48 is the state of POSIX's lrand48, which gives a seeded script the same numbers as on Redis.
type rand48 uint64

const initialRandom rand48 = 0x1234abcd330e

func (r *rand48) fraction() float64 {
	*r = (*r*0x5deece66d + 0xb) & (1<<48 - 1)
	return float64(*r>>17%math.MaxInt32) / math.MaxInt32
}

func (lib *library) randomNumber(L *lua.LState) int {
	fraction, count := lib.random.fraction(), L.GetTop()
	if count == 0 {
		return interp.PushNumber(L, fraction)
	}
	if count > 2 {
		interp.Errorf(L, "wrong number of arguments")
	}
	low := int32(1)
	if count == 2 {
		low = int32(interp.IntArg(L, 1))
	}
	high := int32(interp.IntArg(L, count))
	if low > high {
		interp.ArgError(L, count, "interval is empty")
	}
	return interp.PushNumber(L, math.Floor(fraction*float64(high-low+1))+float64(low))
}

func bitFunctions() interp.Functions {
	functions := interp.Functions{
		"tobit": func(L *lua.LState) int { return pushBits(L, bitsArg(L, 1)) },
		"bnot":  func(L *lua.LState) int { return pushBits(L, ^bitsArg(L, 1)) },
		"bswap": func(L *lua.LState) int { return pushBits(L, bits.ReverseBytes32(bitsArg(L, 1))) },
		"band":  foldBits(func(a, b uint32) uint32 { return a & b }),
		"bor":   foldBits(func(a, b uint32) uint32 { return a | b }),
		"bxor":  foldBits(func(a, b uint32) uint32 { return a ^ b }),
		"tohex": tohex,
	}
	for name, shift := range map[string]func(x uint32, n int) uint32{
		"lshift":  func(x uint32, n int) uint32 { return x << n },
		"rshift":  func(x uint32, n int) uint32 { return x >> n },
		"arshift": func(x uint32, n int) uint32 { return uint32(int32(x) >> n) },
		"rol":     bits.RotateLeft32,
		"ror":     func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) },
	} {
		functions[name] = func(L *lua.LState) int { return pushBits(L, shift(bitsArg(L, 1), int(bitsArg(L, 2)&31))) }
	}
	return functions
}

// bitsArg rounds an argument and keeps 32 bits: adding 1.5 * 2^52 leaves them at the bottom of the mantissa.
func bitsArg(L *lua.LState, n int) uint32 {
	return uint32(math.Float64bits(interp.NumberArg(L, n) + 3<<51))
}

func pushBits(L *lua.LState, x uint32) int { return interp.PushNumber(L, int32(x)) }

func foldBits(combine func(a, b uint32) uint32) lua.LGFunction {
	return func(L *lua.LState) int {
		x := bitsArg(L, 1)
		for i := L.GetTop(); i > 1; i-- {
			x = combine(x, bitsArg(L, i))
		}
		return pushBits(L, x)
	}
}

func tohex(L *lua.LState) int {
	x, digits, format := bitsArg(L, 1), 8, "%08x"
	if L.GetTop() > 1 {
		digits = int(int32(bitsArg(L, 2)))
	}
	if digits < 0 {
		digits, format = -digits, "%08X"
	}
	return pushString(L, fmt.Sprintf(format, x)[8-min(digits, 8):])
}
