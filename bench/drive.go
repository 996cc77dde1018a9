package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// A shape says how a load arrives.
type shape struct {
	conns, depth int // depth is the commands in one write
	resp3        bool
	subscribers  int // these connections listen on channel, and expect a message for each command
}

var (
	pipelined   = shape{conns: 16, depth: 32}
	unpipelined = shape{conns: 50, depth: 1}
	analytic    = shape{conns: 2, depth: 1}
	loading     = shape{conns: 1, depth: 500}
)

const (
	channel  = "news"
	patience = 2 * time.Minute // for the replies to one workload
)

// A tally counts what came back.
type tally struct{ replies, nulls, bytes int }

func (t *tally) add(u tally) {
	t.replies += u.replies
	t.nulls += u.nulls
	t.bytes += u.bytes
}

// A driver is a server's connections for one shape.
type driver struct{ senders, listeners []*link }

func (s *server) connect(shape shape) (*driver, error) {
	d := new(driver)
	for i := range shape.conns + shape.subscribers {
		conn, err := s.dial()
		if err != nil {
			d.close()
			return nil, err
		}
		l, greeting := &link{Conn: conn, buffer: make([]byte, 64<<10)}, []string{"PING"}
		if i < shape.conns {
			d.senders = append(d.senders, l)
		} else {
			d.listeners, greeting = append(d.listeners, l), []string{"SUBSCRIBE", channel}
		}
		if shape.resp3 {
			_, err = conn.Do("HELLO", "3")
		}
		if err == nil {
			_, err = conn.Do(greeting...)
		}
		if err != nil {
			d.close()
			return nil, err
		}
	}
	return d, nil
}

func (d *driver) close() {
	for _, l := range append(d.senders, d.listeners...) {
		_ = l.Close() // Nothing is left to send.
	}
}

// drive returns when every reply, and every subscriber's every message, has arrived.
// After an error the driver is of no further use.
func (d *driver) drive(work workload) (total tally, failure error) {
	var mu sync.Mutex
	var running sync.WaitGroup
	play := func(l *link, batches []batch) {
		t, err := l.play(batches)
		mu.Lock()
		defer mu.Unlock()
		if total.add(t); err != nil && failure == nil {
			failure = err
			d.close()
		}
	}
	commands := 0
	for i, batches := range work {
		for _, b := range batches {
			commands += b.commands
		}
		running.Go(func() { play(d.senders[i], batches) })
	}
	for _, l := range d.listeners {
		running.Go(func() { play(l, []batch{{commands: commands}}) })
	}
	running.Wait()
	total.replies = commands
	return total, failure
}

// A link is a connection whose replies are counted but not decoded, which keeps the client quicker than the server.
type link struct {
	*client.Conn
	buffer []byte
}

func (l *link) play(batches []batch) (t tally, err error) {
	err = l.SetDeadline(time.Now().Add(patience))
	for _, b := range batches {
		if err == nil && len(b.requests) > 0 {
			_, err = l.Write(b.requests)
		}
		if err == nil {
			err = skim(l.Conn.Conn, l.buffer, b.commands, &t)
		}
	}
	return t, err
}

// skim reads that many replies, which must be all that is coming. It fails on an error at any depth.
func skim(r io.Reader, buffer []byte, replies int, t *tally) error {
	var rest []byte
	for due, skip := replies, 0; due > 0 || skip > 0; {
		if len(rest) == len(buffer) {
			return errors.New("a reply has an overlong line")
		}
		kept := copy(buffer, rest)
		n, err := r.Read(buffer[kept:])
		if err != nil {
			return err
		}
		t.bytes += n
		for rest = buffer[:kept+n]; ; due-- {
			skipped := min(skip, len(rest))
			rest, skip = rest[skipped:], skip-skipped
			end := bytes.IndexByte(rest, '\n')
			if end < 0 {
				break
			}
			elements, payload, err := readHeader(bytes.TrimSuffix(rest[:end], []byte("\r")), t)
			if err != nil {
				return err
			}
			rest, due, skip = rest[end+1:], due+elements, payload
		}
	}
	return nil
}

// readHeader returns how many more values, and how many bytes of payload, a line announces.
func readHeader(line []byte, t *tally) (elements, payload int, err error) {
	if len(line) == 0 {
		return 0, 0, errors.New("a reply has an empty line")
	}
	kind, text := client.Kind(line[0]), line[1:]
	switch kind {
	case client.Status, client.Integer, client.Double, client.Bool, client.BigNumber:
		return 0, 0, nil
	case client.Error:
		return 0, 0, client.ReplyError(text)
	}
	if kind == client.Null || string(text) == "-1" {
		t.nulls++
		return 0, 0, nil
	}
	n := 0
	for _, digit := range text {
		n = 10*n + int(digit-'0')
	}
	switch kind {
	case client.Bulk, client.Verbatim:
		return 0, n + len("\r\n"), nil
	case client.Array, client.Set, client.Push:
		return n, 0, nil
	case client.Map:
		return 2 * n, 0, nil
	}
	return 0, 0, fmt.Errorf("unexpected reply %q", line)
}
