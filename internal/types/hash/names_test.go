package hash

import (
	"fmt"
	"maps"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

func TestAHugeHashSharesThePrefixOfItsNames(t *testing.T) {
	const prefix, fields = "tenant:acme:user:", 2 * sharingFields
	store := valuetest.New(t)
	cell, want := store.Cell("h"), map[string]string{}
	set := func(name, text string) {
		_, had := want[name]
		if added := Of(cell).Set([]byte(name), []byte(text), 0); added == had {
			t.Fatalf("setting %q: added is %v", name, added)
		}
		want[name] = text
	}
	odd := []string{"", "\xff", "\xff\xff", "\xff7", "\xff\xff\xff7", "7", prefix, prefix[:5], prefix + "\xff", prefix + "\xff\xff7", "\xff" + prefix,
		prefix + "0f8fad5b-d9cb-469f-a165-70867728950e", "1234567890123456789", "\xff1234567890123456789"}
	var sizes []int
	for i := range fields {
		if set(fmt.Sprint(prefix, i), "v"); (i+1)%sharingFields == 0 {
			sizes = append(sizes, cell.Size())
		}
		for n := 0; i%(fields/4) == 0 && n < len(odd); n++ {
			if set(odd[n], fmt.Sprint(i, odd[n])); n%2 == 0 && i < fields/4*3 {
				Of(cell).Delete([]byte(odd[n]))
				delete(want, odd[n])
			}
		}
	}
	if first, second := sizes[0], sizes[1]-sizes[0]; second > first*2/3 {
		t.Errorf("the first half takes %d bytes, and the second %d", first, second)
	}
	clone := store.Cell("clone")
	clone.CopyFrom(cell)
	for _, h := range []Hash{Of(cell), Of(clone)} {
		var held [][]byte // Names stay valid while later ones are read.
		for name := range h.All {
			held = append(held, name)
		}
		all, scanned, picked := map[string]string{}, map[string]string{}, map[string]string{}
		for _, name := range held {
			all[string(name)] = entryOf(h.Get(name)).text
		}
		h.Scan(0, 2*fields, func(name []byte, c Content) { scanned[string(name)] = entryOf(c).text })
		h.Sampler(h.Len()).PickDistinct(h.Len(), func(name []byte, c Content) { picked[string(name)] = entryOf(c).text })
		if !maps.Equal(all, want) || !maps.Equal(scanned, want) || !maps.Equal(picked, want) {
			t.Errorf("of %d fields, %d are listed, %d scanned and %d picked, or some are wrong", len(want), len(all), len(scanned), len(picked))
		}
		if name, c := h.Sampler(1).Pick(); want[string(name)] != entryOf(c).text {
			t.Errorf("picked %q", name)
		}
	}
}
