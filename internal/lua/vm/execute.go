package vm

import "github.com/redstartdb/redstart/internal/base/mem"

// execute runs from the instruction after L.pc until a function returns to Go. It returns raised or yielded
// if a native function does, and otherwise a count.
//
// The switch does the usual case of each instruction, and leaves all others to the end of the loop. Go keeps no
// register across a call, and would store i and r on every turn if any call needed them afterwards. So the switch
// only calls what is inlined, or else saves i first and reloads both. The function must also stay small enough for Go to inline into.
func (L *State) execute() int {
	i, r := L.pc.Get(), L.regs.Get()
	for {
		i = mem.Step(i, 1)
		switch i.Op {
		case OpMove:
			r[i.A] = r[i.B]
			continue
		case OpConst:
			r[i.A] = i.K
			continue
		case OpGetBox:
			r[i.A] = r[i.B].box().value
			continue
		case OpSetBox:
			r[i.B].box().value = r[i.A]
			continue
		case OpGetCapture:
			r[i.A] = *r[0].capture(i.B)
			continue
		case OpGetCapturedBox:
			r[i.A] = r[0].capture(i.B).box().value
			continue
		case OpSetCapturedBox:
			r[0].capture(i.B).box().value = r[i.A]
			continue

		case OpGetGlobal:
			if t := L.globals.Get(); uint32(i.C) < t.used {
				if e := t.entry(uint32(i.C)); e.key == i.K {
					r[i.A] = e.value
					continue
				}
			}
		case OpGetField:
			if v := r[i.B]; v.IsTable() {
				if t := v.table(); uint32(i.C) < t.used {
					if e := t.entry(uint32(i.C)); e.key == i.K && e.value != Nil {
						r[i.A] = e.value
						continue
					}
				}
				if e := v.table().scan(i.K); e != nil {
					r[i.A] = e.value
					continue
				}
			}
		case OpSetField:
			if v := r[i.B]; v.IsTable() {
				if t := v.table(); uint32(i.C) < t.used && !t.readOnly {
					if e := t.entry(uint32(i.C)); e.key == i.K && e.value != Nil && r[i.A] != Nil {
						e.value = r[i.A]
						continue
					}
				}
			}
		case OpInitField:
			if t := r[i.B].table(); t.room <= maxScanned && t.used < t.room && r[i.A] != Nil {
				e := t.entry(t.used)
				e.key, e.value, e.hash = i.K, r[i.A], uint32(i.J)
				t.used++
				t.live++
				continue
			}
		case OpGetItem:
			if v := r[i.B]; v.IsTable() {
				if t := v.table(); uint32(i.J) < t.capacity {
					if v := *t.item(uint32(i.J)); v != Nil || t.meta == 0 {
						r[i.A] = v
						continue
					}
				}
			}
		case OpGetIndex:
			key := r.float(i.C)
			if v, n := r[i.B], int(key); v.IsTable() && float64(n) == key {
				if t := v.table(); uint(n-1) < uint(t.capacity) {
					if v := *t.item(uint32(n - 1)); v != Nil || t.meta == 0 {
						r[i.A] = v
						continue
					}
				}
			}
		case OpSetIndex:
			key := r.float(i.C)
			if v, n := r[i.B], int(key); v.IsTable() && float64(n) == key && r[i.A] != Nil {
				if t := v.table(); uint(n-1) < uint(t.capacity) && !t.readOnly {
					slot := t.item(uint32(n - 1))
					if *slot == Nil {
						if t.meta != 0 {
							break
						}
						t.countItem(uint32(n - 1))
					}
					*slot = r[i.A]
					continue
				}
			}

		case OpAdd:
			if x := r.float(i.B) + r.float(i.C); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpSub:
			if x := r.float(i.B) - r.float(i.C); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpMul:
			if x := r.float(i.B) * r.float(i.C); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpDiv:
			if x := r.float(i.B) / r.float(i.C); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpMod:
			x, y := r.float(i.B), r.float(i.C)
			if n, d := int64(x), int64(y); float64(n) == x && float64(d) == y && uint64(n|d) < maxExact && d != 0 {
				r[i.A] = number(float64(int64(uint64(n) % uint64(d))))
				continue
			}
		case OpAddK:
			if x := r.float(i.B) + i.float(); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpSubK:
			if x := r.float(i.B) - i.float(); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpMulK:
			if x := r.float(i.B) * i.float(); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpDivK:
			if x := r.float(i.B) / i.float(); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpModK:
			if x, ok := remainder(r.float(i.B), i.float()); ok {
				r[i.A] = number(x)
				continue
			}
		case OpAddMod:
			next := mem.Step(i, 1)
			if x, ok := remainder(r.float(i.B)+r.float(i.C), next.float()); ok {
				i, r[next.A] = next, number(x)
				continue
			}
		case OpNegate:
			if x := -r.float(i.B); x == x {
				r[i.A] = number(x)
				continue
			}
		case OpNot:
			r[i.A] = Bool(!r[i.B].Truthy())
			continue
		case OpLen:
			if v := r[i.B]; v.IsString() {
				r[i.A] = Int(int(v.str().length))
				continue
			} else if v.IsTable() {
				if t := v.table(); t.filled == t.length && !t.hasItems {
					r[i.A] = Int(int(t.length))
					continue
				}
			}
		case OpIsLess:
			if max(r[i.B], r[i.C]).IsNumber() {
				r[i.A] = Bool(r.float(i.B) < r.float(i.C))
				continue
			}

		case OpJump:
			i = mem.Step(i, int(i.J))
			continue
		case OpLoop:
			goto loop
		case OpJumpIf:
			if r[i.A].Truthy() {
				i = mem.Step(i, int(i.J))
			}
			continue
		case OpJumpIfNot:
			if !r[i.A].Truthy() {
				i = mem.Step(i, int(i.J))
			}
			continue
		case OpEqual:
			a, b := r[i.A], r[i.B]
			switch {
			case a.IsNumber():
				if a.Float() == b.Float() {
					goto holds
				}
				goto fails
			case a == b:
				goto holds
			case (a^b)>>tagShift != 0 || a.IsString() && a.str().length != b.str().length:
				goto fails
			}
		case OpEqualBits:
			if r[i.A]<<(i.B&1) == i.K {
				goto holds
			}
			goto fails
		case OpEqualString:
			if v := r[i.A]; v == i.K {
				goto holds
			} else if !v.IsString() || v.str().length != i.K.str().length || v.str().hash != 0 && v.str().hash != i.K.str().hash {
				goto fails
			}
		case OpLess:
			if x, y := r.float(i.A), r.float(i.B); x < y {
				goto holds
			} else if x >= y {
				goto fails
			}
		case OpLessEqual:
			if x, y := r.float(i.A), r.float(i.B); x <= y {
				goto holds
			} else if x > y {
				goto fails
			}
		case OpLessK:
			if x, y := r.float(i.A), i.float(); x < y {
				goto holds
			} else if x >= y {
				goto fails
			}
		case OpLessEqualK:
			if x, y := r.float(i.A), i.float(); x <= y {
				goto holds
			} else if x > y {
				goto fails
			}
		case OpGreaterK:
			if x, y := r.float(i.A), i.float(); x > y {
				goto holds
			} else if x <= y {
				goto fails
			}
		case OpGreaterEqualK:
			if x, y := r.float(i.A), i.float(); x >= y {
				goto holds
			} else if x < y {
				goto fails
			}

		case OpForPrepare:
			if x := r.float(i.A) - r.float(i.A+2); x == x && r[i.A+1].IsNumber() {
				r[i.A] = number(x)
				i = mem.Step(i, int(i.J))
				continue
			}
		case OpForUp:
			if x := r.float(i.A) + i.float(); x <= r.float(i.A+1) {
				r[i.A], r[i.A+3] = number(x), number(x)
				goto loop
			}
			continue
		case OpFor:
			step, limit := r.float(i.A+2), r.float(i.A+1)
			if x := r.float(i.A) + step; step > 0 && x <= limit || !(step > 0) && x >= limit {
				r[i.A], r[i.A+3] = number(x), number(x)
				goto loop
			}
			continue
		case OpIterate:
			if r[i.A] == ipairsMarker {
				if t, n := r[i.A+1].table(), uint32(r[i.A+2]); n < t.length && *t.item(n) != Nil {
					r[i.A+2], r[i.A+3], r[i.A+4] = Value(n+1), Int(int(n+1)), *t.item(n)
					i = mem.Step(i, 1)
					goto loop
				}
			}
		case OpIterTest:
			if v := r[i.A+3]; v != Nil {
				r[i.A+2] = v
				goto loop
			}
			continue

		case OpCall:
			if v := r[i.A]; v.IsClosure() {
				f, regs := v.function(), L.regs+mem.Ptr[registers](i.A)*8
				if uint32(i.B) >= f.minArgs && regs+mem.Ptr[registers](f.frameBytes) <= L.limit &&
					uint(L.depth) < uint(len(L.frames)) && !L.due() {
					L.frames[L.depth] = frame{pc: mem.PtrTo(i), back: int32(i.A) * 8, want: uint16(i.C)}
					L.depth++
					L.regs = regs
					i, r = f.entry.Get(), regs.Get()
					continue
				}
			}
		case OpCallNative:
			r[i.A], L.pc = i.K, mem.PtrTo(i)
			L.base = L.frameStart() + int(i.A) + 1
			if i.B != 0 {
				L.top = L.base + int(i.B) - 1
			}
			count := (*i.K.function().body.Get())(L)
			i, r = L.pc.Get(), L.regs.Get()
			switch {
			case count > 0 && i.C == 2:
				r[i.A] = L.stack[L.top-count]
			case count < 0:
				return count
			default:
				L.moveResults(L.base-1, L.top-count, count, int(i.C)-1)
			}
			goto attend
		case OpReturnOne:
			f := &L.frames[L.depth-1]
			if f.want <= 2 || f.want == exitWithOne {
				if f.want == 0 {
					L.top = L.frameStart() + 1
				}
				r[0] = r[i.A]
				L.depth--
				L.regs -= mem.Ptr[registers](f.back)
				if f.want == exitWithOne {
					L.pc = f.pc
					return 0
				}
				i, r = f.pc.Get(), L.regs.Get()
				continue
			}
		case OpReturnNone:
			if f := &L.frames[L.depth-1]; f.want == 1 {
				L.depth--
				L.regs -= mem.Ptr[registers](f.back)
				i, r = f.pc.Get(), L.regs.Get()
				continue
			}
		}

		L.pc = mem.PtrTo(i)
		if outcome := steps[i.Op](L, i, r); outcome != proceed {
			return outcome
		}
	attend:
		if L.due() {
			L.attend()
		}
		i, r = L.pc.Get(), L.regs.Get()
		continue

	holds:
		if i.C != 0 {
			i = mem.Step(i, int(i.J))
		}
		continue
	fails:
		if i.C == 0 {
			i = mem.Step(i, int(i.J))
		}
		continue
	loop:
		if L.due() {
			L.pc = mem.PtrTo(i)
			L.attend()
			i, r = L.pc.Get(), L.regs.Get()
		}
		i = mem.Step(i, int(i.J))
	}
}

func (r *registers) float(n uint8) float64 { return mem.FloatAt((*uint64)(&r[n])) }
func (i *Instruction) float() float64      { return mem.FloatAt((*uint64)(&i.K)) }

// remainder is x % y for a whole y above zero, in half the time that a division takes. It finds the quotient by rounding,
// which adding and taking away 1.5 * 2^52 does, and declines the few x for which that could be wrong or the product inexact.
func remainder(x, y float64) (r float64, ok bool) {
	quotient := (x+(0.5-y/2))*(1/y) + 3<<51 - 3<<51
	r = x - float64(quotient*y)
	return r, r >= 0 && r <= y-1 && x*x < 1<<100 && number(x) != 1<<63
}

// maxExact bounds the whole numbers whose remainder is the same by Lua's formula as by integer division.
const maxExact = 1 << 52
