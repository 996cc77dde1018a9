package conformance

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/test/workload"
)

// footerBytes hold a payload's version and checksum.
const footerBytes = 10

// resealed gives another body the version of a payload, and the checksum that means "none".
func resealed(payload string, body []byte) string {
	return string(body) + payload[len(payload)-footerBytes:][:2] + "\x00\x00\x00\x00\x00\x00\x00\x00"
}

// offer reports whether RESTORE takes a payload. If it does, the value must be fit for use.
func (n *node) offer(s subject, payload string) (accepted bool) {
	n.t.Helper()
	if n.try("RESTORE", "offered", "0", payload).IsError() {
		if n.number("EXISTS", "offered") != 0 {
			n.t.Fatalf("%.200q is refused, and leaves a key", payload)
		}
		return false
	}
	n.do("RESTORE", "offered", "0", n.do("DUMP", "offered").Text, "REPLACE")
	n.run(slices.Concat(s.Read("offered"), s.Changes("offered", 1, 5)))
	n.do("DEL", "offered")
	return true
}

func TestCorruptPayloads(t *testing.T) {
	eachSample(t, func(n *node, s subject, original workload.Contents) {
		payload, random := n.do("DUMP", "k").Text, rand.New(rand.NewPCG(1, 2))
		body := []byte(payload[:len(payload)-footerBytes])
		if !n.offer(s, resealed(payload, body)) {
			n.t.Fatal("the sound payload is refused")
		}
		for range min(max(400_000/len(body), 8), 150) {
			cut := resealed(payload, body[:random.IntN(len(body))])
			if n.offer(s, cut) || !n.try("RESTORE", "k", "0", cut, "REPLACE").IsError() {
				n.t.Fatalf("%d bytes of %d are accepted", len(cut), len(payload))
			}
			// Counts and lengths are densest at the start.
			at := random.IntN(min(len(body), 4<<random.IntN(20)))
			damaged := slices.Clone(body)
			damaged[at] = []byte{0, 0x80, 0x81, 0xc3, 0xff, body[at] + 1, body[at] - 1, byte(random.Uint32())}[random.IntN(8)]
			n.offer(s, resealed(payload, damaged))
		}
		expectSame(n.t, "after refused replacements", original, n.read("k"))
	})
}

func FuzzRestore(f *testing.F) {
	n, all := start(f, f.TempDir()), subjects(f)
	for i, s := range all {
		for _, sample := range s.Samples {
			n.mustRun(sample.Build("k"))
			if payload := n.do("DUMP", "k").Text; len(payload) < 4<<10 {
				f.Add(uint8(i), []byte(payload))
			}
			n.do("DEL", "k")
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, payload []byte) {
		n.t = t
		if len(payload) > footerBytes {
			n.offer(all[int(which)%len(all)], resealed(string(payload), payload[:len(payload)-footerBytes]))
			n.expectNoMemory()
		}
	})
}
