package codegen

import (
	"math"

	"github.com/redstartdb/redstart/internal/lua/syntax"
	"github.com/redstartdb/redstart/internal/lua/vm"
)

// open is the count of a list whose last expression gives all the values that it has.
const open = -1

// itemsPerStore is how many items of a constructor wait in registers at most.
const itemsPerStore = 50

// pushAll puts the values of a list in new registers, and returns their count or open.
func (f *function) pushAll(list []syntax.Expr) (count int) {
	for n, e := range list {
		if n == len(list)-1 && syntax.IsMulti(e) {
			f.pushMany(e, open)
			return open
		}
		f.push(e)
	}
	return len(list)
}

// pushExactly is pushAll for a list that is cut or padded to a count.
func (f *function) pushExactly(list []syntax.Expr, count int) {
	end := f.free + count
	for n, e := range list {
		if n == len(list)-1 && syntax.IsMulti(e) {
			f.pushMany(e, max(end-f.free, 0))
		} else {
			f.push(e)
		}
	}
	for f.free < end {
		f.load(f.reserve(), vm.Nil)
	}
	f.free = end
}

// pushMany puts a count of the values of a call or ... in new registers.
func (f *function) pushMany(e syntax.Expr, count int) {
	first := f.reserve()
	if call, ok := e.(*syntax.Call); ok {
		f.call(first, call, count)
	} else {
		f.emit(vm.Instruction{Op: vm.OpVararg, A: first, B: uint8(count + 1)})
	}
	f.free = int(first)
	for range count {
		f.reserve()
	}
}

// call needs the highest register in use, where its results start.
func (f *function) call(base uint8, e *syntax.Call, results int) {
	i := vm.Instruction{Op: vm.OpCall, A: base, C: uint8(results + 1)}
	switch k, isConstant := f.constantOf(e.Callee); {
	case e.Method != "":
		method, object := f.text(e.Method), f.operand(e.Callee, base)
		f.reserve()
		f.emitAt(e.Line, vm.Instruction{Op: vm.OpSelf, A: base, B: object, J: method.hash, K: method.value})
		f.name(object, e.Callee)
	case isConstant && k.value.IsNative():
		i.Op, i.K = vm.OpCallNative, k.value
	default:
		f.into(base, e.Callee)
	}
	if count := f.pushAll(e.Args); count != open {
		i.B = uint8(f.free) - base
	}
	f.emitAt(e.Line, i)
	if e.Method != "" {
		f.nameAs(base, vm.MethodName, e.Method)
	} else {
		f.name(base, e.Callee)
	}
	f.free = int(base) + 1
}

// table needs the highest register in use.
func (f *function) table(target uint8, e *syntax.Table) {
	create, isRecord := f.emit(vm.Instruction{Op: vm.OpNewTable, A: target}), f.hasDistinctNames(e)
	var stored, waiting, entries int
	store := func(count int) {
		f.emit(vm.Instruction{Op: vm.OpSetList, A: target, B: uint8(count + 1), J: int32(stored)})
		stored, waiting, f.free = stored+waiting, 0, int(target)+1
	}
	for n, field := range e.Fields {
		if waiting == itemsPerStore {
			store(waiting)
		}
		switch {
		case field.Key != nil:
			f.entry(target, field, isRecord, entries)
			entries++
		case n == len(e.Fields)-1 && syntax.IsMulti(field.Value):
			f.pushMany(field.Value, open)
			store(open)
		default:
			f.push(field.Value)
			waiting++
		}
	}
	if waiting > 0 {
		store(waiting)
	}
	f.proto.Code[create].J, f.proto.Code[create].K = int32(stored), vm.Value(entries)
}

// hasDistinctNames reports whether a constructor's keys are all different strings.
func (f *function) hasDistinctNames(e *syntax.Table) bool {
	seen := map[syntax.String]bool{}
	for _, field := range e.Fields {
		if field.Key == nil {
			continue
		}
		name, ok := field.Key.(syntax.String)
		if !ok || seen[name] {
			return false
		}
		seen[name] = true
	}
	return true
}

func (f *function) entry(table uint8, field syntax.Field, isRecord bool, position int) {
	free := f.free
	i := vm.Instruction{Op: vm.OpSetIndex, B: table}
	if isRecord {
		key, _ := f.constantOf(field.Key)
		i.Op, i.A, i.J, i.K = vm.OpInitField, f.operand(field.Value, noSpare), key.hash, key.value
		if _, guessed := f.positions[key.value]; !guessed && position <= math.MaxUint8 {
			f.positions[key.value] = uint8(position)
		}
	} else {
		i.C, i.A = f.operands(field.Key, field.Value, noSpare)
	}
	f.emitAt(field.Line, i)
	f.free = free
}
