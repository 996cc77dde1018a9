package replica

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// The backlog is held against a slice that keeps the whole stream.
func TestCursorsReadTheStream(t *testing.T) {
	const limit = 100 << 10
	settings, err := config.Parse([]string{"--repl-backlog-size", "20kb", "--client-output-buffer-limit", "replica 100kb 0 0"})
	if err != nil {
		t.Fatal(err)
	}
	memory := budgetOf(t, 0)
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		b := &backlog{settings: settings, memory: memory}
		var log *journal.Log
		if rapid.Bool().Draw(t, "journal") {
			fs := vfs.NewSim()
			must(vfs.EnsureDir(fs, "/log"))
			log, _, err = journal.Open(fs, "/log", journal.Options{After: journal.Point{Offset: 777}, SegmentBytes: 50 << 10, ReserveBytes: 1 << 10})
			must(err)
		}
		var stream []byte
		var cursors []*cursor
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				from := len(stream)
				for range rapid.IntRange(1, 3*chunkBytes).Draw(t, "size") {
					stream = append(stream, byte(len(stream)%251))
				}
				if log != nil {
					must(log.Append(journal.Entry{Kind: journal.Effects, Data: stream[from:]}))
				}
				b.tap(journal.Batch{Data: stream[from:]}, log)
			},
			"compact": func(*rapid.T) {
				if log != nil {
					must(errors.Join(log.Roll(), log.Trim(log.End().Index)))
				}
			},
			"open": func(t *rapid.T) {
				behind := rapid.IntRange(0, len(stream)).Draw(t, "behind")
				if c := b.open(int64(len(stream)-behind), func(error) {}); c != nil {
					cursors = append(cursors, c)
				} else if behind <= 20<<10 {
					t.Fatal("repl-backlog-size was not kept")
				}
			},
			"read": func(t *rapid.T) {
				if len(cursors) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(cursors)-1).Draw(t, "cursor")
				rest, buf := stream[cursors[i].offset:], make([]byte, rapid.IntRange(1, 4*chunkBytes).Draw(t, "size"))
				switch n, err := cursors[i].readReady(buf); {
				case errors.Is(err, errOverMemory) && len(rest) > limit && (log == nil || cursors[i].offset < b.disk.from):
					cursors[i].close()
					cursors = slices.Delete(cursors, i, i+1)
				case err != nil || !bytes.HasPrefix(rest, buf[:n]) || n == 0 && len(rest) > 0:
					t.Fatalf("read %d of the %d bytes that were due: %v", n, len(rest), err)
				}
			},
			"": func(t *rapid.T) {
				if held := b.end - b.start; held > limit+2*chunkBytes {
					t.Fatalf("memory holds %d bytes", held)
				}
			},
		})
	})
}
