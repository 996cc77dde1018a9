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
