package server

import (
	"crypto/tls"
	"math/rand/v2"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/config/tlsconf"
	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func startTLS(t testing.TB, id tlstest.Identity, flags ...string) (*Server, func(*tls.Config) visitor) {
	port := testpeer.FreePort(t)
	s := start(t, append(append(id.Flags(), flags...), "--tls-port", strconv.Itoa(port))...)
	return s, func(c *tls.Config) visitor { return visitAt(t, "tcp", loopback(port), c) }
}

func (v visitor) expectRefused() {
	v.t.Helper()
	if _, err := v.Do("PING"); err == nil {
		v.t.Fatal("the client was served")
	}
}

// Replies of every size outrun the socket, so records are cut at every kind of place.
func TestTLSKeepsRepliesWholeAndInOrder(t *testing.T) {
	id := tlstest.New(t)
	_, connect := startTLS(t, id)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		id.Client.MaxVersion = version
		v, random := connect(id.Client), rand.New(rand.NewPCG(1, uint64(version)))
		var texts []string
		for i := range 400 {
			texts = append(texts, strings.Repeat(strconv.Itoa(i), random.IntN(1<<random.IntN(19))))
			v.Send("ECHO", texts[i])
		}
		check(t, v.Flush())
		for i, want := range texts {
			if reply, err := v.Receive(); err != nil || reply.Text != want {
				t.Fatalf("reply %d has %d bytes, want %d: %v", i, len(reply.Text), len(want), err)
			}
		}
		v.do("QUIT")
		v.expectClosed()
	}
}

func TestTLSBlocksAndPushes(t *testing.T) {
	id := tlstest.New(t)
	s, connect := startTLS(t, id)
	v := connect(id.Client)
	v.do("BLPOP", "nothing", "0.01")
	v.do("SUBSCRIBE", "news")
	visit(t, s).do("PUBLISH", "news", "hello")
	if push, err := v.Receive(); err != nil || push.At(2).Text != "hello" {
		t.Fatal(push, err)
	}
}

func TestMutualTLSAndReloading(t *testing.T) {
	id, other := tlstest.New(t), tlstest.New(t)
	s, connect := startTLS(t, id)
	anonymous := &tls.Config{RootCAs: id.Client.RootCAs}
	connect(anonymous).expectRefused()
	connect(&tls.Config{RootCAs: id.Client.RootCAs, Certificates: other.Client.Certificates}).expectRefused()
	connect(nil).expectRefused()

	admin := connect(id.Client)
	admin.do("CONFIG", "SET", "tls-auth-clients", "optional")
	connect(anonymous).do("PING")
	admin.do("CONFIG", "SET", "tls-protocols", "TLSv1.3")
	connect(&tls.Config{RootCAs: id.Client.RootCAs, MaxVersion: tls.VersionTLS12}).expectRefused()
	admin.fails("Unable to update TLS", "CONFIG", "SET", "tls-cert-file", "missing.pem")
	admin.fails("Unable to update TLS", "CONFIG", "SET", "tls-protocols", "TLSv1.1 TLSv1.3")
	connect(id.Client).do("PING")

	check(t, os.Rename(other.CertFile, id.CertFile))
	check(t, os.Rename(other.KeyFile, id.KeyFile))
	admin.do("CONFIG", "SET", "tls-cert-file", id.CertFile)
	connect(other.Client).do("PING")
	connect(id.Client).expectRefused()

	moved := testpeer.FreePort(t)
	admin.do("CONFIG", "SET", "tls-port", strconv.Itoa(moved))
	visitAt(t, "tcp", loopback(moved), other.Client).do("PING")
	admin.fails("Unable to listen", "CONFIG", "SET", "tls-port", strconv.Itoa(s.Engine.Config.Load().Port))
	visitAt(t, "tcp", loopback(moved), other.Client).do("PING")
}

func TestOutgoingTLSChecksTheAuthority(t *testing.T) {
	id := tlstest.New(t)
	_, connect := startTLS(t, id)
	outgoing := func(flags ...string) *tls.Config {
		settings, err := config.Parse(append(append(id.Flags(), "--tls-replication", "yes"), flags...))
		check(t, err)
		c, err := tlsconf.Outgoing(settings.Load(), "any.name")
		check(t, err)
		return c
	}
	connect(outgoing()).do("PING")
	connect(outgoing("--tls-ca-cert-file", "", "--tls-ca-cert-dir", filepath.Dir(id.CertFile))).do("PING")
	connect(outgoing("--tls-ca-cert-file", tlstest.New(t).CertFile)).expectRefused()
	connect(outgoing("--tls-ca-cert-file", "")).expectRefused()
}

func TestMigrateOverTLS(t *testing.T) {
	id := tlstest.New(t)
	target, connect := startTLS(t, id)
	v := visit(t, start(t, append(id.Flags(), "--tls-cluster", "yes")...))
	v.do("SET", "k", "v")
	v.do("MIGRATE", "127.0.0.1", strconv.Itoa(target.Engine.Config.Load().TLSPort), "k", "0", "60000")
	if connect(id.Client).do("GET", "k").Text != "v" {
		t.Error("the key has not arrived")
	}
}

func TestIncompleteTLSSettingsStopTheStart(t *testing.T) {
	id, port := tlstest.New(t), strconv.Itoa(testpeer.FreePort(t))
	for want, flags := range map[string][]string{
		"needs tls-cert-file":    nil,
		"needs tls-ca-cert-file": {"--tls-cert-file", id.CertFile, "--tls-key-file", id.KeyFile},
		"holds no certificate":   append(id.Flags(), "--tls-ca-cert-file", id.KeyFile),
	} {
		if _, err := tryStart(t, append(flags, "--tls-port", port)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestUnixSocketGroup(t *testing.T) {
	id := os.Getgid()
	if os.Getuid() == 0 {
		id = 1 // Root may give it to any group.
	}
	group, err := user.LookupGroupId(strconv.Itoa(id))
	if err != nil {
		t.Skip(err)
	}
	path := filepath.Join(t.TempDir(), "s")
	start(t, "--unixsocket", path, "--unixsocketgroup", group.Name)
	info, err := os.Stat(path)
	check(t, err)
	if got := int(info.Sys().(*syscall.Stat_t).Gid); got != id {
		t.Errorf("the socket's group is %d, want %d", got, id)
	}
	if _, err := tryStart(t, "--unixsocket", path+"2", "--unixsocketgroup", "no such group"); err == nil {
		t.Error("an unknown group is accepted")
	}
}

func TestUnixSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	abandoned, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	check(t, err)
	abandoned.SetUnlinkOnClose(false)
	check(t, abandoned.Close())

	s := start(t, "--port", "0", "--unixsocket", path, "--unixsocketperm", "700")
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket is %v: %v", info, err)
	}
	if _, err := tryStart(t, "--unixsocket", path); err == nil {
		t.Error("a second server took the socket over")
	}
	if line := visitAt(t, "unix", path, nil).do("CLIENT", "INFO").Text; !strings.Contains(line, "flags=U") {
		t.Error(line)
	}
	check(t, s.Close())
	if _, err := os.Stat(path); err == nil {
		t.Error("the socket is left behind")
	}
}
