package lualib

import (
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

func bitFunctions() vm.Functions {
	functions := vm.Functions{
		"tobit": func(L *vm.State) int { return pushBits(L, bitsArg(L, 1)) },
		"bnot":  func(L *vm.State) int { return pushBits(L, ^bitsArg(L, 1)) },
		"bswap": func(L *vm.State) int { return pushBits(L, bits.ReverseBytes32(bitsArg(L, 1))) },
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
		functions[name] = func(L *vm.State) int { return pushBits(L, shift(bitsArg(L, 1), int(bitsArg(L, 2)&31))) }
	}
	return functions
}

// bitsArg rounds an argument and keeps 32 bits: adding 1.5 * 2^52 leaves them at the bottom of the mantissa.
func bitsArg(L *vm.State, n int) uint32 {
	return uint32(math.Float64bits(L.NumberArg(n) + 3<<51))
}

func pushBits(L *vm.State, x uint32) int { return L.Return(vm.Int(int(int32(x)))) }

func foldBits(combine func(a, b uint32) uint32) vm.Native {
	return func(L *vm.State) int {
		x := bitsArg(L, 1)
		for i := L.Top(); i > 1; i-- {
			x = combine(x, bitsArg(L, i))
		}
		return pushBits(L, x)
	}
}

func tohex(L *vm.State) int {
	x, count, digits := bitsArg(L, 1), 8, "0123456789abcdef"
	if L.Top() > 1 {
		count = int(int32(bitsArg(L, 2)))
	}
	if count < 0 {
		count, digits = -count, "0123456789ABCDEF"
	}
	v, text := L.MakeString(min(count, 8))
	for i := range text {
		text[i] = digits[x>>(4*(len(text)-1-i))&15]
	}
	return L.Return(v)
}
