package server

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tryStart(t testing.TB, flags ...string) (*Server, error) {
	t.Helper()
	base := []string{"--port", strconv.Itoa(testpeer.FreePort(t)), "--dir", t.TempDir(), "--save", "", "--appendonly", "no"}
	settings, err := config.Parse(slices.Concat(base, flags))
	check(t, err)
	s, err := Start(Options{Config: settings, Log: slog.New(slog.DiscardHandler)})
	if err == nil {
		t.Cleanup(func() { check(t, s.Close()) })
	}
	return s, err
}

func start(t testing.TB, flags ...string) *Server {
	t.Helper()
	s, err := tryStart(t, flags...)
	check(t, err)
	return s
}

// A visitor is a client whose failures end the test.
type visitor struct {
	*client.Conn
	t      testing.TB
	socket net.Conn
}

func visitAt(t testing.TB, network, address string, secure *tls.Config) visitor {
	t.Helper()
	socket, err := net.Dial(network, address)
	check(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	check(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	if secure == nil {
		return visitor{client.New(socket), t, socket}
	}
	secure = secure.Clone()
	secure.ServerName = "127.0.0.1"
	return visitor{client.New(tls.Client(socket, secure)), t, socket}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func visit(t testing.TB, s *Server) visitor {
	return visitAt(t, "tcp", loopback(s.Engine.Config.Load().Port), nil)
}

func (v visitor) do(args ...string) client.Value {
	v.t.Helper()
	reply, err := v.Do(args...)
	check(v.t, err)
	return reply
}

func (v visitor) fails(want string, args ...string) {
	v.t.Helper()
	if _, err := v.Do(args...); err == nil || !strings.Contains(err.Error(), want) {
		v.t.Fatalf("%.60q gave %v, want %q", args, err, want)
	}
}

// expectClosed reads to the end of the stream, and returns how much that was.
func (v visitor) expectClosed() int64 {
	v.t.Helper()
	n, err := io.Copy(io.Discard, v.Reader)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		v.t.Fatal("the connection is still open")
	}
	return n
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func TestHTTPOnTheDataPortIsDropped(t *testing.T) {
	s := start(t)
	for _, head := range []string{"POST / HTTP/1.1\r\n", "GET / HTTP/1.1\r\nhost: example\r\n"} {
		browser := visit(t, s)
		_, err := io.WriteString(browser.socket, head+"\r\nSET planted 1\r\n")
		check(t, err)
		if n := browser.expectClosed(); n > 0 || visit(t, s).do("EXISTS", "planted").Int != 0 {
			t.Errorf("%q got %d bytes of replies, or its body ran", head, n)
		}
	}
}

func TestTheLogOfARefusalNamesTheRefusedCommand(t *testing.T) {
	s := start(t, "--user", "shop", "on", "nopass", "~*", "+set")
	v := visit(t, s)
	v.do("AUTH", "shop", "any")
	v.fails("NOPERM", "GET", "k")
	entry := visit(t, s).do("ACL", "LOG").At(0)
	for i := 0; entry.At(i).Text != ""; i += 2 {
		if entry.At(i).Text == "client-info" && strings.Contains(entry.At(i+1).Text, " cmd=get ") {
			return
		}
	}
	t.Error(entry)
}
