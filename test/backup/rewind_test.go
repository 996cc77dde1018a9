package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/redstartdb/redstart/test/grouptest"
)

func testRewind(r rig) {
	server, g := r.start(), r.group(3)
	follower := g.Others(g.Leader())[0]
	r.rewind(server.Addr, server.Addr, server.Dir)
	r.rewind(g.Leader().Addr, follower.Addr, follower.Dir)
}

// rewind writes to one server, and goes back in the directory of another, which may be the same.
func (r rig) rewind(writer, keeper, dir string) {
	snapshots := func() string {
		files, _ := filepath.Glob(filepath.Join(dir, "*", "snapshot*.rdb"))
		if info, err := os.Stat(append(files, "")[0]); err == nil && len(files) == 1 {
			return fmt.Sprint(files, info.ModTime())
		}
		return ""
	}
	steps := 0
	compact := func() {
		steps++
		r.do(writer, fmt.Sprint("SET step ", steps))
		r.await(keeper, "READONLY; GET step", fmt.Sprint(steps))
		old := snapshots()
		r.do(keeper, "BGREWRITEAOF")
		grouptest.Eventually(r.T, "a compaction", func() bool { return snapshots() != old && snapshots() != "" })
		r.await(keeper, "INFO persistence", "aof_rewrite_in_progress:0")
	}
	find := func(args ...string) (position string) {
		r.Helper()
		output := r.succeeds(r.server, append([]string{"journal", dir}, args...)...)
		found := regexp.MustCompile(`(?m)^> (\S+)`).FindAllStringSubmatch(output, -1)
		if len(found) != 1 || strings.ContainsAny(output, "\x1b\a\r\u202e") {
			r.Fatalf("want one command, as plain text: %q", output)
		}
		return found[0][1]
	}
	before := func(position string) string {
		out := filepath.Join(r.TempDir(), "new")
		// The real server's flags must not bring the rebuilding one to its directory or its peers.
		r.succeeds(r.server, "rewind", dir, position, out, "--dir", dir, "--port", portOf(keeper), "--replicaof", "127.0.0.1 "+portOf(writer),
			"--group", keeper, "--http-addr", keeper)
		r.fails("is not empty", r.server, "rewind", dir, position, out)
		return r.start("--dir", out).Addr
	}
	history := filepath.Join(dir, "journal-history")

	r.do(writer, "SET forgotten 1; DEL forgotten")
	compact()
	r.fails("no such command", r.server, "journal", dir, "--key", "forgotten")
	r.do(keeper, "CONFIG SET journal-retention 3600")
	r.try(writer, sample(100)...)
	compact()
	r.try(writer, []string{"SET", "large", strings.Repeat("x", 3<<20)}, []string{"FUNCTION", "LOAD", library},
		[]string{"SELECT", "3"}, []string{"SET", "\x1b[2J\a\r\n\u202e", "\xff"})
	whole := r.contents(16, writer)
	r.do(writer, "MULTI; SET partner 1; DEL s0; EXEC")
	deleted := r.contents(16, writer)
	r.do(writer, "FLUSHALL")
	compact()
	compact()
	flush := find("--command", "FLUSHALL", "--context", "9")
	r.same(deleted, r.contents(16, before(flush)))
	old := before(find("--command", "del,unlink", "--key", "s0"))
	r.same(whole, r.contents(16, old))
	r.expect(old, "FCALL seven 0", "7")
	r.fails("no command that is kept", r.server, "rewind", dir, flush+"0", r.TempDir())

	r.do(keeper, "CONFIG SET journal-retention 0")
	grouptest.Eventually(r.T, "the history to go", func() bool {
		_, err := os.Stat(history)
		return os.IsNotExist(err)
	})
	r.fails("no longer", r.server, "rewind", dir, flush, r.TempDir())
}
