package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// A dataSet gives each of its keys a value. Those are in random order, so a key's number says nothing about it.
type dataSet struct {
	name        string
	values      [][]byte
	keys, bytes int
	// shares is the part of all requests that goes to each key and those before it.
	shares []float64
}

// skew is the exponent of the Zipf distribution of requests, as in YCSB.
const skew = 0.99

func readData(path string, size int) (*dataSet, error) {
	d := &dataSet{name: filepath.Base(path)}
	err := filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || file != path && !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(file)
		if file == path {
			d.values = bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
		} else if len(text) > 0 {
			d.values = append(d.values, text)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(d.values) == 0 {
		return nil, fmt.Errorf("%s has no values", path)
	}
	newRandom().Shuffle(len(d.values), func(i, j int) { d.values[i], d.values[j] = d.values[j], d.values[i] })
	for sum := 0.0; d.bytes < size; d.keys++ {
		d.bytes += len(d.value(d.keys))
		sum += math.Pow(float64(d.keys+1), -skew)
		d.shares = append(d.shares, sum)
	}
	return d, nil
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

func (d *dataSet) value(key int) []byte { return d.values[key%len(d.values)] }

func keyName(key int) []byte { return strconv.AppendInt([]byte("item:"), int64(key), 10) }

// draw picks a key for a request.
func (d *dataSet) draw(random *rand.Rand) int {
	if *hotTenth {
		hot := d.keys / 10
		if hot > 0 && random.IntN(10) > 0 {
			return random.IntN(hot)
		}
		return hot + random.IntN(d.keys-hot)
	}
	key, _ := slices.BinarySearch(d.shares, random.Float64()*d.shares[d.keys-1])
	return key
}
