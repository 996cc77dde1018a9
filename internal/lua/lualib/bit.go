package lualib

import (
	"math"
	"math/bits"

	"github.com/redstartdb/redstart/internal/lua/vm"
)

func bitFunctions() vm.Functions {
	return vm.Functions{
		"tobit":   func(L *vm.State) int { return returnBits(L, bitsArg(L, 1)) },
		"bnot":    func(L *vm.State) int { return returnBits(L, ^bitsArg(L, 1)) },
		"bswap":   func(L *vm.State) int { return returnBits(L, bits.ReverseBytes32(bitsArg(L, 1))) },
		"tohex":   tohex,
		"band":    func(L *vm.State) int { return returnBits(L, foldBits(L, func(a, b uint32) uint32 { return a & b })) },
		"bor":     func(L *vm.State) int { return returnBits(L, foldBits(L, func(a, b uint32) uint32 { return a | b })) },
		"bxor":    func(L *vm.State) int { return returnBits(L, foldBits(L, func(a, b uint32) uint32 { return a ^ b })) },
		"lshift":  func(L *vm.State) int { return returnBits(L, bitsArg(L, 1)<<(bitsArg(L, 2)&31)) },
		"rshift":  func(L *vm.State) int { return returnBits(L, bitsArg(L, 1)>>(bitsArg(L, 2)&31)) },
		"arshift": func(L *vm.State) int { return returnBits(L, uint32(int32(bitsArg(L, 1))>>(bitsArg(L, 2)&31))) },
		"rol":     func(L *vm.State) int { return returnBits(L, bits.RotateLeft32(bitsArg(L, 1), int(bitsArg(L, 2)&31))) },
		"ror":     func(L *vm.State) int { return returnBits(L, bits.RotateLeft32(bitsArg(L, 1), -int(bitsArg(L, 2)&31))) },
	}
}

// bitsArg rounds an argument and keeps 32 bits: adding 1.5 * 2^52 leaves them at the bottom of the mantissa.
func bitsArg(L *vm.State, n int) uint32 {
	return uint32(math.Float64bits(L.NumberArg(n) + 3<<51))
}

func returnBits(L *vm.State, x uint32) int { return L.Return(vm.Int(int(int32(x)))) }

func foldBits(L *vm.State, combine func(a, b uint32) uint32) uint32 {
	x := bitsArg(L, 1)
	for i := L.Top(); i > 1; i-- {
		x = combine(x, bitsArg(L, i))
	}
	return x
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
