package workload

import (
	"bufio"
	"errors"
	"net"
	"slices"
	"strconv"
	"time"
)

// LastDump, as an argument, stands for the reply to the command before, which was a DUMP.
const LastDump = "<reply-of-DUMP>"

// patience is how long a server may take over a pipeline before it counts as hung.
const patience = 30 * time.Second

// A Client sends commands over one connection.
type Client struct {
	conn net.Conn
	in   *bufio.Reader
}

// Dial connects to a server.
func Dial(addr string) (*Client, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &Client{conn, bufio.NewReaderSize(conn, 64<<10)}, nil
}

// Close hangs up.
func (c *Client) Close() { _ = c.conn.Close() }

// Do pipelines the commands and returns a reply for each, or those that came before the connection failed.
// It follows a scan's cursor to the end, and returns all that was found as one reply.
func (c *Client) Do(commands ...Command) ([]Reply, error) {
	replies := make([]Reply, 0, len(commands))
	for len(replies) < len(commands) {
		rest := commands[len(replies):]
		n := 1 + slices.IndexFunc(rest, func(c Command) bool { return c.Check.scans() || c.Name() == "DUMP" })
		if n == 0 {
			n = len(rest)
		}
		var previous string
		if len(replies) > 0 {
			previous = replies[len(replies)-1].Text
		}
		batch, err := c.pipeline(rest[:n], previous)
		replies = append(replies, batch...)
		if err != nil {
			return replies, err
		}
		if last := len(replies) - 1; commands[last].Check.scans() {
			if err := c.finishScan(commands[last], &replies[last]); err != nil {
				return replies[:last], err
			}
		}
	}
	return replies, nil
}

func (c Command) needsEarlierReply() bool {
	return c.Check.scans() || slices.Contains(c.Args, LastDump)
}

func (c *Client) pipeline(commands []Command, lastDump string) ([]Reply, error) {
	var request []byte
	header := func(kind byte, n int) {
		request = append(strconv.AppendInt(append(request, kind), int64(n), 10), "\r\n"...)
	}
	for _, command := range commands {
		header('*', len(command.Args))
		for _, arg := range command.Args {
			if arg == LastDump {
				arg = lastDump
			}
			header('$', len(arg))
			request = append(append(request, arg...), "\r\n"...)
		}
	}
	if err := c.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	// A failed write shows as missing replies.
	go func() { _, _ = c.conn.Write(request) }()
	return readReplies(c.in, len(commands))
}

// finishScan adds the remaining pages to the first.
func (c *Client) finishScan(scan Command, first *Reply) error {
	scan.Args = slices.Clone(scan.Args)
	cursorAt := 2
	if scan.Name() == "SCAN" {
		cursorAt = 1
	}
	for giveUp := time.Now().Add(patience); len(first.Items) == 2 && first.Items[0].Text != "0"; {
		scan.Args[cursorAt] = first.Items[0].Text
		page, err := c.pipeline([]Command{scan}, "")
		if err != nil {
			return err
		}
		if len(page[0].Items) != 2 || time.Now().After(giveUp) {
			return errors.New("the scan does not come to an end")
		}
		first.Items[0] = page[0].Items[0]
		first.Items[1].Items = append(first.Items[1].Items, page[0].Items[1].Items...)
	}
	return nil
}
