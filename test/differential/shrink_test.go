package differential

import (
	"slices"
	"testing"
	"time"

	"github.com/redstartdb/redstart/test/workload"
)

// shrinkTime bounds the search, which is slow when every try hangs or crashes the server.
const shrinkTime = 15 * time.Second

// shrink drops steps, and then repeated arguments, for as long as the same command still differs.
func shrink(episode workload.Episode, found *difference, run func(workload.Episode) *difference) *difference {
	giveUp := time.Now().Add(shrinkTime)
	stillDiffers := func(smaller workload.Episode) bool {
		if time.Now().After(giveUp) {
			return false
		}
		d := run(smaller)
		if d == nil || d.subject != found.subject {
			return false
		}
		found = d
		return true
	}
	for before := len(episode) + 1; len(episode) < before; {
		before = len(episode)
		episode = minimize(episode, stillDiffers)
		for _, step := range episode {
			for i := range step {
				shrinkArguments(&step[i], func() bool { return stillDiffers(episode) })
			}
		}
	}
	return found
}

func shrinkArguments(c *workload.Command, stillDiffers func() bool) {
	if c.Width == 0 {
		return
	}
	head := c.Args[:c.Head]
	keep := func(groups [][]string) { c.Args = slices.Concat(head, slices.Concat(groups...)) }
	keep(minimize(slices.Collect(slices.Chunk(c.Args[c.Head:], c.Width)), func(groups [][]string) bool {
		keep(groups)
		return len(groups) > 0 && stillDiffers()
	}))
}

// minimize removes ever shorter runs of items, last first, where the rest still fails.
func minimize[S ~[]E, E any](items S, fails func(S) bool) S {
	for size := len(items) / 2; size > 0; size /= 2 {
		for end := len(items); end > 0; end -= size {
			if rest := slices.Concat(items[:max(end-size, 0)], items[end:]); fails(rest) {
				items = rest
			}
		}
	}
	return items
}

func TestShrinkKeepsOnlyWhatMatters(t *testing.T) {
	var episode workload.Episode
	for range 50 {
		episode = append(episode, workload.Step{workload.Cmd("PING")})
	}
	episode[7][0] = workload.Command{Args: []string{"HSET", "h", "a", "1", "b", "2", "c", "3"}, Head: 2, Width: 2}
	episode[31][0] = workload.Cmd("HLEN", "h")
	run := func(e workload.Episode) *difference {
		var args []string
		for _, c := range e.Commands() {
			args = append(args, c.Args...)
		}
		if !slices.Contains(args, "b") || !slices.Contains(args, "HLEN") {
			return nil
		}
		return &difference{transcript: e.Commands(), subject: "HLEN"}
	}
	if got, want := shrink(episode, run(episode), run).String(), "HSET h b 2\nHLEN h\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
