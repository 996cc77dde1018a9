package main

import (
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// stock brings the data to the size that it keeps, and waits for it to reach another server.
func (c *session) stock() error {
	err := c.run(setUp)
	for n := 0; n < stockSize && err == nil; n++ {
		var commands [][]string
		for _, form := range append(lines(writes), lines(rareWrites)[0]) {
			commands = append(commands, fill(form, n)...)
		}
		_, err = c.do(commands...)
	}
	if err != nil {
		return err
	}
	return c.run("SET stocked yes; WAIT 1 0")
}

// A worker is a client that repeats a step.
type worker struct {
	*session
	paces int // between steps
	step  func(*session) error
}

func (d *deployment) clients() (workers []worker) {
	add := func(s *server, paces int, step func(*session) error) {
		workers = append(workers, worker{d.session(s), paces, step})
	}
	first, second := d.servers[0], d.servers[1]
	writable := first
	if d.fragile {
		writable = second // Any member of a group takes writes.
	}
	add(first, 1, repeat(writes, 8))
	add(writable, 1, repeat(writes, 8))
	add(first, 3, repeat(rareWrites, 1))
	add(writable, 2, repeat(waits, 1))
	add(first, 5, (*session).readCursor)
	add(first, 10, (*session).abandonReply)
	add(writable, 10, episodes())
	add(first, 8, samples())
	for _, s := range []*server{first, second} {
		add(s, 2, repeat(reads, 2))
		add(s, 2, (*session).visit)
		add(s, 1, (*session).listen)
	}
	return workers
}

func (w worker) run(ctx context.Context) error {
	defer w.close()
	ticker := time.NewTicker(time.Duration(w.paces) * w.pace)
	defer ticker.Stop()
	for ; ctx.Err() == nil; <-ticker.C {
		if err := w.step(w.session); err != nil && !errors.Is(err, errInterrupted) {
			return err
		}
	}
	return nil
}

// repeat returns a step that sends so many of the forms.
func repeat(forms string, perStep int) func(*session) error {
	return func(c *session) error {
		var commands [][]string
		for range perStep {
			commands = append(commands, pick(forms)...)
		}
		_, err := c.do(commands...)
		return err
	}
}

// readCursor reads a page from a cursor, and deletes that. It may be gone by then, with a leader.
func (c *session) readCursor() error {
	replies, err := c.do(pick("FT.AGGREGATE orders * LOAD 1 @total WITHCURSOR COUNT 5 MAXIDLE 10000")...)
	if replies == nil || err != nil {
		return err
	}
	id := strconv.FormatInt(replies[0].At(1).Int, 10)
	_, err = c.try([][]string{{"FT.CURSOR", "READ", "orders", id}, {"FT.CURSOR", "DEL", "orders", id}})
	return err
}

// visit closes the connection of the last step without reading a reply, and opens another.
func (c *session) visit() (err error) {
	c.close()
	if c.conn, err = c.dial(); err != nil {
		return err
	}
	for _, command := range pick(visits) {
		c.conn.Send(command...)
	}
	return c.broken(c.conn.Flush())
}

// listen is a subscriber that stays. It reads up to the reply to a PING.
func (c *session) listen() error {
	if c.conn == nil {
		if _, err := c.try(pick("PSUBSCRIBE *[ns]")); err != nil {
			return err
		}
	}
	_ = c.conn.SetDeadline(time.Now().Add(patience)) // It fails only where the commands do.
	message, err := c.conn.Do("PING")
	for err == nil && message.At(0).Text != "pong" {
		message, err = c.conn.Receive()
	}
	if err != nil {
		c.close()
		return errInterrupted // A replica's clients get LOADING, too.
	}
	return nil
}

const abandoned = "Connections closed in the middle of a large reply"

// abandonReply reads a large value a few times, and then asks for it more often than a socket can hold.
// It replaces the value while those replies wait, and hangs up.
func (c *session) abandonReply() error {
	write, read, _ := strings.Cut(anyLine(largeValues), "|")
	if _, err := c.do(append(pick(write), slices.Repeat(pick(read), 5)...)...); err != nil {
		return err
	}
	reader, err := c.dial()
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // It is meant to fail.
	_ = reader.Conn.(*net.TCPConn).SetReadBuffer(16 << 10)
	for range 30 {
		reader.Send(pick(read)[0]...)
	}
	if err := reader.Flush(); err != nil {
		return c.broken(err)
	}
	first, err := reader.Reader.ReadByte()
	if err != nil {
		return c.broken(err)
	}
	if first != '-' {
		c.tally.add(abandoned, 1)
	}
	return c.run(write)
}
