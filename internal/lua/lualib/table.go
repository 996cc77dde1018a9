package lualib

import (
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/redstartdb/redstart/internal/lua/interp"
)

func (lib *library) tableFunctions() interp.Functions {
	return interp.Functions{
		"concat": lib.concat, "insert": lib.insert, "remove": remove, "sort": lib.sort, "maxn": maxn,
		"foreach": lib.foreach, "foreachi": lib.foreachi,
		"getn": func(L *lua.LState) int { return interp.PushNumber(L, interp.TableArg(L, 1).Len()) },
		"setn": func(L *lua.LState) int {
			interp.TableArg(L, 1)
			interp.Errorf(L, "'setn' is obsolete")
			return 0
		},
	}
}

func (lib *library) concat(L *lua.LState) int {
	separator, t := interp.OptionalString(L, 2, ""), interp.TableArg(L, 1)
	buffer := lib.vm.Scratch()
	for i, last := cInt(L, 3, 1), cInt(L, 4, t.Len()); i <= last; i++ {
		item, ok := interp.GetInt(t, i), false
		if buffer, ok = interp.AppendText(buffer, item); !ok {
			interp.Errorf(L, "invalid value (%s) at index %d in table for 'concat'", item.Type(), i)
		}
		if i < last {
			buffer = append(buffer, separator...)
		}
		interp.CheckSize(L, len(buffer))
	}
	return lib.vm.PushBytes(L, buffer)
}

func (lib *library) insert(L *lua.LState) int {
	t, value := interp.TableArg(L, 1), L.Get(L.GetTop())
	length := t.Len()
	position := length + 1
	if L.GetTop() == 3 {
		position = int(int32(interp.IntArg(L, 2)))
	} else if L.GetTop() != 2 {
		interp.Errorf(L, "wrong number of arguments to 'insert'")
	}
	interp.CheckWritable(L, t)
	if 1 <= position && position <= length {
		interp.Insert(t, position, value)
		return 0
	}
	for i := length; i >= position; i-- {
		lib.vm.Poll(L)
		interp.SetInt(t, i+1, interp.GetInt(t, i))
	}
	interp.SetInt(t, position, value)
	return 0
}

func remove(L *lua.LState) int {
	t := interp.TableArg(L, 1)
	position := cInt(L, 2, t.Len())
	if position < 1 || position > t.Len() {
		return 0
	}
	return interp.Return(L, t.Remove(position))
}

func (lib *library) sort(L *lua.LState) int {
	t := interp.TableArg(L, 1)
	less := func(a, b lua.LValue) bool { return lib.vm.Less(L, a, b) }
	if L.Get(2) != lua.LNil {
		order := interp.FunctionArg(L, 2)
		less = func(a, b lua.LValue) bool { return lua.LVAsBool(lib.vm.Call(L, order, a, b)) }
	}
	items := make([]lua.LValue, t.Len())
	for i := range items {
		items[i] = t.RawGetInt(i + 1)
	}
	// The sort asks only whether a comparison is negative.
	slices.SortFunc(items, func(a, b lua.LValue) int {
		if less(a, b) {
			return -1
		}
		return 0
	})
	for i, item := range items {
		interp.SetInt(t, i+1, item)
	}
	return 0
}

func maxn(L *lua.LState) int {
	var highest lua.LNumber
	for key := range interp.Entries(interp.TableArg(L, 1)) {
		if n, ok := key.(lua.LNumber); ok {
			highest = max(highest, n)
		}
	}
	return interp.Return(L, highest)
}

func (lib *library) foreach(L *lua.LState) int {
	t, visit := interp.TableArg(L, 1), interp.FunctionArg(L, 2)
	for key, value := range interp.Entries(t) {
		if result := lib.vm.Call(L, visit, key, value); result != lua.LNil {
			return interp.Return(L, result)
		}
	}
	return 0
}

func (lib *library) foreachi(L *lua.LState) int {
	t, visit := interp.TableArg(L, 1), interp.FunctionArg(L, 2)
	for i := range t.Len() {
		if result := lib.vm.Call(L, visit, lua.LNumber(i+1), t.RawGetInt(i+1)); result != lua.LNil {
			return interp.Return(L, result)
		}
	}
	return 0
}
