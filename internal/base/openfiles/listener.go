package openfiles

import (
	"container/list"
	"net"
	"sync"
)

// A Room bounds the accepted connections of some listeners. When it is full, a new one
// displaces the oldest that is not kept, so idle connections cannot lock anyone out.
type Room struct {
	Size int

	mu     sync.Mutex
	open   int
	guests list.List // of *guest, oldest first; those that are not kept
}

// Listener returns a listener whose connections count towards the Room.
func (r *Room) Listener(l net.Listener) net.Listener { return listener{l, r} }

type listener struct {
	net.Listener
	room *Room
}

func (l listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	g, displaced := l.room.add(socket)
	if displaced != nil {
		_ = displaced.Close() // Whoever serves it notices. If all others are kept, that is the new one.
	}
	return g, nil
}

func (r *Room) add(socket net.Conn) (g, displaced *guest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g = &guest{Conn: socket, room: r}
	g.element = r.guests.PushBack(g)
	r.open++
	if r.open > r.Size {
		displaced = r.guests.Remove(r.guests.Front()).(*guest)
	}
	return g, displaced
}

// Keep spares a connection of a Room from being displaced.
func Keep(c net.Conn) {
	g := c.(*guest)
	g.room.mu.Lock()
	defer g.room.mu.Unlock()
	g.room.guests.Remove(g.element)
}

type guest struct {
	net.Conn
	room    *Room
	element *list.Element
	closed  bool
}

func (g *guest) Close() error {
	err := g.Conn.Close()
	g.room.mu.Lock()
	defer g.room.mu.Unlock()
	if !g.closed {
		g.closed = true
		g.room.open--
		g.room.guests.Remove(g.element)
	}
	return err
}
