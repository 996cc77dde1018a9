package durability

import (
	"io"
	"net"
	"os"
	"path/filepath"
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

// A replay sees fields that were past their expiry when the command ran.
func TestSortByExpiredFieldIsReplayed(t *testing.T) {
	dir := t.TempDir()
	s := start(t, redstart, dir)
	for _, command := range []string{"DEBUG SET-ACTIVE-EXPIRE 0", "RPUSH l 1", "SET d x", "HSET h1 f text g text", "HPEXPIRE h1 1 FIELDS 1 f"} {
		s.do(command)
	}
	time.Sleep(5 * time.Millisecond)
	s.do("SORT l BY h*->f LIMIT 5 1 STORE d")
	s.Kill()
	if start(t, redstart, dir).do("EXISTS d").Int != 0 {
		t.Error("the destination is back")
	}
}
