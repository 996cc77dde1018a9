package resp

import (
	"bytes"
	"testing"
)

func TestBulksMatchesBulk(t *testing.T) {
	source := bytes.Repeat([]byte("0123456789"), 8)
	var together, apart Writer
	for n := range len(source) {
		texts := [][]byte{source[:n], source[n:], source[:n:n]}
		together.Bulks(texts)
		for _, text := range texts {
			apart.Bulk(text)
		}
	}
	if !bytes.Equal(together.Buf, apart.Buf) {
		t.Fatalf("got %q, want %q", together.Buf, apart.Buf)
	}
}

func TestStringsAreLeftOutOnceGrowthIsRefused(t *testing.T) {
	const pairs, header = 20_000, len("*2\r\n")
	text := make([]byte, 30, 32)
	for name, write := range map[string]func(*Writer){
		"Bulk":  func(w *Writer) { w.Bulk(text) },
		"Bulks": func(w *Writer) { w.Bulks([][]byte{text}) },
	} {
		w := Writer{MayGrow: func(int) bool { return false }}
		for range pairs {
			w.Array(2)
			write(&w)
		}
		if !w.Overflowed || len(w.Buf) > 2*LargeReplyBytes+pairs*header {
			t.Errorf("%s: the replies have %d bytes, and Overflowed is %v", name, len(w.Buf), w.Overflowed)
		}
	}
}
