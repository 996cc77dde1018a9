package manual

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

var update = flag.Bool("update", false, "write the server's replies into the pages")

// sessions cuts a page into the runs of blocks that are followed on the same servers.
func sessions(p *page) (all [][]*block) {
	for i, b := range p.blocks {
		if i == 0 || scenes[p.path].bySection && b.section != p.blocks[i-1].section {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], b)
	}
	return all
}

func TestExamples(t *testing.T) {
	bin := installPrograms(t)
	t.Run("SentinelClient", func(t *testing.T) { testSentinelClient(t, filepath.Join(bin, "redstart")) })
	t.Run("OnRedis", func(t *testing.T) { replayOnPeer(t, bin, testpeer.Redis.Start(t)) })
	t.Run("OnRedisWithModules", func(t *testing.T) { replayOnPeer(t, bin, testpeer.StartModules(t)) })
	for _, p := range readPages(t) {
		if *update {
			t.Cleanup(func() { rewrite(t, p) })
		}
		for _, blocks := range sessions(p) {
			t.Run(filepath.Base(p.path)+"/"+blocks[0].section, func(t *testing.T) {
				t.Parallel()
				r, scene := newReader(t, bin), scenes[p.path]
				if scene.before != nil {
					scene.before(r)
				}
				for _, b := range blocks {
					r.follow(b)
				}
				r.place = "after " + p.path
				r.shell(scene.after)
			})
		}
	}
}

func (r *reader) follow(b *block) {
	switch r.place = b.place; b.kind {
	case "redis":
		r.needServer()
		if got := r.replay(b.text); *update {
			b.text = got
		} else if got != b.text {
			r.fail("the replies differ; if these are right, run with -update:\n%s", got)
		}
	case "sh":
		r.shell(b.text)
	case "conf":
		r.configure("redstart.conf", b.text)
		r.shell("redstart redstart.conf")
	case "output":
		r.expectOutput(b.text)
	case "go":
		r.checkGoSnippet(b.text)
	case "syntax":
		r.checkSyntax(b.text)
	default:
		r.fail("no test runs a block of the kind %q: see docs/testing.md", b.kind)
	}
}

func rewrite(t *testing.T, p *page) {
	source := slices.Clone(p.source)
	for _, b := range slices.Backward(p.blocks) {
		if b.kind == "redis" {
			source = slices.Replace(source, b.start, b.end, []byte(b.text)...)
		}
	}
	check(t, os.WriteFile(filepath.Join(root, p.path), source, 0o644))
}

// replayOnPeer replays each session for as long as it has only commands that the peer knows.
// Search is left out, as no peer has the release of its module that Redstart follows.
func replayOnPeer(t *testing.T, bin string, peer *testpeer.Process) {
	t.Parallel()
	r := newReader(t, bin)
	r.ports[defaultPort] = peer.Port
	for _, p := range readPages(t) {
		for _, blocks := range sessions(p) {
			if blocks[0].kind != "redis" || scenes[p.path].before != nil {
				continue
			}
			r.replay("> FLUSHALL\n")
			for _, b := range blocks {
				if b.kind != "redis" || strings.Contains(b.text, "> FT.") {
					break
				}
				r.place = b.place
				got := r.replay(b.text)
				if strings.Contains(got, "ERR unknown command") {
					break
				}
				if got != b.text {
					t.Errorf("%s: Redis replies:\n%s", b.place, got)
				}
			}
		}
	}
}
