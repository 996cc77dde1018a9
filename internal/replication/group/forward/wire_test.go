package forward

import (
	"bytes"
	"testing"
)

// FuzzHeader demands that a header is refused, or is the one that its message would be sent with.
func FuzzHeader(f *testing.F) {
	for _, m := range []message{{kind: alive}, {kind: run, flags: resp3 | watching, db: 9, session: 1 << 40, size: 2, entry: 77, body: []byte("PING\r\n")}} {
		w := newWire(nil, nil)
		w.send(m, nil)
		f.Add(w.unsent)
	}
	f.Add(bytes.Repeat([]byte{0xff}, headerBytes))
	f.Fuzz(func(t *testing.T, text []byte) {
		if len(text) < headerBytes {
			return
		}
		m, size, ok := parseHeader(text)
		if !ok || size > 1<<10 {
			return
		}
		w := newWire(nil, nil)
		w.send(m, make([]byte, size))
		if m.size < 0 || !bytes.Equal(w.unsent[:headerBytes], text[:headerBytes]) {
			t.Errorf("%x was read as %+v, which is sent as %x", text, m, w.unsent)
		}
	})
}
