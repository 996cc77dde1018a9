package aof

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

func command(args ...string) string { return string(resp.AppendCommand(nil, args...)) }

func read(r io.Reader) (applied string, dropped int, err error) {
	dropped, err = ReadCommands(r, 0, func(commands []byte) error {
		applied += string(commands)
		return nil
	})
	return applied, dropped, err
}

func TestEveryTruncationKeepsWholeTransactions(t *testing.T) {
	set, transaction := command("SET", "#k", "v"), command("MULTI")+command("INCR", "a")+command("INCR", "b")+command("exec")
	file := "#TS:1\r\n" + set + transaction + "#TS:2\r\n" + set
	prefixes := []string{"", set, set + transaction, set + transaction + set}
	for n := range len(file) + 1 {
		whole, _, err := read(strings.NewReader(file[:n]))
		slow, dropped, slowErr := read(iotest.OneByteReader(strings.NewReader(file[:n])))
		if err != nil || slowErr != nil || whole != slow || !slices.Contains(prefixes, whole) {
			t.Fatalf("%d bytes gave %q, %v and %q, %v", n, whole, err, slow, slowErr)
		}
		if n == len(file) && (whole != prefixes[3] || dropped != 0) {
			t.Errorf("the whole file gave %q, less %d bytes", whole, dropped)
		}
	}
}

func TestUnpairedMultiAndExecAreLeftOut(t *testing.T) {
	multi, incr, exec := command("MULTI"), command("INCR", "a"), command("EXEC")
	if got, _, err := read(strings.NewReader(exec + multi + multi + incr + exec + exec + incr)); err != nil || got != multi+incr+exec+incr {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestGarbageNamesItsOffset(t *testing.T) {
	if _, _, err := read(strings.NewReader(command("PING") + "oops")); err == nil || !strings.Contains(err.Error(), "offset 14") {
		t.Errorf("got %v", err)
	}
}

func TestFind(t *testing.T) {
	for manifest, want := range map[string][]string{
		"file old seq 1 type h\r\n\r\nfile \"a b\" seq 2 type i\r\n# note\r\nfile base seq 2 type b\r\n": {"/d/base", "/d/a b"},
		"file ../x seq 1 type b\n": nil,
		"file x seq 1 type q\n":    nil,
		"":                         nil,
	} {
		sim := vfs.NewSim()
		if err := sim.Mkdir("/d"); err != nil {
			t.Fatal(err)
		}
		err := vfs.Publish(sim, "/d/f.manifest", func(w io.Writer) error {
			_, err := io.WriteString(w, manifest)
			return err
		})
		if got, findErr := Find(sim, "/", "d", "f"); err != nil || !slices.Equal(got, want) || (findErr == nil) != (want != nil) {
			t.Errorf("%q gave %q, %v", manifest, got, findErr)
		}
	}
}

func FuzzReadCommands(f *testing.F) {
	f.Add([]byte("#TS:1\r\n" + command("MULTI") + command("SET", "k", "v") + command("EXEC") + "*1\r\n$9999999999\r\n"))
	f.Fuzz(func(t *testing.T, file []byte) {
		whole, _, err := read(bytes.NewReader(file))
		slow, _, slowErr := read(iotest.OneByteReader(bytes.NewReader(file)))
		if err == nil && slowErr == nil && whole != slow {
			t.Fatalf("%q when read at once, %q byte by byte", whole, slow)
		}
	})
}
