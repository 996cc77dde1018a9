package differential

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/workload"
)

var (
	seed         = flag.Uint64("seed", 1, "seed of the random commands")
	commandCount = flag.Int("commands", 500_000, "how many commands to send")
	families     = flag.String("families", "", "families to send, of "+strings.Join(workload.Families(), ",")+" (default all)")
	skipCommands = flag.String("skip-commands", "", "commands to leave out, separated by commas")
	candidate    = flag.String("candidate", "", "server program to test (default a build of cmd/redstart)")
	maxReports   = flag.Int("reports", 5, "stop after differences in this many commands")
)

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' })
}

func TestAgainstRedis(t *testing.T) {
	t.Setenv("LC_ALL", "C") // Redis's SORT ALPHA follows the locale.
	names, start := commaList(*families), testpeer.Redis.Start
	if slices.ContainsFunc(workload.ModuleFamilies(), func(name string) bool { return slices.Contains(names, name) }) {
		start = testpeer.StartModules
	}
	redis := start(t)
	startPair(t, redis, candidateProgram(t), len(names) == 0).compare(newGenerator(t, names...), *commandCount)
}

// TestAgainstModules runs each of the modules' families alone. -families mixes them with others.
func TestAgainstModules(t *testing.T) {
	if *families != "" {
		t.Skip("-families is for TestAgainstRedis")
	}
	redis := testpeer.StartModules(t)
	program := candidateProgram(t)
	for _, name := range workload.ModuleFamilies() {
		t.Run(name, func(t *testing.T) {
			generator := newGenerator(t, name)
			if lacking := workload.Lacking(redis.Addr, generator.Episode(0).Commands()); lacking != "" {
				t.Skip("the peer lacks " + lacking)
			}
			startPair(t, testpeer.StartModules(t), program, false).compare(generator, *commandCount/10)
		})
	}
}

func newGenerator(t *testing.T, names ...string) *workload.Generator {
	generator, err := workload.New(*seed, names...)
	if err != nil {
		t.Fatal(err)
	}
	return generator
}

// compare plays episodes until it has sent enough commands, and reports the differences.
func (p *pair) compare(generator *workload.Generator, commands int) {
	skipped := commaList(strings.ToUpper(*skipCommands))
	reported := map[string]bool{}
	sent := 0
	for n := 0; sent < commands && len(reported) < *maxReports; n++ {
		episode := slices.DeleteFunc(generator.Episode(n), func(step workload.Step) bool {
			return slices.ContainsFunc(step, func(c workload.Command) bool { return slices.Contains(skipped, c.Name()) })
		})
		sent += len(episode.Commands())
		found := p.run(episode)
		if found == nil || reported[found.subject] {
			continue
		}
		reported[found.subject] = true
		found = shrink(episode, found, p.run)
		p.t.Errorf("seed %d, episode %d:\n%s", *seed, n, found)
	}
	p.t.Logf("sent %d commands", sent)
}

// A difference is a transcript, and how the servers disagree at its end.
type difference struct {
	transcript []workload.Command
	subject    string // the last command's name, or "contents"
	detail     string
}

func (d *difference) String() string {
	var text strings.Builder
	for _, c := range d.transcript {
		fmt.Fprintln(&text, c)
	}
	return text.String() + d.detail
}

// A pair is the reference and the server under test.
type pair struct {
	t                *testing.T
	program          string
	redis, candidate *testpeer.Process
	// Reading everything takes commands of every family. A part of them has the episode's own reading back.
	readsAll bool
}

func candidateProgram(t *testing.T) string {
	if *candidate != "" {
		return *candidate
	}
	return testpeer.BuildRedstart(t)
}

func startPair(t *testing.T, redis *testpeer.Process, program string, readsAll bool) *pair {
	p := &pair{t: t, program: program, redis: redis, readsAll: readsAll}
	p.startCandidate()
	return p
}

func (p *pair) startCandidate() {
	p.candidate = testpeer.StartProgram(p.t, p.program, testpeer.RedstartFlags("--save", "", "--appendonly", "no")...)
}

// An outcome is what one server made of an episode.
type outcome struct {
	replies  []workload.Reply
	contents workload.Contents
	err      error
}

func (p *pair) play(addr string, commands []workload.Command) (o outcome) {
	client, err := workload.Dial(addr)
	if err != nil {
		return outcome{err: err}
	}
	defer client.Close()
	o.replies, o.err = client.Do(commands...)
	withoutSearchCodes(o.replies)
	if o.err == nil && p.readsAll {
		o.contents, o.err = workload.ReadAll(addr)
	}
	return o
}

func withoutSearchCodes(replies []workload.Reply) {
	for i := range replies {
		if r := &replies[i]; r.IsError() {
			r.Text = testpeer.WithoutSearchCode(r.Text)
		} else {
			withoutSearchCodes(r.Items)
		}
	}
}

// run plays an episode on both servers, emptied, and returns their first difference, if any.
func (p *pair) run(episode workload.Episode) *difference {
	commands := append([]workload.Command{workload.Cmd("FLUSHALL")}, episode.Commands()...)
	var want outcome
	var reference sync.WaitGroup
	reference.Go(func() { want = p.play(p.redis.Addr, commands) })
	got := p.play(p.candidate.Addr, commands)
	reference.Wait()
	if want.err != nil {
		p.t.Fatalf("Redis failed at %.500s: %v\n%.3000s", commands[min(len(want.replies), len(commands)-1)], want.err, p.redis.Output())
	}
	if got.err != nil {
		// A crash loses the replies to earlier commands too, so it cannot be pinned on one.
		detail := fmt.Sprintf("after %d replies: %v\n%.3000s", len(got.replies), got.err, p.candidate.Output())
		p.startCandidate()
		if i := workload.FirstDifference(commands, want.replies, got.replies); i < 0 || i == len(got.replies) {
			return &difference{commands, "failure", detail}
		}
	}
	if i := workload.FirstDifference(commands, want.replies, got.replies); i >= 0 {
		if slices.Contains(commands[i].Args, workload.LastDump) && want.replies[i].Text == "ERR Bad data format" {
			return nil // Redis 8.8 cannot restore its own dump of a stream whose last chunk was emptied by XDEL and XTRIM.
		}
		return &difference{commands[:i+1], commands[i].Name(), workload.Contrast(want.replies[i], got.replies[i])}
	}
	if detail := want.contents.AllowForClock().Diff(got.contents); detail != "" {
		return &difference{commands, "contents", "then they differ in " + detail}
	}
	return nil
}
