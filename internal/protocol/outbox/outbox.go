// Package outbox holds what a connection has yet to be sent.
//
// Only the connection's owner writes to its socket, and never waits for it: what the
// socket does not take is queued. So a client that is slow to read holds up nobody, not
// even its own requests. Others push messages, which the owner takes in among its replies.
package outbox

import (
	"net"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
)

// A Socket is where an Outbox writes. Only TryWrite is left to the owner.
type Socket interface {
	// TryWrite writes what the socket takes without waiting.
	TryWrite(p []byte) (int, error)
	// WriteAll writes everything, after a Handover.
	WriteAll(chunks net.Buffers) error
	// MayHold is asked before the Outbox grows by added bytes to total. If it says no, the Outbox aborts.
	MayHold(total, added int64) bool
	// MayAllocate is asked before what is held moves to a new buffer of that size, likewise.
	MayAllocate(bytes int) bool
	// Wake makes the owner call TakePushes and Send soon.
	Wake()
	// Abort makes the connection end.
	Abort()
}

// An Outbox is safe for concurrent use, but only the owner calls TakePushes, Send, SendPinned, Stuck and Discard.
type Outbox struct {
	socket Socket

	queuedBytes atomic.Int64 // in pushes and unsent
	hasPushes   atomic.Bool
	aborted     atomic.Bool
	handover    atomic.Pointer[chan struct{}]

	mu       sync.Mutex
	pushes   []byte
	position uint64 // of the journal, that the pushes so far could reveal
	holding  bool
	free     int // while holding, the bytes of pushes that came before

	gatherer Gatherer // set once there has been a pinned text
	unsent   []chunk
	sent     int // of the first

	allowance  int // what is left of turnBytes
	handedOver bool
}

// turnBytes is the most that one Send writes. The socket of a client that reads
// as fast as it is written to never fills, and the owner has other connections.
const turnBytes = 4 << 20

// New returns an Outbox.
func New(socket Socket) *Outbox { return &Outbox{socket: socket} }

// Queued is the number of bytes that have not reached the socket yet.
func (o *Outbox) Queued() int64 { return o.queuedBytes.Load() }

// Position is the place in the journal that must be safe before the pushes so far may leave.
func (o *Outbox) Position() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.position
}

// Push queues a copy of a message that is not a reply.
func (o *Outbox) Push(message []byte, position uint64) {
	if o.PushQuietly(message, position) {
		o.socket.Wake()
	}
}

// PushQuietly is Push that leaves it to the caller to wake the owner, and reports whether that is needed.
func (o *Outbox) PushQuietly(message []byte, position uint64) (first bool) {
	o.mu.Lock()
	if o.admit(len(message)) {
		o.pushes = o.extend(o.pushes, message)
		first = !o.hasPushes.Load()
	}
	if first {
		o.hasPushes.Store(true)
	}
	o.position = max(o.position, position)
	o.mu.Unlock()
	return first
}

// extend appends to a borrowed buffer, or aborts.
func (o *Outbox) extend(buf, p []byte) []byte {
	if size := len(buf) + len(p); size > cap(buf) {
		size = mem.BufferSize(max(size, 2*len(buf)))
		if !o.socket.MayAllocate(size) {
			o.Abort()
			return buf
		}
		grown := bulk.Append(mem.Borrow(size), buf)
		mem.Return(buf)
		buf = grown
	}
	return bulk.Append(buf, p)
}

// Hold keeps later pushes back until Release, so that none overtakes a reply that has been built for the owner.
func (o *Outbox) Hold() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holding, o.free = true, len(o.pushes)
}

// Release ends a Hold, if there is one.
func (o *Outbox) Release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.holding = false
}

// HasPushes reports whether TakePushes could find anything.
func (o *Outbox) HasPushes() bool { return o.hasPushes.Load() }

// TakePushes appends the pushes to the owner's replies, and returns their Position.
func (o *Outbox) TakePushes(replies []byte) (_ []byte, position uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := len(o.pushes)
	switch {
	case o.holding && o.free < taken:
		taken = o.free
		replies = o.extend(replies, o.pushes[:taken])
		o.pushes = append(o.pushes[:0], o.pushes[taken:]...)
	case replies == nil:
		replies, o.pushes = o.pushes, nil
	default:
		replies = o.extend(replies, o.pushes)
		mem.Return(o.pushes)
		o.pushes = nil
	}
	o.free = 0
	o.queuedBytes.Add(-int64(taken))
	o.hasPushes.Store(o.pushes != nil)
	return replies, o.position
}

