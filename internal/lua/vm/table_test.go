package vm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
)

func TestSizesMatchTheLayouts(t *testing.T) {
	got := [...]int{
		mem.SizeOf[header](), mem.SizeOf[str](), mem.SizeOf[Table](), mem.SizeOf[entry](),
		mem.SizeOf[function](), mem.SizeOf[Instruction](), mem.SizeOf[frame](),
	}
	if want := [...]int{headerBytes, strBytes, tableBytes, entryBytes, functionBytes, instructionBytes, frameBytes}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTablesMatchAMap(t *testing.T) {
	for seed := range uint64(200) {
		random, L := rand.New(rand.NewPCG(seed, 0)), New(nil)
		L.Stress()
		table, model := L.NewTable(random.IntN(12), random.IntN(12)), map[any]string{}
		L.Pin(table.Value())
		keys, removing := 1<<(2+seed%9), 0.0
		for step := range 2000 {
			var key any
			switch n := random.IntN(keys); random.IntN(int(2 + seed%5)) {
			case 0:
				key = float64(n)
			case 1:
				key = float64(table.Len() + random.IntN(2))
			case 2:
				key = fmt.Sprint("key", n)
			default:
				key = float64(n) / -2
			}
			if random.Float64() < removing {
				L.Set(table, toValue(L, key), Nil)
				delete(model, key)
			} else {
				model[key] = fmt.Sprint("value", step)
				L.Set(table, toValue(L, key), L.String(model[key]))
			}
			if step%100 == 99 {
				L.Collect()
				if problem := disagreement(L, table, model); problem != "" {
					t.Fatalf("seed %d, step %d: %s", seed, step, problem)
				}
				removing = [...]float64{0, 0.5, 1}[random.IntN(3)]
			}
		}
	}
}

func toValue(L *State, key any) Value {
	if text, ok := key.(string); ok {
		return L.String(text)
	}
	return Number(key.(float64))
}

func disagreement(L *State, table *Table, model map[any]string) string {
	for key, want := range model {
		if got := table.Get(toValue(L, key)); got.Text() != want {
			return fmt.Sprintf("%v is %q, not %q", key, got.Text(), want)
		}
	}
	walked := 0
	for key, _, _ := table.Next(0); key != Nil && walked <= len(model); walked++ {
		at, _ := table.After(key)
		key, _, _ = table.Next(at)
	}
	if walked != len(model) || table.Count() != len(model) {
		return fmt.Sprintf("walked %d and counted %d of %d keys", walked, table.Count(), len(model))
	}
	if n := float64(table.Len()); n > 0 && model[n] == "" || model[n+1] != "" {
		return fmt.Sprint(n, " is no border")
	}
	return ""
}

func TestQuickRemaindersAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 1_000_000 {
		y := float64(1 + random.Int32N(1<<random.IntN(31)))
		x := y*float64(random.Int64()>>(13+random.IntN(50))) + [...]float64{0, 1, -1, 0.5, 1e-9, -1e-9, y / 2}[random.IntN(7)]
		if random.IntN(2) == 0 {
			x = -x
		}
		got, ok := remainder(x, y)
		if want := calculate(OpMod, x, y); ok && number(got) != number(want) {
			t.Fatalf("%v %% %v gave %v, want %v", x, y, got, want)
		}
		if !ok && x == math.Trunc(x) && x != 0 && math.Abs(x) < 1<<48 {
			t.Fatalf("%v %% %v was declined", x, y)
		}
	}
}
