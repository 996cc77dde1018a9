package main

import (
	"fmt"
	"time"
)

// A dataShape is a step that stores one item, as applications have them.
type dataShape struct{ name, step string }

// dataShapes returns those that packing alone does little for, each for so many items.
func dataShapes(items int) []dataShape {
	const moment = "{any:1000000000+1700000000000}"
	// Collections grow side by side, to about so many items each.
	inEach := func(n int) string { return fmt.Sprintf("{any:%d}", max(items/n, 1)) }
	return []dataShape{
		{"Keys: long prefix and UUID, with expiry", "SET myapp:production:session:{i|uuid} {any:1000000} EX 3600"},
		{"Keys: SHA-1", "SET cache:v2:{i|sha1} 1"},
		{"Keys: SHA-256", "SET cache:v2:{i|sha256} 1"},
		{"Keys: long prefix and random token", "SET myapp:production:token:{text:24} {i}"},
		{"Keys: id between words", "SET shop:eu-west:customer:{i/4}:{i%4|word} {any:1000}"},
		{"Values: UUID", "SET user:{i} {i|uuid}"},
		{"Values: SHA-256", "SET file:{i} {i|sha256}"},
		{"Large sets: UUIDs", "SADD seen:{i%10} {i|uuid}"},
		{"Large sets: 64-bit ids", "SADD seen:{i%10} {i|id64}"},
		{"Large sets: sparse 32-bit ids", "SADD seen:{i%10} {i|id32}"},
		{"Sets of 20: UUIDs", "SADD devices:" + inEach(20) + " {i|uuid}"},
		{"Sets of 50: 64-bit ids", "SADD follows:" + inEach(50) + " {i|id64}"},
		{"Sets of 50: 32-bit ids", "SADD follows:" + inEach(50) + " {i|id32}"},
		{"Large hashes: UUID to 64-bit id", "HSET index:{i%10} {i|uuid} {i|id64}"},
		{"Large hashes: id to UUID", "HSET index:{i%10} {i} {i|uuid}"},
		{"Hashes of 4: UUIDs as values", "HSET order:{i/4} {i%4|word} {i|uuid}"},
		{"Hashes of 20: ids as names", "HSET ratings:" + inEach(20) + " {i|id32} {any:100}"},
		{"Hashes of 20: names from 50,000 words", "HSET terms:" + inEach(20) + " {hot:50000|word} {any:100}"},
		{"Large sorted sets: UUIDs by time", "ZADD due:{i%10} " + moment + " {i|uuid}"},
		{"Sorted sets of 5: UUIDs by time", "ZADD recent:" + inEach(5) + " " + moment + " {i|uuid}"},
		{"Sorted sets of 30: 64-bit ids by time", "ZADD feed:" + inEach(30) + " " + moment + " {i|id64}"},
		{"Sorted sets of 80: 32-bit ids by time", "ZADD feed:" + inEach(80) + " " + moment + " {i|id32}"},
		{"Streams: log lines", "XADD log:{i%10} * level info message method=GET&path=/api/v1/{hot:30|word}/{any:1000000}&status=200&took={any:900}ms&client=10.0.{any:255}.{any:255}"},
	}
}

// shapes weighs Redstart twice: once loaded, and when it has had time to compress. Its servers rest together.
func shapes(b *bench) (string, error) {
	type weighed struct {
		result
		resting *server
		empty   float64
	}
	var all []weighed
	items := b.scaled(million)
	for _, shape := range dataShapes(items) {
		if !b.wanted.MatchString(shape.name) {
			continue
		}
		ours, err := b.start(b.contenders[0])
		if err != nil {
			return "", err
		}
		defer ours.Stop()
		peers := *b
		peers.contenders = b.contenders[1:]
		err = peers.withField(b.withFlags(), func(others field) error {
			f := append(field{ours}, others...)
			empty := f.resident()
			if err := f.load(fill{items, shape.step}); err != nil {
				return err
			}
			all = append(all, weighed{announce(result{"memory", shape.name, f.bytesPerItem(empty, items), true}), ours, empty[0]})
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	if len(all) > 0 {
		time.Sleep(b.rest)
	}
	t := b.resultTable("Resident bytes per item", nil)
	t[0] = append(t[0], "At rest", "Ratio")
	for _, w := range all {
		cells := w.cells()
		w.figures[0] = (float64(w.resting.Resident()) - w.empty) / float64(items)
		t.add(append(cells, figure(w.figures[0]), times(w.ratio()))...)
	}
	return t.String() + fmt.Sprintf("Each has %s items. Redstart is read again after at least %s of rest.\n", figure(float64(items)), b.rest), nil
}
