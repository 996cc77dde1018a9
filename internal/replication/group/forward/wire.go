package forward

import (
	"context"
	"encoding/binary"
	"io"
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// Service names the uplink on the members' port.
const Service = "forward"

type kind uint8

const (
	// alive is sent both ways now and then.
	alive kind = iota
	// introduce has a session's user, address and name, on a line each.
	introduce
	// run has a batch. Its first bytes, as many as size, are queued commands, to which the client has had replies.
	run
	// leave says that the client has gone.
	leave
	// ran answers run with the replies, the size of the input that was used, and an entry that holds its effects.
	ran
	// evict has the follower disconnect a client.
	evict
	// askIndex is answered by readIndex, whose entry holds all that was acknowledged before. It is zero if the member does not lead.
	askIndex
	readIndex
)

type flags uint16

const (
	resp3 flags = 1 << iota
	muted
	noTouch
	watching
	inTransaction
	// onlyReads marks a batch that ends before anything else, and so may be sent again.
	onlyReads

	// blocked means that a command waits, and another answer will follow.
	blocked
	quitting
	// noRoom means that the body was dropped for want of memory. The others say what the leader lacks.
	noRoom
	noUser
	noDatabase
)

func (f flags) has(some flags) bool { return f&some != 0 }

func (f flags) when(condition bool) flags {
	if condition {
		return f
	}
	return 0
}

// A message is these fields in order, little-endian, with the length of the body before that.
type message struct {
	kind    kind
	flags   flags
	db      uint32
	session int64
	size    int
	entry   uint64
	body    []byte // from mem.Borrow, if the message was received
}

const (
	headerBytes = 1 + 2 + 4 + 8 + 8 + 8 + 8
	// A wire keeps its buffers up to this size.
	keptBytes = 1 << 20
	// A wire is given up after this many periods without a message.
	silentPeriods = 4
)

// A wire is the connection between a follower and its leader. Sending never waits:
// each session has at most one batch under way, which bounds what is queued.
type wire struct {
	conn   *link.Conn
	memory *sysmem.Budget
	header [headerBytes]byte // the reader's
	wake   chan struct{}

	mu     sync.Mutex
	unsent []byte
}

func newWire(conn *link.Conn, memory *sysmem.Budget) *wire {
	return &wire{conn: conn, memory: memory, wake: make(chan struct{}, 1)}
}

// fits reports whether there is memory for a buffer, which may double as it grows.
func fits(memory *sysmem.Budget, bytes int) bool {
	return bytes < sysmem.SmallBytes || memory.Admit(sysmem.Brief, 2*int64(bytes))
}

// send queues a message whose body goes on with more. It reports false if there is no memory for that.
func (w *wire) send(m message, more []byte) bool {
	size := len(m.body) + len(more)
	w.mu.Lock()
	defer w.mu.Unlock()
	if total := len(w.unsent) + headerBytes + size; total > cap(w.unsent) {
		if size > 0 && total > keptBytes && !fits(w.memory, total) {
			return false
		}
		w.unsent = bulk.Clone(w.unsent, max(total, 2*len(w.unsent)))
	}
	b := binary.LittleEndian.AppendUint16(append(w.unsent, byte(m.kind)), uint16(m.flags))
	b = binary.LittleEndian.AppendUint32(b, m.db)
	for _, field := range [...]uint64{uint64(m.session), uint64(m.size), m.entry, uint64(size)} {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	w.unsent = bulk.Append(bulk.Append(b, m.body), more)
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return true
}

// keepSending writes what is queued, and a sign of life in each period, until the connection or ctx ends.
func (w *wire) keepSending(ctx context.Context, period time.Duration) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	w.send(message{kind: alive}, nil)
	for buf := []byte(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.send(message{kind: alive}, nil)
			continue
		case <-w.wake:
		}
		w.mu.Lock()
		buf, w.unsent = w.unsent, buf[:0]
		w.mu.Unlock()
		if _, err := w.conn.Write(buf); err != nil {
			w.conn.Close()
			return
		}
		if cap(buf) > keptBytes {
			buf = nil
		}
	}
}

// exchange gives each message that arrives to handle, and sends those that are queued, until the connection ends.
func (w *wire) exchange(ctx context.Context, period time.Duration, handle func(message)) {
	ctx, stop := context.WithCancel(ctx)
	var sending sync.WaitGroup
	defer sending.Wait()
	defer stop()
	defer w.conn.Close()
	w.conn.SetIdleTimeout(silentPeriods * period)
	sending.Go(func() { w.keepSending(ctx, period) })
	for {
		m, err := w.receive()
		if err != nil {
			return
		}
		handle(m)
	}
}

func (w *wire) receive() (message, error) {
	h := w.header[:]
	if _, err := io.ReadFull(w.conn, h); err != nil {
		return message{}, err
	}
	m, size, ok := parseHeader(h)
	switch {
	case !ok:
		return m, link.ErrFrameTooLarge
	case size == 0:
		return m, nil
	case !fits(w.memory, size):
		m.flags |= noRoom
		_, err := io.CopyN(io.Discard, w.conn, int64(size))
		return m, err
	}
	m.body = mem.Borrow(size)[:size]
	_, err := io.ReadFull(w.conn, m.body)
	return m, err
}

func parseHeader(h []byte) (m message, bodyBytes int, ok bool) {
	const maxBytes = 1 << 40
	order := binary.LittleEndian
	size, body := order.Uint64(h[15:]), order.Uint64(h[31:])
	m = message{kind: kind(h[0]), flags: flags(order.Uint16(h[1:])), db: order.Uint32(h[3:]),
		session: int64(order.Uint64(h[7:])), size: int(size), entry: order.Uint64(h[23:])}
	return m, int(body), size < maxBytes && body < maxBytes && (m.kind != run || size <= body)
}
