package pattern

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem/memtest"
	"github.com/redstartdb/redstart/internal/base/table"
)

var choices = [256]string{'#': "0123456789", '%': "0123456789abcdef", '^': "0123456789ABCDEF", '*': "ghijklmnopqrstuvwxyzGHIJKLMN"}

// fill replaces each # of a form with a digit, % and ^ with a hexadecimal one of either case, and * with a letter.
func fill(random *rand.Rand, form string) []byte {
	name := []byte(form)
	for i, c := range name {
		if choice := choices[c]; choice != "" {
			name[i] = choice[random.IntN(len(choice))]
		}
	}
	return name
}

// store has every name vote, and checks its code.
func store(t testing.TB, patterns *Table, name []byte) []byte {
	code := patterns.Learn(new(Room), name, table.Hash(name)&^votingBits())
	if code != nil {
		check(t, patterns, code, name)
	}
	return code
}

func check(t testing.TB, patterns *Table, code, name []byte) {
	code, name = code[:len(code):len(code)], name[:len(name):len(name)]
	for _, spell := range []func(*Table, []byte, []byte) int{spell, spellByWords} {
		text := make([]byte, len(name)+SpareBytes)
		if n := spell(patterns, text[1:], code); n != len(name) || slices.Max(text) != 0 {
			t.Errorf("without room, %q has %d bytes and writes %q", name, n, text)
		}
		if got := text[:spell(patterns, text, code)]; !bytes.Equal(got, name) || !bothEqual(t, patterns, code, name) {
			t.Errorf("the code %x of %q spells %q, or is not equal to it", code, name, got)
		}
	}
	for n := range wordBytes + 1 {
		if !patterns.MayHave(code, StartOf(name[:n])) {
			t.Errorf("%q is not taken to start with its first %d bytes", name, n)
		}
	}
	if len(code) >= len(name) || len(code) > MaxCodeBytes {
		t.Errorf("%q takes %d bytes", name, len(code))
	}
}

func bothEqual(t testing.TB, patterns *Table, code, name []byte) bool {
	same := equal(patterns, code, name)
	if same != equalByWords(patterns, code, name) {
		t.Errorf("the kernel and its twin differ on %x and %q", code, name)
	}
	return same
}

func checkNeighbours(t testing.TB, patterns *Table, code, name []byte) {
	if bothEqual(t, patterns, code, name[1:]) || bothEqual(t, patterns, code, append(bytes.Clone(name), '0')) {
		t.Errorf("the code of %q stands for another length", name)
	}
	for bit := range 8 * len(name) {
		other := bytes.Clone(name)
		if other[bit/8] ^= 1 << (bit % 8); bothEqual(t, patterns, code, other) {
			t.Errorf("the code of %q stands for %q", name, other)
		}
		if code := patterns.Code(new(Room), other); code != nil {
			check(t, patterns, code, other)
		}
	}
}

func TestCommonShapesTakeLittleMoreThanWhatVaries(t *testing.T) {
	const uuid = "%%%%%%%%-%%%%-4%%%-%%%%-%%%%%%%%%%%%"
	shapes := []struct {
		form  string
		bytes int
	}{
		{"key:####", 5}, {"user:#######", 5}, {"########", 5}, {"u#######", 5}, {"order:####:items", 5}, {"key:############", 7},
		{"hits:###################", 11}, {"myapp:production:session:" + uuid, 17}, {strings.ReplaceAll(uuid, "%", "^"), 17},
		{"cache:v2:" + strings.Repeat("%", 40), 21}, {"sha256:" + strings.Repeat("%", 64), 33}, {"wallet:0x" + strings.Repeat("%", 40), 21},
		{"shop:{######}:cart", 5}, {"shop:{######}:seen", 5}, {"metrics:####-##-##:######", 8},
		{"myapp:production:token:" + strings.Repeat("*", 24), 25}, {"tenant:####:mail:********@example.com", 25},
		{"binary:prefix:\x00\x01****", 7}, {strings.Repeat("long:", 49) + "##########", 6},
	}
	random, patterns := rand.New(rand.NewPCG(1, 1)), new(Table)
	for range 500 {
		for _, shape := range shapes {
			store(t, patterns, fill(random, shape.form))
		}
	}
	for _, shape := range shapes {
		name := fill(random, shape.form)
		if code := store(t, patterns, name); code == nil || len(code) > shape.bytes {
			t.Errorf("%q takes %d bytes, want %d", name, len(code), shape.bytes)
		} else {
			checkNeighbours(t, patterns, code, name)
		}
	}
}

