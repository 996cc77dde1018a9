package labels

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func keysFound(x *Index, f Filter) (keys []string) {
	found, _ := x.Find(f, func(int) error { return nil })
	for _, l := range found.Listings {
		keys = append(keys, l.Key)
	}
	return keys
}

func TestTheIndexFindsWhatAScanDoes(t *testing.T) {
	r, x, listed := rand.New(rand.NewPCG(1, 2)), new(Index), map[string]*Listing{}
	pick := func(choices string) string {
		all := strings.Split(choices, " ")
		return all[r.IntN(len(all))]
	}
	for range 5000 {
		key := fmt.Sprint(r.IntN(60))
		if l := listed[key]; l != nil {
			l.Remove()
			delete(listed, key)
		} else {
			listed[key] = x.Add([]byte(key), Set("").With(pick("a b"), pick("x y")).With(pick("a b c"), pick("x y z")))
		}
		var f Filter
		for range r.IntN(4) {
			f.Add(pick("a b c") + pick("= = !=") + pick("x y (x,z,x) () "))
		}
		for len(f) > 0 && len(f) <= fewConditions && len(listed)%2 == 0 {
			f = append(f, f...)
		}
		var want []string
		for key, l := range listed {
			if f.Matches(l.Labels) {
				want = append(want, key)
			}
		}
		if slices.Sort(want); !slices.Equal(keysFound(x, f), want) {
			t.Fatalf("%v finds %v, not %v", f, keysFound(x, f), want)
		}
	}
	for _, l := range listed {
		l.Remove()
	}
	if x.lists != nil {
		t.Error("lists are left")
	}
}

func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"a=x", "a!=", "a=(x,y)", "a!=(", "=", "a=b=c"} {
		f.Add(seed, "a", "x")
	}
	f.Fuzz(func(t *testing.T, text, name, value string) {
		var filter Filter
		x, set := new(Index), Set("").With(name, value)
		if x.Add([]byte("k"), set); filter.Add(text) && filter.Matches(set) != (keysFound(x, filter) != nil) {
			t.Error("the index and the filter disagree")
		}
	})
}
