package main

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/config/tlsconf/tlstest"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

func interfaces(b *bench) (string, error) {
	tcp := interfaceScene("TCP, RESP2", false, nil)
	tcp.rows = append(tcp.rows, interfaceScene("TCP, RESP3", true, nil).rows...)
	tracked := interfaceScene("TCP, while HOTKEYS tracks", false, nil)
	tracked.fills = append(tracked.fills, fill{1, "HOTKEYS START METRICS 2 CPU NET"})
	results, err := b.play(tcp, tracked,
		interfaceScene("TLS", false, b.startWithTLS),
		interfaceScene("Unix socket", false, b.startWithSocket),
		interfaceScene("Embedded", false, b.startEmbedded))
	return b.resultTable("Commands per CPU second", results).String(), err
}

func interfaceScene(name string, resp3 bool, start func(contender) (*server, error)) scene {
	const get, set = "GET key:{any:500000}", "SET key:{any:500000} {text:32}"
	rows := []row{piped(name+": GET", get), piped(name+": SET", set), single(name+": GET, unpipelined", get)}
	for i := range rows {
		rows[i].shape.resp3 = resp3
	}
	return scene{start: start, fills: []fill{{500_000, "SET key:{i} {text:32}"}}, rows: rows}
}

func (b *bench) startWithTLS(c contender) (*server, error) {
	dir, err := os.MkdirTemp(b.dir, "tls")
	if err != nil {
		return nil, err
	}
	id, err := tlstest.Make(dir)
	if err != nil {
		return nil, err
	}
	port, err := rig.FreePort()
	if err != nil {
		return nil, err
	}
	s, err := b.start(c, append(id.Flags(), "--tls-port", strconv.Itoa(port))...)
	if err == nil {
		s.dial = func() (*client.Conn, error) {
			return client.Dial(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port), id.Client)
		}
	}
	return s, err
}

func (b *bench) startWithSocket(c contender) (*server, error) {
	dir, err := os.MkdirTemp(b.dir, "unix")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "socket")
	s, err := b.start(c, "--unixsocket", path)
	if err == nil {
		s.dial = func() (*client.Conn, error) { return client.Dial(context.Background(), "unix", path, nil) }
	}
	return s, err
}

// startEmbedded runs Redstart inside another program. The peers cannot be embedded, and run as usual.
func (b *bench) startEmbedded(c contender) (s *server, err error) {
	if c == b.contenders[0] {
		if c.program, err = rig.BuildPackage(b.dir, "bench/internal/embedded"); err != nil {
			return nil, err
		}
	}
	return b.start(c)
}