func TestOneNameTeachesNothing(t *testing.T) {
	patterns := new(Table)
	for range 100 {
		if store(t, patterns, []byte("lock:nightly-report:2024")) != nil {
			t.Fatal("a key that comes and goes has taken a number")
		}
	}
}

func TestEverChangingNamesAreBoundedAndCodesLast(t *testing.T) {
	patterns := new(Table)
	var codes sync.Map
	var writers sync.WaitGroup
	for writer := range 2 {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(2, uint64(writer)))
			for range maxPatterns {
				prefix := fill(random, strings.Repeat("*", 6+random.IntN(3)))
				for i := 0; i < 1000; i++ {
					name := fmt.Appendf(nil, "%s%d", prefix, 10000+i)
					if code := store(t, patterns, name); code != nil {
						codes.Store(string(name), code)
						break
					} else if i >= 2*votesToWin && patterns.isFull() {
						break
					}
				}
			}
		})
	}
	writers.Wait()
	if len(patterns.learner.known) != maxPatterns {
		t.Errorf("%d patterns, want %d", len(patterns.learner.known), maxPatterns)
	}
	for name, code := range codes.Range {
		check(t, patterns, code.([]byte), []byte(name.(string)))
	}
}

func TestPatternsCountAsDataAndStayASmallShareOfIt(t *testing.T) {
	const dataBytes = 16 << 20
	pool, _ := memtest.New(t)
	pool.Charge(dataBytes)
	defer pool.Charge(-dataBytes)
	random, fund := rand.New(rand.NewPCG(3, 3)), NewFund(pool)
	tables := []*Table{{Fund: fund}, {Fund: fund}, {Fund: fund}}
	for i, patterns := range tables {
		for range 200 {
			form := string(fill(random, strings.Repeat("*", 200))) + ":######"
			for range 4 * votesToWin {
				store(t, patterns, fill(random, form))
			}
		}
		if len(patterns.learner.known) == 0 {
			t.Errorf("table %d has learned nothing", i)
		}
	}
	const share = dataBytes / dataShare
	if bytes := pool.Used() - dataBytes; bytes < share/2 || bytes > int64(share+len(tables)*firstBytes) {
		t.Errorf("the patterns take %d bytes beside %d", bytes, dataBytes)
	}
	for _, patterns := range tables {
		patterns.Refund()
	}
	if bytes := pool.Used() - dataBytes; bytes != 0 {
		t.Errorf("%d bytes are left", bytes)
	}
}

func (t *Table) isFull() bool {
	t.learner.mu.Lock()
	defer t.learner.mu.Unlock()
	return len(t.learner.known) == maxPatterns
}

// tryTemplate makes a Pattern of the start of one name's template, and tries both names on it.
func tryTemplate(t *testing.T, name, other []byte, cut uint8) {
	if len(name) < MinBytes || len(name) > MaxBytes {
		return
	}
	template, patterns := appendTemplate(nil, name), new(Table)
	template = template[:max(len(template)-int(cut), 0)]
	for voter := range uint16(votesToWin) {
		patterns.vote(bytes.Clone(template), len(name), len(name), voter)
	}
	code := patterns.Code(new(Room), name)
	if (code != nil) != (len(patterns.learner.known) == 1) {
		t.Fatalf("%q does not fit its own template %q", name, template)
	} else if code == nil {
		return
	}
	check(t, patterns, code, name)
	checkNeighbours(t, patterns, code, name)
	if bothEqual(t, patterns, code, other) != bytes.Equal(name, other) {
		t.Errorf("the code of %q stands for %q", name, other)
	}
	if code := patterns.Code(new(Room), other); code != nil {
		check(t, patterns, code, other)
	}
}

func TestRandomTemplates(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 3000 {
		var form string
		for range 1 + random.IntN(6) {
			form += strings.Repeat(string("##%^*::-\x00\xff"[random.IntN(10)]), 1+random.IntN(1+random.IntN(16)))
		}
		tryTemplate(t, fill(random, form), fill(random, form), uint8(max(random.IntN(40)-25, 0)))
	}
}

func FuzzPattern(f *testing.F) {
	f.Add([]byte("user:12345"), []byte("user:1234:"), uint8(0))
	f.Add([]byte("s:0f8fad5b-d9cb-469f-a165-70867728950e:x"), []byte("s:0f8fad5b-d9cb-469f-a165-7086772895Ee:y"), uint8(1))
	f.Fuzz(tryTemplate)
}
