package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	dialTimeout = 3 * time.Second
	// readTimeout is longer than a member waits for a leader, so that its own error is what the user sees.
	readTimeout   = 6 * time.Second
	maxReplyBytes = 16 << 20 // for all the commands of a request
	maxIdle       = 4
)

var errTooLarge = errors.New("the reply is too large")

// servers are those that the page may read: the user's, and the members that it or they have named.
type servers struct {
	dial func(ctx context.Context, address string) (*client.Conn, error)

	mu     sync.Mutex
	known  map[string]bool
	idle   []*reader // oldest first
	closed bool
}

// A reader is a connection whose commands leave the keys' times of use alone.
type reader struct {
	*client.Conn
	at        Place
	allowance io.LimitedReader
	touches   error // why the server refused CLIENT NO-TOUCH
}

func newServers(config Config) *servers {
	return &servers{dial: config.Dial, known: map[string]bool{config.Home.Address: true}}
}

func (s *servers) knows(address string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[address]
}

func (s *servers) addresses() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.known))
}

// read runs commands that change nothing, so it may repeat them if a kept connection turns out to be closed.
func (s *servers) read(ctx context.Context, at Place, commands [][]string) ([]client.Value, error) {
	for {
		r, kept := s.take(at)
		if !kept {
			var err error
			if r, err = s.open(ctx, at); err != nil {
				return nil, err
			}
		}
		if r.touches != nil && slices.ContainsFunc(commands, func(command []string) bool { return isAmong(valueReads, command) }) {
			_ = r.Close() // The next one asks again.
			return nil, r.touches
		}
		replies, err := r.run(commands...)
		if err == nil {
			s.keep(r, commands, replies)
			return replies, nil
		}
		_ = r.Close()
		if !kept || err == errTooLarge || errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, err
		}
	}
}

func (s *servers) take(at Place) (r *reader, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.idle, func(r *reader) bool { return r.at == at })
	if i < 0 {
		return nil, false
	}
	r = s.idle[i]
	s.idle = slices.Delete(s.idle, i, i+1)
	return r, true
}

// keep saves a connection for later, and the addresses that its server has named.
func (s *servers) keep(r *reader, commands [][]string, replies []client.Value) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, reply := range replies {
		switch commands[i][0] {
		case "GROUP":
			for _, member := range reply.Elems {
				s.known[member.Get("address").Text] = true
			}
		case "CLUSTER":
			for _, group := range reply.Get("groups").Elems {
				for _, address := range group.Get("members").Strings() {
					s.known[address] = true
				}
			}
		}
	}
	s.idle = append(s.idle, r)
	if len(s.idle) > maxIdle || s.closed {
		_ = s.idle[0].Close()
		s.idle = slices.Delete(s.idle, 0, 1)
	}
}

func (s *servers) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.idle {
		_ = r.Close()
	}
	s.idle, s.closed = nil, true
}

func (s *servers) open(ctx context.Context, at Place) (*reader, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := s.dial(ctx, at.Address)
	if err != nil {
		return nil, err
	}
	r := &reader{Conn: conn, at: at, allowance: io.LimitedReader{R: conn.Reader}}
	conn.Reader = bufio.NewReader(&r.allowance)
	setup := [][]string{{"CLIENT", "NO-TOUCH", "ON"}}
	if at.DB != 0 {
		setup = append(setup, []string{"SELECT", strconv.Itoa(at.DB)})
	}
	replies, err := r.run(setup...)
	if err == nil && at.DB != 0 {
		err = replies[1].Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	if refusal := replies[0].Err(); refusal != nil {
		r.touches = fmt.Errorf("values are shown only with CLIENT NO-TOUCH, so that looking does not change what is evicted: %w", refusal)
	}
	return r, nil
}

func (r *reader) run(commands ...[]string) ([]client.Value, error) {
	r.allowance.N = maxReplyBytes
	_ = r.SetDeadline(time.Now().Add(readTimeout)) // It fails only where the commands do.
	replies, err := r.Pipeline(commands...)
	if err != nil && r.allowance.N == 0 {
		return nil, errTooLarge
	}
	return replies, err
}

// explain words a failure for the page.
func explain(address string, err error) string {
	if _, refused := errors.AsType[client.ReplyError](err); refused {
		return fmt.Sprintf("The server at %s refuses: %v", address, err)
	}
	if err == errTooLarge {
		return fmt.Sprintf("This is over %d MB, which is too much to show. Read it with redstart-cli.", maxReplyBytes>>20)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err // The rest repeats the address.
	}
	return fmt.Sprintf("The server at %s does not answer (%v).", address, err)
}
