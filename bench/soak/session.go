package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// patience is how long a server may take to answer before it counts as hung.
const patience = 2 * time.Minute

// A session is a client's connection, which it opens again when that breaks.
type session struct {
	*deployment
	addr string
	conn *client.Conn
}

func (d *deployment) session(s *server) *session { return &session{deployment: d, addr: s.Addr} }

func (c *session) dial() (*client.Conn, error) {
	conn, err := client.Dial(context.Background(), "tcp", c.addr, nil)
	if err != nil {
		return nil, err
	}
	return conn, conn.SetDeadline(time.Now().Add(patience))
}

func (c *session) close() {
	if c.conn != nil {
		_ = c.conn.Close() // Nothing is left to send.
		c.conn = nil
	}
}

// run sends one of the forms.
func (c *session) run(forms string) error {
	_, err := c.do(pick(forms)...)
	return err
}

// errInterrupted is a failure that a chore is known to cause.
var errInterrupted = errors.New("interrupted")

// do fails on an error reply. Commands that were interrupted are sent again until they get through, so that they
// remove what they have made. Their errors then say nothing, as they may have run before, and there are no replies.
func (c *session) do(commands ...[]string) ([]client.Value, error) {
	replies, err := c.try(commands)
	if err == nil {
		return replies, firstError(commands, replies)
	}
	for giveUp := time.Now().Add(patience); errors.Is(err, errInterrupted) && time.Now().Before(giveUp); {
		time.Sleep(c.pace)
		_, err = c.try(commands)
	}
	return nil, err
}

// ask returns the reply to a command that is safe to repeat.
func (c *session) ask(command ...string) (client.Value, error) {
	for {
		if replies, err := c.do(command); err != nil {
			return client.Value{}, err
		} else if replies != nil {
			return replies[0], nil
		}
	}
}

func (c *session) try(commands [][]string) (replies []client.Value, err error) {
	if c.conn == nil {
		if c.conn, err = c.dial(); err != nil {
			return nil, err
		}
	}
	_ = c.conn.SetDeadline(time.Now().Add(patience)) // It fails only where the commands do.
	if replies, err = c.conn.Pipeline(commands...); err != nil {
		c.close()
		return nil, c.broken(err)
	}
	for _, reply := range replies {
		isExcuse := func(excuse string) bool { return strings.HasPrefix(reply.Text, excuse) }
		if reply.Err() != nil && slices.ContainsFunc(c.excuses, isExcuse) {
			c.close() // It may be in another database, or in a transaction.
			return nil, fmt.Errorf("%w: %w", errInterrupted, reply.Err())
		}
	}
	return replies, nil
}

// broken marks the failure of a connection as an interruption, where it may be one.
func (d *deployment) broken(err error) error {
	var timeout interface{ Timeout() bool }
	if err == nil || !d.fragile || errors.As(err, &timeout) && timeout.Timeout() {
		return err
	}
	return fmt.Errorf("%w: %w", errInterrupted, err)
}

func firstError(commands [][]string, replies []client.Value) error {
	for i, reply := range replies {
		if err := errorWithin(reply); err != nil {
			return fmt.Errorf("%.60q: %w", commands[i], err)
		}
	}
	return nil
}

func errorWithin(reply client.Value) error {
	err := reply.Err()
	for _, element := range reply.Elems {
		err = cmp.Or(err, errorWithin(element))
	}
	return err
}
