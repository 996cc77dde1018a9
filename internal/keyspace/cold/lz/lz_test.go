package lz

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
)

func record(r *rand.Rand) []byte {
	return fmt.Appendf(nil, `{"id":%d,"state":"%s","digest":"%016x%016x","note":"%s"}`,
		r.IntN(1e7), []string{"paid", "shipped", "cancelled"}[r.IntN(3)], r.Uint64(), r.Uint64(), bytes.Repeat([]byte("na"), r.IntN(30)))
}

func records(r *rand.Rand, n int) (all [][]byte) {
	for range n {
		all = append(all, record(r))
	}
	return all
}

func always() bool { return true }

// encoders are for Models without content, with some, and with the most.
var encoders = sync.OnceValue(func() (all []*Encoder) {
	r := rand.New(rand.NewPCG(1, 1))
	content := slices.Concat(records(r, 1000)...)
	for _, m := range []*Model{Untrained(nil), Train(nil, nil, always), Train(content[:3000], records(r, 300), always), Train(content[:MaxBytes], records(r, 300), always)} {
		all = append(all, NewEncoder(m))
	}
	return all
})

// decodeBothWays holds the kernel to the portable decoder, and both to their room. It returns nil for a damaged payload.
func decodeBothWays(t *testing.T, m *Model, length int, payload []byte) []byte {
	var texts [2][]byte
	for i, run := range []runner{(*Model).run, (*Model).runPortable} {
		const margin = 2 * stride
		all := bytes.Repeat([]byte{byte(i)}, RoomFor(length, payload)+2*margin)
		if room := all[margin : len(all)-margin]; m.decode(room, length, payload, run) {
			texts[i] = room[:length]
		}
		if outside := slices.Concat(all[:margin], all[len(all)-margin:]); bytes.Count(outside, []byte{byte(i)}) != len(outside) {
			t.Fatalf("decoder %d writes outside its room", i)
		}
	}
	if (texts[0] == nil) != (texts[1] == nil) || !bytes.Equal(texts[0], texts[1]) {
		t.Fatalf("the decoders differ on %x for %d bytes:\n%q\n%q", payload, length, texts[0], texts[1])
	}
	return texts[0]
}

func roundTrip(t *testing.T, e *Encoder, text []byte) (payload []byte) {
	payload = e.Encode(nil, text)
	if got := decodeBothWays(t, e.model, len(text), payload); got == nil || !bytes.Equal(got, text) {
		t.Fatalf("%q comes back as %q", text, got)
	}
	return payload
}

func noise(r *rand.Rand, n int) (text []byte) {
	for range n {
		text = append(text, byte(r.Uint32()))
	}
	return text
}

// patchwork has noise, runs, and pieces of the content and of itself, of any length.
func patchwork(r *rand.Rand, content []byte, length int) (text []byte) {
	for longest := 1 + r.IntN(16); len(text) < length; {
		n := 1 + r.IntN(1<<r.IntN(longest+1))
		switch kind := r.IntN(4); {
		case kind == 0 && len(content) > 0:
			start := []int{0, r.IntN(len(content)), max(len(content)-n, 0)}[r.IntN(3)]
			text = append(text, content[start:min(start+n, len(content))]...)
		case kind == 1 && len(text) > 0:
			for distance := 1 + r.IntN(min(len(text), 1<<r.IntN(17))); n > 0; n-- {
				text = append(text, text[len(text)-distance])
			}
		case kind == 2:
			text = append(text, record(r)...)
		default:
			text = append(text, noise(r, n)...)
		}
	}
	return text[:length]
}

func TestTextsComeBack(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, e := range encoders() {
		for length := range 600 {
			roundTrip(t, e, patchwork(r, e.model.content, length))
		}
		for range 20 {
			roundTrip(t, e, patchwork(r, e.model.content, MaxBytes-r.IntN(2)*r.IntN(MaxBytes)))
		}
		roundTrip(t, e, e.model.content)
		for period := 1; period <= 2*stride+1; period++ {
			text := bytes.Repeat(noise(r, period), MaxBytes/period)
			if payload := roundTrip(t, e, text); len(payload) > 2*period+32 {
				t.Errorf("%d bytes that repeat take %d", period, len(payload))
			}
		}
	}
}

func TestDamageStaysWithinTheRoom(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for _, e := range encoders() {
		for range 3000 {
			length := r.IntN(400)
			payload := e.Encode(nil, patchwork(r, e.model.content, length))
			switch at := r.IntN(len(payload)); r.IntN(3) {
			case 0:
				payload[at] ^= 1 << r.IntN(8)
			case 1:
				payload = payload[:at]
			default:
				length = r.IntN(400)
			}
			decodeBothWays(t, e.model, length, payload)
		}
	}
}

func TestContentAndTrainingEachGain(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	content, texts := slices.Concat(records(r, 30)...), records(r, 200)
	last := len(slices.Concat(texts...))
	for i, m := range []*Model{Untrained(nil), Untrained(content), Train(content, records(r, 500), always)} {
		e, size := NewEncoder(m), 0
		for _, text := range texts {
			size += len(roundTrip(t, e, text))
		}
		if size > last*9/10 {
			t.Errorf("Model %d takes %d bytes, after %d", i, size, last)
		}
		last = size
	}
}

func TestTrainingStopsWhenAsked(t *testing.T) {
	samples := records(rand.New(rand.NewPCG(5, 5)), 10)
	for allowed := 0; ; allowed += 7 {
		calls := 0
		m := Train(samples[0], samples, func() bool { calls++; return calls <= allowed })
		if calls > allowed+1 || (m == nil) != (calls > allowed) {
			t.Fatalf("with %d steps allowed, it has asked for %d; finished: %t", allowed, calls, m != nil)
		}
		if m != nil {
			return
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(record(rand.New(rand.NewPCG(6, 6))))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, e := range encoders() {
			roundTrip(t, e, text[:min(len(text), MaxBytes)])
		}
	})
}

func FuzzDecode(f *testing.F) {
	text := record(rand.New(rand.NewPCG(7, 7)))
	for _, e := range encoders() {
		f.Add(uint16(len(text)), e.Encode(nil, text))
	}
	f.Fuzz(func(t *testing.T, length uint16, payload []byte) {
		for _, e := range encoders() {
			decodeBothWays(t, e.model, int(length), payload)
		}
	})
}

func BenchmarkRecords(b *testing.B) {
	e, texts := encoders()[3], records(rand.New(rand.NewPCG(8, 8)), 8192)
	var payloads [][]byte
	for _, text := range texts {
		payloads = append(payloads, e.Encode(nil, text))
	}
	room := make([]byte, 4<<10)
	for name, work := range map[string]func(i int){
		"encode":   func(i int) { e.Encode(room[:0], texts[i]) },
		"decode":   func(i int) { e.model.Decode(room, len(texts[i]), payloads[i]) },
		"portable": func(i int) { e.model.decode(room, len(texts[i]), payloads[i], (*Model).runPortable) },
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				work(i % len(texts))
			}
		})
	}
}
