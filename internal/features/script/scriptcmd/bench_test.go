package scriptcmd_test

import (
	"os"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/engine"
)

// bulk runs a command whose reply is a string.
func bulk(e *engine.Engine, args ...string) string {
	_, text, _ := strings.Cut(do(e, args...), "\r\n")
	return strings.TrimSuffix(text, "\r\n")
}

// BenchmarkJobQueue runs testdata/queue.lua, which makes twenty calls.
func BenchmarkJobQueue(b *testing.B) {
	source, err := os.ReadFile("testdata/queue.lua")
	must(b, err)
	e := newEngine(b)
	options := bulk(e, "eval", `return cmsgpack.pack({token = '270fdb1e-8426-4c5b-8575-cb5d605cde1d', worker = 'mailer', lease = 30000,
		keep = {count = 1000}, retry = {attempts = 3, backoff = 'fixed'}, urgent = false, unique = false, tag = '', weight = 1})`, "0")
	request := []byte(encode("evalsha", bulk(e, "script", "load", string(source)), "6",
		"jobs:counter", "jobs:waiting", "jobs:running", "jobs:finished", "jobs:events", "jobs:settings",
		"jobs:", "1800000000000", `{"user":20,"template":"welcome"}`, options))
	s := e.NewSession()
	b.ReportAllocs()
	for b.Loop() {
		s.Reply.Reset()
		if s.Feed(request); s.Reply.Buf[0] != '*' {
			b.Fatalf("got %q", s.Reply.Buf)
		}
	}
}
