package lualib

import "github.com/redstartdb/redstart/internal/lua/vm"

func tableFunctions() vm.Functions {
	return vm.Functions{
		"concat": concat, "insert": insert, "remove": remove, "sort": sortTable, "maxn": maxn,
		"foreach": foreach, "foreachi": foreachi,
		"getn": func(L *vm.State) int { return returnNumber(L, L.TableArg(1).Len()) },
		"setn": func(L *vm.State) int {
			L.TableArg(1)
			L.Errorf("'setn' is obsolete")
			return 0
		},
	}
}

func concat(L *vm.State) int {
	separator, t := L.OptionalString(2, ""), L.TableArg(1)
	buffer := L.Buffer()
	for i, last := cInt(L, 3, 1), cInt(L, 4, t.Len()); i <= last; i++ {
		item := t.At(i)
		if !item.IsText() {
			L.Errorf("invalid value (%s) at index %d in table for 'concat'", item.Type(), i)
		}
		buffer = L.AppendText(buffer, item)
		if i < last && separator != "" {
			buffer = L.Append(buffer, separator)
		}
	}
	return L.Return(L.Finish(buffer))
}

func insert(L *vm.State) int {
	t := L.TableArg(1)
	length := t.Len()
	if L.Top() == 2 {
		L.SetAt(t, length+1, L.Arg(2))
		return 0
	}
	if L.Top() != 3 {
		L.Errorf("wrong number of arguments to 'insert'")
	}
	position := int(int32(L.IntArg(2)))
	if position <= length {
		L.SetAt(t, length+1, t.At(length))
		move(L, t, position, length-1, +1)
	}
	L.SetAt(t, position, L.Arg(3))
	return 0
}

func remove(L *vm.State) int {
	t := L.TableArg(1)
	length := t.Len()
	position := cInt(L, 2, length)
	if position < 1 || position > length {
		return 0
	}
	removed := t.At(position)
	L.CheckWritable(t)
	move(L, t, position+1, length, -1)
	L.SetAt(t, length, vm.Nil)
	return L.Return(removed)
}

// move copies the items from first through last one place up or down, in a writable table.
func move(L *vm.State, t *vm.Table, first, last, by int) {
	if first > last {
		return
	}
	if items, ok := t.List(); ok && min(first, first+by) >= 1 && max(last, last+by) <= len(items) {
		copy(items[first-1+by:], items[first-1:last])
		return
	}
	for n := range last - first + 1 {
		from := first + n
		if by > 0 {
			from = last - n
		}
		L.Poll()
		L.SetAt(t, from+by, t.At(from))
	}
}

func maxn(L *vm.State) int {
	highest := 0.0
	for key := range L.TableArg(1).All() {
		if key.Float() > highest {
			highest = key.Float()
		}
	}
	return returnNumber(L, highest)
}

func foreach(L *vm.State) int {
	t, visit := L.TableArg(1), L.FunctionArg(2)
	for key, value := range t.All() {
		if result := L.Call2(visit, key, value); result != vm.Nil {
			return L.Return(result)
		}
	}
	return 0
}

func foreachi(L *vm.State) int {
	t, visit := L.TableArg(1), L.FunctionArg(2)
	for i := range t.Len() {
		if result := L.Call2(visit, vm.Int(i+1), t.At(i+1)); result != vm.Nil {
			return L.Return(result)
		}
	}
	return 0
}
