package durability

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestSaveOutlastsTheEndOfInput(t *testing.T) {
	dir := t.TempDir()
	conn, err := net.Dial("tcp", start(t, redstart, dir, "--appendonly", "no", "--save", "").Addr)
	must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "FLUSHALL\r\nINCR n\r\nSAVE\r\nINCR n\r\n")
	must(t, err)
	must(t, conn.(*net.TCPConn).CloseWrite())
	replies, err := io.ReadAll(conn)
	if string(replies) != "+OK\r\n:1\r\n+OK\r\n:2\r\n" {
		t.Errorf("got %q, %v", replies, err)
	}
	_, err = os.Stat(filepath.Join(dir, "dump.rdb"))
	must(t, err)
}

func TestAwkwardWritesAreReplayed(t *testing.T) {
	for name, c := range map[string]struct{ setUp, write, check, want string }{
		"sort by an expired field": {
			"RPUSH l 1; SET d x; HSET h1 f text g text; HPEXPIRE h1 1 FIELDS 1 f",
			"SORT l BY h*->f LIMIT 5 1 STORE d", "TYPE d", "none"},
		"source that expired during a pause": {
			"SET old x PX 1; SADD s a",
			"MULTI; CLIENT PAUSE 1 WRITE; SUNIONSTORE d s old; EXEC", "TYPE d", "set"},
		"overflow of a group's count": {
			"XADD x 1 a b; XSETID x 1 ENTRIESADDED 9223372036854775807; XADD x 2 a b; XGROUP CREATE x g 0",
			"XREADGROUP GROUP g c STREAMS x >", "TYPE x", "stream"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			s := start(t, redstart, dir)
			for _, commands := range []string{"DEBUG SET-ACTIVE-EXPIRE 0;" + c.setUp, c.write} {
				for command := range strings.SplitSeq(commands, ";") {
					s.do(command)
				}
				time.Sleep(5 * time.Millisecond)
			}
			s.Kill()
			if got := start(t, redstart, dir).do(c.check).Text; got != c.want {
				t.Errorf("%s: got %q, want %q", c.check, got, c.want)
			}
		})
	}
}