// Send writes what the socket takes of earlier output and then of replies, and queues the rest.
// The journal must hold what the replies could reveal. Their buffer becomes the Outbox's.
func (o *Outbox) Send(replies []byte) error {
	written := 0
	caughtUp := o.beginSend(replies)
	if caughtUp && len(replies) > 0 {
		written = o.write(replies)
	}
	o.enqueue(replies, written)
	return o.endSend()
}

// beginSend writes earlier output, and reports whether the replies may follow at once.
func (o *Outbox) beginSend(replies []byte) bool {
	if o.handedOver && len(replies) > 0 {
		o.Abort() // They would land in the middle of the stream, which another goroutine writes.
	}
	o.allowance = turnBytes
	for room := true; room && o.Stuck() && !o.aborted.Load(); {
		room = o.resend()
	}
	return !o.Stuck() && !o.aborted.Load()
}

func (o *Outbox) endSend() error {
	if o.aborted.Load() {
		o.Discard()
		return net.ErrClosed
	}
	switch stuck := o.Stuck(); {
	case stuck && o.allowance == 0:
		o.socket.Wake() // The socket may have room still, and so will not report any.
	case !stuck && o.handover.Load() != nil:
		o.handedOver = true
		o.endHandover()
	}
	return nil
}

// Discard drops the output that waits for room.
func (o *Outbox) Discard() {
	for i := range o.unsent {
		o.unsent[i].release()
	}
	o.unsent, o.sent = nil, 0
}

// Stuck reports whether output waits for room in the socket. The owner then calls Send again when there is some.
func (o *Outbox) Stuck() bool { return o.unsent != nil }

func (o *Outbox) write(p []byte) int {
	return o.noteWrite(o.socket.TryWrite(p[:min(len(p), o.allowance)]))
}

func (o *Outbox) noteWrite(n int, err error) int {
	if err != nil {
		o.Abort()
	}
	o.allowance -= n
	return n
}

// resend writes the first unsent buffer, and reports whether the socket took all of it.
func (o *Outbox) resend() bool {
	first := o.unsent[0].bytes
	var n int
	if o.unsent[0].isPinned() {
		n = o.writeParts([][]byte{first[o.sent:]})
	} else {
		n = o.write(first[o.sent:])
	}
	o.queuedBytes.Add(-int64(n))
	o.sent += n
	if o.sent < len(first) {
		return false
	}
	o.unsent[0].release()
	o.unsent, o.sent = o.unsent[1:], 0
	if len(o.unsent) == 0 {
		o.unsent = nil
	}
	return true
}

const chunkBytes = 16 << 10

// enqueue queues what follows the written bytes of a buffer. It keeps the buffer itself if that wastes little.
func (o *Outbox) enqueue(buf []byte, written int) {
	rest := buf[written:]
	switch {
	case len(rest) == 0 || !o.admit(len(rest)):
	case len(rest) >= max(chunkBytes, cap(buf)/4):
		o.unsent, o.sent = append(o.unsent, chunk{bytes: buf}), o.sent+written
		return
	default:
		o.enqueueCopy(rest)
	}
	mem.Return(buf)
}

func (o *Outbox) enqueueCopy(p []byte) {
	for len(p) > 0 {
		if n := len(o.unsent); n == 0 || o.unsent[n-1].isFull() {
			o.unsent = append(o.unsent, chunk{bytes: mem.Borrow(chunkBytes)})
		}
		last := &o.unsent[len(o.unsent)-1].bytes
		n := min(len(p), cap(*last)-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
}

// admit counts n more bytes, and reports whether the connection may have them.
func (o *Outbox) admit(n int) bool {
	if !o.aborted.Load() && !o.socket.MayHold(o.queuedBytes.Add(int64(n)), int64(n)) {
		o.Abort()
	}
	return !o.aborted.Load()
}

// Handover waits until the owner's replies so far have been sent, and returns the
// socket, for a stream that is all that the connection gets from then on. A later reply or push ends it.
func (o *Outbox) Handover() Socket {
	sent := make(chan struct{})
	o.handover.Store(&sent)
	if !o.aborted.Load() {
		o.socket.Wake()
		<-sent
	}
	return o.socket
}

func (o *Outbox) endHandover() {
	if sent := o.handover.Swap(nil); sent != nil {
		close(*sent)
	}
}

// Abort ends the connection. Nothing more is sent.
func (o *Outbox) Abort() {
	if !o.aborted.Swap(true) {
		o.socket.Abort()
		o.endHandover()
	}
}
