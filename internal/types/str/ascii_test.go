package str

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
)

func TestShortTextReadsBackInEitherForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.ByteMax(127), asciiHeadBytes-1, maxASCIIBytes+1).Draw(t, "text")
		if rapid.Bool().Draw(t, "with a top bit") {
			text[rapid.IntRange(0, len(text)-1).Draw(t, "at")] |= 0x80
		}
		cell := valuetest.New(t).Cell("k")
		s := Of(cell)
		s.Set(text, 0)
		if got := s.Bytes(new(value.Digits)); !bytes.Equal(got, text) || !bytes.Equal(s.Element().Append(nil), text) || s.Len() != len(text) {
			t.Fatalf("%q reads as %q", text, got)
		}
		if isShortASCII(text) && len(cell.Packed()) >= len(text) {
			t.Fatalf("%q takes %d bytes", text, len(cell.Packed()))
		}
		if got := s.Edit(0, len(text)+1); !bytes.Equal(got, append(text, 0)) {
			t.Fatalf("%q is edited as %q", text, got)
		}
	})
}
