package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// pipe sends standard input as it is while it counts the replies. The input is not parsed:
// the end is known by the echo of a random marker sent after it.
func (s *session) pipe(context.Context) error {
	conn, marker := s.conn, rand.Text()
	var allSent atomic.Bool
	// Slow input is no reason to give up, so the timeout runs only once everything is sent.
	extendDeadline := func() {
		if allSent.Load() && s.opts.pipeTimeout > 0 {
			_ = conn.SetReadDeadline(time.Now().Add(s.opts.pipeTimeout)) // If it is closed, the read says so.
		}
	}
	sendFailure := make(chan error, 1)
	go func() {
		if err := sendInput(conn, marker); err != nil {
			sendFailure <- err
			_ = conn.SetReadDeadline(time.Now().Add(time.Second)) // Time to read the server's reason.
			return
		}
		allSent.Store(true)
		extendDeadline()
	}()

	failures, replies := 0, 0
	defer func() { s.out.printf("errors: %d, replies: %d\n", failures, replies) }()
	for ; ; replies++ {
		reply, err := s.receive()
		switch {
		case err != nil && len(sendFailure) > 0:
			return <-sendFailure
		case errors.Is(err, os.ErrDeadlineExceeded):
			return fmt.Errorf("no reply for %v; does the input end in the middle of a command?", s.opts.pipeTimeout)
		case err != nil:
			return err
		case reply.Kind == client.Bulk && reply.Text == marker:
			s.out.print("All data transferred. Waiting for the last reply...\nLast reply received from server.\n")
			return nil
		case reply.Kind == client.Error:
			warn(reply.Text)
			failures++
			s.sawError = true
		}
		if conn.Reader.Buffered() == 0 {
			extendDeadline()
		}
	}
}

func sendInput(conn *client.Conn, marker string) error {
	if _, err := io.Copy(conn, os.Stdin); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, "\r\n"); err != nil { // The last line may lack its end.
		return err
	}
	conn.Send("ECHO", marker)
	return conn.Flush()
}
