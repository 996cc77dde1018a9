package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

var (
	errClosed          = errors.New("the server closed the connection")
	errTransactionLost = errors.New("the command was not sent, as it would have run outside its transaction")
)

// A session is a connection, and what is needed to put a new one in the same state.
type session struct {
	opts        *options
	out         *output
	interactive bool
	progress    *progress // of a job
	sawError    bool      // An error reply was printed.

	network, address string
	tls              *tls.Config
	conn             *client.Conn // nil while disconnected
	connectionState

	docs      commandDocs
	docsTried bool // With this connection and user.
}

type connectionState struct {
	credentials       []string // The arguments of AUTH.
	name              string
	db                int
	resp3             bool
	inMulti, watching bool
	queued            [][]string // since MULTI
}

func newSession(opts *options, out *output) (s *session, err error) {
	s = &session{opts: opts, out: out, network: opts.network, address: net.JoinHostPort(opts.host, opts.port)}
	if opts.socket != "" {
		s.network, s.address = "unix", opts.socket
	}
	if s.tls, err = opts.tls.config(); err != nil {
		return nil, err
	}
	s.name, s.db, s.resp3 = opts.name, opts.db, opts.protocol == 3
	s.credentials, err = opts.credentials()
	return s, err
}

func (s *session) moveTo(host, port string) {
	s.disconnect()
	s.network, s.address = s.opts.network, net.JoinHostPort(host, port)
}

func (s *session) disconnect() {
	if s.conn != nil {
		_ = s.conn.Close() // Nothing is left to send.
		s.conn = nil
	}
	s.inMulti, s.watching = false, false
}

// connect opens a connection unless there is one.
func (s *session) connect(ctx context.Context) error {
	if s.conn != nil {
		return nil
	}
	if s.opts.connectTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.opts.connectTimeout)
		defer cancel()
	}
	conn, err := client.Dial(ctx, s.network, s.address, s.tls)
	if (s.network == "tcp4" || s.network == "tcp6") && lacksAddress(err) { // -4 and -6 are only preferences.
		conn, err = client.Dial(ctx, "tcp", s.address, s.tls)
	}
	if err != nil {
		return fmt.Errorf("could not connect to %s: %w", s.address, err)
	}
	s.conn, s.docsTried = conn, false
	defer s.closeOnCancel(ctx)()
	err = s.handshake()
	if err != nil && !s.interactive { // At the prompt, the user can put it right with AUTH.
		s.disconnect()
	}
	return err
}

func lacksAddress(err error) bool {
	_, unsuitable := errors.AsType[*net.AddrError](err)
	_, unknown := errors.AsType[*net.DNSError](err)
	return unsuitable || unknown
}

// closeOnCancel makes the end of ctx interrupt the current connection, until the returned function is called.
func (s *session) closeOnCancel(ctx context.Context) (release func()) {
	conn := s.conn
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() {
		if !stop() && s.conn == conn {
			s.disconnect()
		}
	}
}

// handshake restores the state of the previous connection. If the server refuses a step,
// the state is left as it really is, so that the prompt never shows the wrong database.
func (s *session) handshake() error {
	want := s.connectionState
	var steps [][]string
	if want.credentials != nil {
		steps = append(steps, append([]string{"AUTH"}, want.credentials...))
	}
	if want.resp3 {
		steps = append(steps, []string{"HELLO", "3"})
	}
	if want.db != 0 {
		steps = append(steps, []string{"SELECT", strconv.Itoa(want.db)})
	}
	if want.name != "" {
		steps = append(steps, []string{"CLIENT", "SETNAME", want.name})
	}
	s.connectionState = connectionState{}
	for _, step := range steps {
		reply, err := s.do(step...)
		if err != nil {
			if s.conn == nil || !s.interactive {
				s.connectionState = want
			}
			return fmt.Errorf("%s failed: %w", step[0], err)
		}
		s.track(step, reply)
	}
	return nil
}

// dropIfClosed notices, before a command is sent, that the server hung up while we were idle.
func (s *session) dropIfClosed() error {
	if s.conn == nil {
		return nil
	}
	err := s.conn.SetReadDeadline(time.Now().Add(time.Millisecond))
	if err == nil {
		_, err = s.conn.Reader.Peek(1)
	}
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return s.conn.SetReadDeadline(time.Time{})
	}
	defer s.disconnect()
	if s.inMulti || s.watching {
		return errTransactionLost
	}
	return nil
}

// do runs a command on our own behalf: an error reply is an error.
func (s *session) do(args ...string) (client.Value, error) {
	reply, err := s.roundTrip(args)
	if err != nil {
		return reply, err
	}
	return reply, withoutArguments(reply.Err())
}

// withoutArguments cuts off what a server repeats of a command that it does not know, such as a renamed AUTH.
func withoutArguments(err error) error {
	if err == nil {
		return nil
	}
	if text, _, found := strings.Cut(err.Error(), ", with args beginning with"); found {
		return client.ReplyError(text)
	}
	return err
}

// roundTrip sends a command and returns its first reply, showing the pushes that come before it.
func (s *session) roundTrip(args []string) (client.Value, error) {
	s.conn.Send(args...)
	if err := s.conn.Flush(); err != nil {
		s.disconnect()
		return client.Value{}, err
	}
	for {
		reply, err := s.receive()
		// In RESP3, the pub/sub commands are answered by pushes that bear their name.
		if err != nil || reply.Kind != client.Push || strings.EqualFold(reply.At(0).Text, args[0]) {
			return reply, err
		}
		if s.opts.showPushes {
			s.out.print(s.opts.format.reply(reply))
		}
	}
}

func (s *session) receive() (client.Value, error) {
	reply, err := s.conn.Receive()
	if err != nil {
		s.disconnect()
	}
	if err == io.EOF {
		err = errClosed
	}
	return reply, err
}

// track follows a command's effect on the connection.
func (s *session) track(args []string, reply client.Value) {
	name := strings.ToLower(args[0])
	if s.inMulti && (name == "exec" || name == "discard") {
		s.inMulti, s.watching = false, false
		for i := range min(len(s.queued), len(reply.Elems)) {
			s.track(s.queued[i], reply.Elems[i])
		}
	}
	switch {
	case reply.Kind == client.Error:
	case name == "reset":
		s.connectionState = connectionState{}
	case s.inMulti:
		s.queued = append(s.queued, args)
	case name == "multi":
		s.inMulti, s.queued = true, nil
	case name == "watch" || name == "unwatch":
		s.watching = name == "watch"
	case name == "select" && len(args) == 2:
		s.db, _ = strconv.Atoi(args[1]) // The server took it for a number.
	case name == "auth":
		s.credentials, s.docsTried = args[1:], false
	case name == "client" && len(args) == 3 && strings.EqualFold(args[1], "setname"):
		s.name = args[2]
	case name == "hello":
		s.resp3 = reply.Kind == client.Map
		s.trackHelloOptions(args[min(len(args), 2):])
	}
}

func (s *session) trackHelloOptions(options []string) {
	for len(options) >= 2 {
		if strings.EqualFold(options[0], "auth") && len(options) >= 3 {
			s.credentials, s.docsTried, options = options[1:3], false, options[3:]
		} else { // The server takes only SETNAME besides.
			s.name, options = options[1], options[2:]
		}
	}
}
