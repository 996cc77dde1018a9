package link

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	frameHeaderBytes = 8
	readBytes        = 32 << 10
	// A connection keeps a buffer up to this size for its next frame.
	keptBytes = 4 << 20
	// MaxCallBytes bounds a request or answer in JSON.
	MaxCallBytes = 16 << 20
	// callTimeout is how long a Call may be silent, if its context allows as much.
	callTimeout = 30 * time.Second
)

// ErrFrameTooLarge refuses a frame before it is read.
var ErrFrameTooLarge = errors.New("a frame is too large")

// A Conn is a connection between two members. One goroutine may read while another writes.
type Conn struct {
	// Caller is the client address of the member that made the connection, on the side that accepted it.
	Caller string

	socket  net.Conn
	stream  *client.IdleConn
	in      *bufio.Reader
	frame   []byte
	unwatch func() bool
}

func newConn(ctx context.Context, socket, stream net.Conn) *Conn {
	idle := &client.IdleConn{Conn: stream}
	return &Conn{socket: socket, stream: idle, in: bufio.NewReaderSize(idle, readBytes),
		unwatch: context.AfterFunc(ctx, func() { _ = socket.Close() })}
}

// Close ends the connection.
func (c *Conn) Close() {
	c.unwatch()
	_ = c.socket.Close() // Frames show whether all has arrived.
}

// LocalAddr is this end's address.
func (c *Conn) LocalAddr() net.Addr { return c.socket.LocalAddr() }

// SetTimeout makes reads and writes fail from that long after now, or never if it is zero.
func (c *Conn) SetTimeout(d time.Duration) {
	var deadline time.Time
	if d > 0 {
		deadline = time.Now().Add(d)
	}
	_ = c.socket.SetDeadline(deadline) // It fails only on a closed socket.
}

// SetIdleTimeout makes later reads and writes fail once they have made no progress for that long.
func (c *Conn) SetIdleTimeout(d time.Duration) { c.stream.SetIdleTimeout(d) }

func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

func (c *Conn) Write(p []byte) (int, error) { return c.stream.Write(p) }

// AppendFrameHeader starts a frame of that many bytes.
func AppendFrameHeader(dst []byte, bytes int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(bytes))
}

// WriteFrame sends a frame.
func (c *Conn) WriteFrame(body []byte) error {
	start := min(len(body), readBytes) // It shares a packet with the header, and the rest is not copied.
	_, err := c.Write(append(AppendFrameHeader(nil, len(body)), body[:start]...))
	if err == nil && start < len(body) {
		_, err = c.Write(body[start:])
	}
	return err
}

// ReadFrame returns a frame, which is valid until the next call.
func (c *Conn) ReadFrame(maxBytes int) (_ []byte, err error) {
	if cap(c.frame) > keptBytes {
		c.frame = nil
	}
	c.frame, err = readFrame(c, c.frame, maxBytes)
	return c.frame, err
}

// readFrame reads into buf, which grows only as bytes arrive.
func readFrame(r io.Reader, buf []byte, maxBytes int) ([]byte, error) {
	buf = slices.Grow(buf[:0], frameHeaderBytes)[:frameHeaderBytes]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(buf)
	if size > uint64(maxBytes) {
		return nil, fmt.Errorf("%w: %d bytes, with a limit of %d", ErrFrameTooLarge, size, maxBytes)
	}
	for buf = buf[:0]; len(buf) < int(size); {
		have := len(buf)
		more := min(int(size)-have, max(have, cap(buf)-have, readBytes))
		if have+more > cap(buf) {
			buf = bulk.Clone(buf, have+more)
		}
		buf = buf[:have+more]
		if _, err := io.ReadFull(r, buf[have:]); err != nil {
			return nil, err
		}
	}
	return buf, nil
}

// WriteJSON sends a value as a frame.
func (c *Conn) WriteJSON(v any) error {
	body, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return c.WriteFrame(body)
}

// ReadJSON reads a frame into a value.
func (c *Conn) ReadJSON(v any) error {
	body, err := c.ReadFrame(MaxCallBytes)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, v)
}

// A Refusal is the error that the handler of a Call returned.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Is matches the error that the handler returned, by its text.
func (r Refusal) Is(target error) bool { return string(r) == target.Error() }

type answer[T any] struct {
	Value   T
	Refusal Refusal `json:",omitempty"`
}

// HandleCall adds a service that answers one request.
func HandleCall[Request, Answer any](p *Port, service string, handle func(context.Context, Request) (Answer, error)) {
	p.Handle(service, func(ctx context.Context, c *Conn) {
		var request Request
		c.SetIdleTimeout(callTimeout)
		if c.ReadJSON(&request) != nil {
			return
		}
		var a answer[Answer]
		var err error
		if a.Value, err = handle(ctx, request); err != nil {
			a.Refusal = Refusal(err.Error())
		}
		_ = c.WriteJSON(a) // The caller notices.
	})
}

// Call sends a request to a service of the member that clients reach at address.
// After any error but a Refusal, the request may have been carried out.
func Call[Answer any](ctx context.Context, p *Port, address, service string, request any) (Answer, error) {
	var a answer[Answer]
	c, err := p.Dial(ctx, address, service)
	if err != nil {
		return a.Value, err
	}
	defer c.Close()
	c.SetIdleTimeout(callTimeout)
	if err = c.WriteJSON(request); err == nil {
		err = c.ReadJSON(&a)
	}
	switch {
	case err != nil:
		return a.Value, fmt.Errorf("no answer: %w", err)
	case a.Refusal != "":
		return a.Value, a.Refusal
	}
	return a.Value, nil
}
