package main

import (
	"fmt"
	"time"
)

// A change takes a server from one data set to another, which could also have been loaded afresh.
type change struct {
	name           string
	history, fresh []fill
}

func (b *bench) changes() []change {
	tenth, keys := b.scaled(150_000), b.scaled(400_000)
	return []change{{
		fmt.Sprintf("Deleting nine in every ten of %s keys", figure(float64(10*tenth))),
		[]fill{{10 * tenth, "SET key:{i/10}:{i%10} {text:200}"}, {9 * tenth, "DEL key:{i/9}:{i%9}"}},
		[]fill{{tenth, "SET key:{i}:9 {text:200}"}},
	}, {
		fmt.Sprintf("Changing %s values from 400 to 100 bytes", figure(float64(keys))),
		[]fill{{keys, "SET key:{i} {text:400}"}, {2 * keys, fmt.Sprintf("SET key:{any:%d} {text:100}", keys)}, {keys, "SET key:{i} {text:100}"}},
		[]fill{{keys, "SET key:{i} {text:100}"}},
	}}
}

func shrink(b *bench) (string, error) {
	t := b.newTable("Resident MB, and as a multiple of a fresh load, after")
	for _, c := range b.changes() {
		if !b.wanted.MatchString(c.name) {
			continue
		}
		fresh, err := b.residentAfter(c.fresh, time.Second)
		if err != nil {
			return "", err
		}
		changed, err := b.residentAfter(c.history, b.settle)
		if err != nil {
			return "", err
		}
		cells := []string{c.name}
		for i := range changed {
			cells = append(cells, fmt.Sprintf("%.0f (%s)", changed[i]/(1<<20), times(changed[i]/fresh[i])))
		}
		t.add(cells...)
	}
	return t.String() + fmt.Sprintf("Read after %s of rest.\n", b.settle), nil
}

func (b *bench) residentAfter(fills []fill, rest time.Duration) (bytes []float64, err error) {
	err = b.withField(b.withFlags(), func(f field) error {
		err := f.load(fills...)
		time.Sleep(rest)
		bytes = f.resident()
		return err
	})
	return bytes, err
}
