package replica

import (
	"bufio"
	"bytes"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
)

// A transfer yields exactly the snapshot, however it is framed and arrives, and fails if that is cut short.
func FuzzTransfer(f *testing.F) {
	mark := strings.Repeat("ab", idLength/2-1) + "yz"
	f.Add([]byte("REDIS0014"), uint8(0))
	f.Add([]byte(strings.Repeat("ab", 100)+mark[:idLength-1]), uint8(7))
	f.Fuzz(func(t *testing.T, file []byte, bufferSize uint8) {
		if len(file) == 0 || bytes.Contains(file, []byte(mark)) {
			t.Skip()
		}
		for header, sent := range map[string]string{"$EOF:" + mark: string(file) + mark, "$" + strconv.Itoa(len(file)): string(file)} {
			read := func(wire io.Reader) (got, rest []byte, err error) {
				in := bufio.NewReaderSize(wire, idLength+int(bufferSize))
				transfer, err := newTransfer(header, in)
				if err == nil {
					got, err = io.ReadAll(transfer)
				}
				rest, _ = io.ReadAll(in)
				return got, rest, err
			}
			for _, wire := range []io.Reader{io.MultiReader(strings.NewReader(sent), strings.NewReader("stream")), iotest.OneByteReader(strings.NewReader(sent + "stream"))} {
				if got, rest, err := read(wire); err != nil || !bytes.Equal(got, file) || string(rest) != "stream" {
					t.Fatalf("%s: got %q, leaving %q: %v", header, got, rest, err)
				}
			}
			if _, _, err := read(strings.NewReader(sent[:len(sent)-1])); err == nil {
				t.Fatalf("%s: a short transfer passed", header)
			}
		}
	})
}

func FuzzOffer(f *testing.F) {
	id := strings.Repeat("f", idLength)
	for _, line := range []string{"+CONTINUE", "+CONTINUE " + id, "+FULLRESYNC " + id + " 7", "+FULLRESYNC " + id + " -1", "+FULLRESYNC x 1", "-ERR"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if o, ok := parseOffer(line, streamPoint{id, 5, 1}); ok && (!validID(o.id) || o.offset < 0 || !o.full && (o.offset != 5 || o.db != 1)) {
			t.Fatalf("accepted %+v", o)
		}
	})
}
