package pattern

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

const uuidForm = "%%%%%%%%-%%%%-%%%%-%%%%-%%%%%%%%%%%%"

func checkID(t *testing.T, text, other []byte) {
	code := CodeID(new(IDRoom), text[:len(text):len(text)])
	if code == nil {
		return
	}
	code = code[:len(code):len(code)]
	if got := SpellID(new(IDRoom), code); !bytes.Equal(got, text) || len(code) >= len(text) || len(code) > MaxIDCodeBytes {
		t.Fatalf("the code %x of %q spells %q", code, text, got)
	}
	for _, other := range [][]byte{other, text, text[:len(text)-1], text[:wordBytes], nil} {
		if got := CompareID(code, other); got != bytes.Compare(text, other) {
			t.Fatalf("%q compares to %q as %d", text, other, got)
		}
	}
}

func TestIDsTakeFourBitsForEachDigit(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for form, want := range map[string]int{
		uuidForm: 17, strings.ReplaceAll(uuidForm, "%", "^"): 17, "user:" + uuidForm: 22,
		strings.Repeat("%", 40): 21, "sha256:" + strings.Repeat("^", 64): 40, strings.Repeat("#", 19): 11, "#########": 6,
		"########": 0, "player:#########": 0, strings.Repeat("*", 32) + uuidForm: 0, strings.Repeat("%", 128): 0,
	} {
		text := fill(random, form)
		if code := CodeID(new(IDRoom), text); len(code) != want {
			t.Errorf("%q takes %d bytes, want %d", text, len(code), want)
		}
	}
}

func TestRandomIDs(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 20_000 {
		form := strings.Repeat("%", random.IntN(100))
		if random.IntN(2) == 0 {
			form = uuidForm
		}
		form = strings.Repeat("*", max(random.IntN(60)-25, 0)) + strings.ReplaceAll(form, "%", string("%^#"[random.IntN(3)]))
		text := fill(random, form)
		if len(text) > 0 && random.IntN(2) == 0 {
			text[random.IntN(len(text))] = byte(random.Uint32())
		}
		checkID(t, text, fill(random, form))
	}
}

func FuzzID(f *testing.F) {
	f.Add([]byte("u:0f8fad5b-d9cb-469f-a165-70867728950e"), []byte("u:0f8fad5b"))
	f.Add([]byte("1234567890123456789"), []byte("123456789012345678"))
	f.Fuzz(checkID)
}

func TestTheKernelSpellsUUIDsLikeItsTwin(t *testing.T) {
	for i := range 1 << 10 {
		var digits [uuidDigits / 2]byte
		for j := range digits {
			digits[j] = byte(i/2 + j*37)
		}
		var got, want [uuidBytes]byte
		gap := letterGap[lowerHex+i%2]
		spellUUID(&got, &digits, gap)
		spellUUIDByWords(&want, &digits, gap)
		if got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
