package grouptest

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

// Cut holds up all traffic between two members until Heal. Neither is told, as with a pulled cable.
// It works only without TLS, as the proxy must read who calls.
func (g *Group) Cut(a, b *Member) {
	g.cuts.Store([2]string{a.Addr, b.Addr}, true)
	g.cuts.Store([2]string{b.Addr, a.Addr}, true)
}

// Isolate cuts a member off from the others. Clients still reach it.
func (g *Group) Isolate(m *Member) {
	for _, other := range g.Others(m) {
		g.Cut(m, other)
	}
}

// Heal ends all cuts. What was held up then arrives late.
func (g *Group) Heal() { g.cuts.Clear() }

// startProxy forwards the port at which others call a member to where it listens.
func (g *Group) startProxy(l net.Listener, m *Member) {
	var running sync.WaitGroup
	g.t.Cleanup(func() {
		_ = l.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			caller, err := l.Accept()
			if err != nil {
				return
			}
			running.Go(func() { g.forward(caller, m) })
		}
	})
}

func (g *Group) forward(caller net.Conn, m *Member) {
	ctx, hangUp := context.WithCancel(g.t.Context())
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = caller.Close() })
	callee, err := net.Dial("tcp", loopback(m.listenPort))
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = callee.Close() })
	in := bufio.NewReader(caller)
	_, _ = in.Peek(1)
	first, _ := in.Peek(in.Buffered())
	line, _, _ := strings.Cut(string(first), "\n")
	route := [2]string{line[strings.LastIndex(line, " ")+1:], m.Addr}
	go func() {
		defer hangUp()
		_, _ = io.Copy(valve{ctx, g, route, caller}, callee)
	}()
	_, _ = io.Copy(valve{ctx, g, route, callee}, in)
}

// A valve writes only while its route is not cut.
type valve struct {
	ctx   context.Context
	group *Group
	route [2]string
	out   io.Writer
}

func (v valve) Write(p []byte) (int, error) {
	for ; v.ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if _, cut := v.group.cuts.Load(v.route); !cut {
			return v.out.Write(p)
		}
	}
	return 0, v.ctx.Err()
}
