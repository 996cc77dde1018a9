package durability

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func page(i int) string {
	return strings.Repeat(fmt.Sprintf(`<tr class="order-row"><td class="order-number">%d</td><td><a href="/orders/details?id=%d">Show the details</a></td></tr>`, i, i*7919), 48)
}

// A server may hold more than its memory, and files hold values as they are.
func TestDataThatFitsOnlyCompressedIsLoaded(t *testing.T) {
	testpeer.SkipUnlessThorough(t)
	if mem.Checked || runtime.GOOS != "linux" {
		t.Skip("it needs the real resident memory")
	}
	const pages, limit = 20_000, "100mb" // They take 120 MB.
	for name, c := range map[string]struct{ write, read, flags string }{
		"keys in a snapshot":   {"SET k# @", "GET k#", "--appendonly no"},
		"keys in the journal":  {"SET k# @", "GET k#", "--auto-aof-rewrite-percentage 0"},
		"a list in a snapshot": {"RPUSH k @", "LINDEX k #", "--appendonly no"},
		"a hash in a snapshot": {"HSET k # @", "HGET k #", "--appendonly no"},
	} {
		t.Run(name, func(t *testing.T) {
			command := func(form string, i int) []string {
				args := strings.Fields(strings.ReplaceAll(form, "#", strconv.Itoa(i)))
				if args[len(args)-1] == "@" {
					args[len(args)-1] = page(i)
				}
				return args
			}
			dir, flags := t.TempDir(), strings.Fields(c.flags)
			s := start(t, redstart, dir, flags...)
			for first := 0; first < pages; first += 100 {
				var batch [][]string
				for i := range 100 {
					batch = append(batch, command(c.write, first+i))
				}
				_, err := s.conn.Pipeline(batch...)
				must(t, err)
			}
			if strings.Contains(name, "snapshot") {
				s.do("SAVE")
			}
			s.Kill()
			s = start(t, redstart, dir, append(flags, "--max-resident-memory", limit)...)
			for i := 0; i < pages; i += 97 {
				if got, err := s.conn.Do(command(c.read, i)...); err != nil || got.Text != page(i) {
					t.Fatalf("page %d is %.40q, %v", i, got.Text, err)
				}
			}
		})
	}
}
