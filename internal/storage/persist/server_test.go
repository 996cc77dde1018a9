package persist_test

import (
	"errors"
	"log/slog"
	"net"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/server"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// serve starts a whole server, and returns a connection to it at once, and a way to get it when it has loaded.
func serve(t *testing.T, fsys vfs.FS, flags ...string) (*client.Conn, func() *server.Server) {
	settings, err := config.Parse(append([]string{"--dir", "/"}, flags...))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	started := sync.OnceValue(func() *server.Server {
		s, err := server.Start(server.Options{Config: settings, Log: slog.New(slog.DiscardHandler), FS: fsys, Listener: listener})
		if err != nil {
			panic(err)
		}
		return s
	})
	go started()
	conn, err := client.Dial(t.Context(), "tcp", listener.Addr().String(), nil)
	must(t, err)
	t.Cleanup(func() { _, _ = conn.Close(), started().Close() })
	return conn, started
}

func TestClientsAreToldOfALongLoad(t *testing.T) {
	sim := vfs.NewSim()
	start(t, sim).do(t, "SET k v")
	sim = sim.AfterKill()
	slowDisk := make(chan struct{})
	sim.SetFault(func(op, _ string) error {
		if op == "edit" {
			<-slowDisk
		}
		return nil
	})
	conn, started := serve(t, sim)
	_, err := conn.Do("GET", "k")
	info, _ := conn.Do("INFO", "persistence")
	if close(slowDisk); err == nil || !strings.HasPrefix(err.Error(), "LOADING") || !strings.Contains(info.Text, "loading_loaded_perc") {
		t.Errorf("GET gave %v, and INFO %s", err, info.Text)
	}
	started()
	if reply, err := conn.Do("GET", "k"); reply.Text != "v" {
		t.Errorf("GET gave %v, %v", reply, err)
	}
}

func TestIOErrorStopsTheServerWithoutAReply(t *testing.T) {
	sim := vfs.NewSim()
	conn, started := serve(t, sim)
	s := started()
	sim.SetFault(func(string, string) error { return syscall.EIO })
	if reply, err := conn.Do("SET", "k", "v"); err == nil {
		t.Errorf("SET gave %v", reply)
	}
	if <-s.Done(); !errors.Is(s.Close(), syscall.EIO) {
		t.Error("Close does not report the failure")
	}
}

func TestFlushOnAFullDiskDoesNotStopWrites(t *testing.T) {
	sim := vfs.NewSim()
	conn, started := serve(t, sim, "--appendonly", "no")
	started()
	sim.SetCapacity(1)
	for _, command := range []string{"FLUSHALL", "SET k v"} {
		_, err := conn.Do(strings.Fields(command)...)
		must(t, err)
	}
}

func TestSlowSnapshotPostponesWrites(t *testing.T) {
	const keys = 200
	conn, started := serve(t, vfs.NewSim(), cache...)
	s := started()
	setAll := func(value string) error {
		for i := range keys {
			if _, err := conn.Do("SET", strconv.Itoa(i), value); err != nil {
				return err
			}
		}
		return nil
	}
	must(t, setAll(strings.Repeat("x", 100_000)))
	var want, got []byte
	overwritten := make(chan error)
	must(t, s.Persistence.Stream(t.Context(), writerFunc(func(p []byte) error {
		if got == nil {
			go func() { overwritten <- setAll("new") }()
			for !slices.ContainsFunc(s.Engine.Sessions(), (*engine.Session).Postponed) {
				runtime.Gosched()
			}
		}
		got = append(got, p...)
		return nil
	}), func(c *engine.Call) ([]string, error) {
		want = dump(c)
		return nil, nil
	}))
	must(t, <-overwritten)
	expectSame(t, want, got)
}
