package spelling

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	for word, want := range map[string]int{"port": 0, "prot": 1, "por": 1, "sports": 2, "pxrx": 2} {
		if got, edits := Nearest(word, []string{"maxmemory", "port"}); got != "port" || edits != want {
			t.Errorf("%s: got %s after %d edits, want port after %d", word, got, edits, want)
		}
	}
	if got, edits := Nearest(strings.Repeat("a", 1<<20), []string{"a"}); got != "" || edits <= MaxSlips {
		t.Errorf("a huge word is near %q", got)
	}
}
