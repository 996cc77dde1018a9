package interp

import (
	"math"
	"math/big"

	lua "github.com/yuin/gopher-lua"
)

var stringArithmetic = map[string]func(a, b float64) float64{
	"__add": func(a, b float64) float64 { return a + b },
	"__sub": func(a, b float64) float64 { return a - b },
	"__mul": func(a, b float64) float64 { return a * b },
	"__div": func(a, b float64) float64 { return a / b },
	"__unm": func(a, _ float64) float64 { return -a },
}

// arithmetic applies an operation to the arguments, or failing that their metamethod.
func arithmetic(L *lua.LState, event string, operation func(a, b float64) float64) int {
	a, b := L.Get(1), L.Get(L.GetTop())
	x, xOK := ToNumber(a)
	y, yOK := ToNumber(b)
	if xOK && yOK {
		return PushNumber(L, operation(x, y))
	}
	handler := eitherMetamethod(a, b, event)
	if handler == lua.LNil {
		arithmeticError(L, a, b)
	}
	L.Push(call(L, handler, a, b))
	return 1
}

func eitherMetamethod(a, b lua.LValue, event string) lua.LValue {
	if handler := Metamethod(a, event); handler != lua.LNil {
		return handler
	}
	return Metamethod(b, event)
}

func modulo(L *lua.LState) int {
	// The conversion keeps the compiler from fusing the product with the subtraction.
	return arithmetic(L, "__mod", func(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) })
}

func power(L *lua.LState) int { return arithmetic(L, "__pow", Pow) }

// Pow is math.Pow, but rounded once as in C where the exponent is whole, so that 10^-5 equals 1e-5.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	exact := x == 2 || x == math.Trunc(x) && y >= 0 && math.Abs(rough) < 1<<53
	if exact || y != math.Trunc(y) || math.Abs(y) > 1<<30 || rough == 0 || math.IsInf(rough, 0) || math.IsNaN(rough+x) {
		return rough
	}
	const precision = 128
	product, square := new(big.Float).SetPrec(precision).SetInt64(1), new(big.Float).SetPrec(precision).SetFloat64(x)
	for n := int64(math.Abs(y)); n > 0; n >>= 1 {
		if n&1 == 1 {
			product.Mul(product, square)
		}
		square.Mul(square, square)
	}
	if y < 0 {
		product.Quo(big.NewFloat(1), product)
	}
	result, _ := product.Float64()
	return result
}

// concat joins its arguments from the right, each run of strings and numbers in one step.
func (vm *VM) concat(L *lua.LState) int {
	for top := L.GetTop(); top > 1; {
		first := top + 1
		for first > 1 && lua.LVCanConvToString(L.Get(first-1)) {
			first--
		}
		var joined lua.LValue
		if first < top {
			buffer := vm.Scratch()
			for i := first; i <= top; i++ {
				buffer, _ = AppendText(buffer, L.Get(i))
				CheckSize(L, len(buffer))
			}
			if joined = vm.takeString(buffer); first == 1 {
				return Return(L, joined)
			}
		} else {
			first = top - 1
			joined = concatByMetamethod(L, first)
		}
		L.Replace(first, joined)
		L.SetTop(first)
		top = first
	}
	return 1
}

func concatByMetamethod(L *lua.LState, left int) lua.LValue {
	a, b := L.Get(left), L.Get(left+1)
	handler := eitherMetamethod(a, b, "__concat")
	if handler == lua.LNil {
		if lua.LVCanConvToString(a) {
			operandError(L, "concatenate", left, b)
		}
		operandError(L, "concatenate", left-1, a)
	}
	return call(L, handler, a, b)
}

func setIndex(L *lua.LState) int {
	assign(L, L.Get(1), L.Get(2), L.Get(3))
	return 0
}

// assign does object[key] = value, with metamethods.
func assign(L *lua.LState, object, key, value lua.LValue) {
	for range lua.MaxTableGetLoop {
		t, ok := object.(*lua.LTable)
		if !ok {
			operandError(L, "index", 0, object)
		}
		if IsReadOnly(t) {
			refuseWrite(L)
		}
		handler := Metamethod(t, "__newindex")
		if handler == lua.LNil || Get(t, key) != lua.LNil {
			checkKey(L, Errorf, key)
			Set(t, key, value)
			return
		}
		if handler.Type() == lua.LTFunction {
			call(L, handler, t, key, value)
			return
		}
		object = handler
	}
	Errorf(L, "loop in settable")
}

func forValue(L *lua.LState) int {
	if L.Get(1).Type() == lua.LTNumber {
		L.Pop(1)
		return 1
	}
	n, ok := ToNumber(L.Get(1))
	if !ok {
		Errorf(L, "'for' %s must be a number", L.Get(2))
	}
	return PushNumber(L, n)
}

// Less is the < operator, for library functions.
func (vm *VM) Less(L *lua.LState, a, b lua.LValue) bool {
	if a.Type() == b.Type() {
		switch a := a.(type) {
		case lua.LNumber:
			return a < b.(lua.LNumber)
		case lua.LString:
			return a < b.(lua.LString)
		}
		if handler := Metamethod(a, "__lt"); handler != lua.LNil && handler == Metamethod(b, "__lt") {
			return lua.LVAsBool(vm.Call(L, handler, a, b))
		}
	}
	orderError(L, Failf, a, b)
	return false
}
