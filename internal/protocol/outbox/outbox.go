// Package outbox is the one ordered queue of what a connection is sent.
//
// Replies come from the connection's own goroutine, which writes them itself if
// the socket takes them at once. Everything else is written by a goroutine that
// starts on demand, so a client that is slow to read blocks nobody, not even its
// own requests. Nothing leaves before the journal holds what it could reveal.
package outbox

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Socket is where an Outbox writes.
type Socket interface {
	// TryWrite writes what the socket takes without waiting.
	TryWrite(p []byte) (int, error)
	// WriteAll writes everything.
	WriteAll(chunks net.Buffers) error
	// MayHold is asked before the queue grows by added bytes to total. If it says no, the Outbox aborts.
	MayHold(total, added int64) bool
	// Abort closes the socket, and makes the connection end.
	Abort()
}

// An Outbox is safe for concurrent use, but only the owner calls Hold, TakePushes, Send and Drain.
type Outbox struct {
	socket Socket
	await  func(position uint64) error

	queuedBytes atomic.Int64 // in held, in queue or being written
	hasHeld     atomic.Bool

	mu          sync.Mutex
	idle        sync.Cond
	holding     bool
	held        []byte
	queue       net.Buffers
	position    uint64 // what held and queue could reveal
	writing     bool
	crowded     bool // the queue holds a message that many others got too
	lastCrowded time.Time
	aborted     bool
}

// New returns an Outbox. await returns once the journal holds a position.
func New(socket Socket, await func(position uint64) error) *Outbox {
	o := &Outbox{socket: socket, await: await}
	o.idle.L = &o.mu
	return o
}

// Queued is the number of bytes that have not reached the socket yet.
func (o *Outbox) Queued() int64 { return o.queuedBytes.Load() }

// Position is what the pushes so far could reveal.
func (o *Outbox) Position() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.position
}

// Hold keeps pushes back until Send, so that none overtakes a reply that the owner is about to build.
func (o *Outbox) Hold() {
	o.mu.Lock()
	o.holding = true
	o.mu.Unlock()
}

// HasPushes reports whether TakePushes would find anything.
func (o *Outbox) HasPushes() bool { return o.hasHeld.Load() }

// TakePushes appends the held pushes to the owner's replies, and returns the position that they could reveal.
func (o *Outbox) TakePushes(replies []byte) (_ []byte, position uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	replies = append(replies, o.held...)
	o.dropHeld()
	return replies, o.position
}

func (o *Outbox) dropHeld() {
	o.queuedBytes.Add(-int64(len(o.held)))
	o.held = nil
	o.hasHeld.Store(false)
}

// A message to a crowd costs a system call for each client. In a steady stream
// of them the writer waits for crowdWait first, so that several share each call.
const (
	crowdWait = 500 * time.Microsecond
	crowdLull = 5 * time.Millisecond
)

// Push queues a copy of a message that is not a reply.
func (o *Outbox) Push(message []byte, position uint64, toCrowd bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.position, o.crowded = max(o.position, position), toCrowd
	if !o.holding {
		o.enqueue(message)
	} else if o.admit(len(message)) {
		o.held = append(o.held, message...)
		o.hasHeld.Store(true)
	}
}

// Send sends replies, then the held pushes, and ends the Hold. It does not keep replies.
func (o *Outbox) Send(replies []byte, position uint64) error {
	if err := o.await(position); err != nil {
		o.Abort()
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.writing && !o.aborted && len(replies) > 0 {
		// Pushes are held, so nothing can join the queue while it is unlocked.
		o.holding = true
		o.mu.Unlock()
		n, err := o.socket.TryWrite(replies)
		o.mu.Lock()
		if err != nil {
			o.abort()
		}
		replies = replies[n:]
	}
	o.holding = false
	o.enqueue(replies)
	if held := o.held; len(held) > 0 {
		o.dropHeld()
		o.enqueue(held)
	}
	o.idle.Broadcast()
	if o.aborted {
		return net.ErrClosed
	}
	return nil
}

// admit counts n more bytes, and reports whether the connection may have them.
func (o *Outbox) admit(n int) bool {
	if !o.aborted && !o.socket.MayHold(o.queuedBytes.Add(int64(n)), int64(n)) {
		o.abort()
	}
	return !o.aborted
}

const chunkBytes = 16 << 10

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

func (o *Outbox) enqueue(p []byte) {
	if len(p) == 0 || !o.admit(len(p)) {
		return
	}
	for len(p) > 0 {
		if len(o.queue) == 0 || len(o.queue[len(o.queue)-1]) == chunkBytes {
			o.queue = append(o.queue, chunks.Get().(*[chunkBytes]byte)[:0])
		}
		last := &o.queue[len(o.queue)-1]
		n := min(len(p), chunkBytes-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
	if !o.writing {
		o.writing = true
		go o.write()
	}
}

var writeArrays = sync.Pool{New: func() any { return new([2][32][]byte) }}

func (o *Outbox) write() {
	arrays := writeArrays.Get().(*[2][32][]byte)
	defer writeArrays.Put(arrays)
	batch, scratch := &arrays[0], &arrays[1]
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.crowded {
		o.gather()
	}
	for len(o.queue) > 0 {
		n, position := copy(batch[:], o.queue), o.position
		clear(o.queue[:n])
		if n == len(o.queue) && cap(o.queue) <= len(batch) {
			o.queue = o.queue[:0]
		} else {
			o.queue = o.queue[n:]
		}
		o.mu.Unlock()
		err := o.await(position)
		if err == nil && !o.hasAborted() {
			err = o.socket.WriteAll(append(scratch[:0], batch[:n]...))
		}
		o.mu.Lock()
		o.recycle(batch[:n])
		if err != nil {
			o.abort()
		}
	}
	o.writing = false
	o.idle.Broadcast()
}

// gather waits for more messages if they have been coming thick and fast. The first after a lull goes at once.
func (o *Outbox) gather() {
	last := o.lastCrowded
	if o.crowded, o.lastCrowded = false, time.Now(); o.lastCrowded.Sub(last) < crowdLull {
		o.mu.Unlock()
		time.Sleep(crowdWait)
		o.mu.Lock()
	}
}

func (o *Outbox) hasAborted() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.aborted
}

func (o *Outbox) recycle(done [][]byte) {
	for _, chunk := range done {
		o.queuedBytes.Add(-int64(len(chunk)))
		chunks.Put((*[chunkBytes]byte)(chunk[:chunkBytes]))
	}
	o.idle.Broadcast()
}

// Drain waits until at most that many bytes are queued, and reports false if the Outbox has aborted.
func (o *Outbox) Drain(bytes int64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing && (bytes == 0 || o.Queued() > bytes) {
		o.idle.Wait()
	}
	return !o.aborted
}

// Handover waits until the replies that the owner is building have been sent, and
// returns the socket, for a stream that is all that the connection gets from then on.
func (o *Outbox) Handover() Socket {
	o.mu.Lock()
	defer o.mu.Unlock()
	for (o.holding || o.writing) && !o.aborted {
		o.idle.Wait()
	}
	return o.socket
}

// Abort drops what is queued and ends the connection.
func (o *Outbox) Abort() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.abort()
}

func (o *Outbox) abort() {
	if !o.aborted {
		o.aborted, o.queue = true, nil
		o.dropHeld()
		o.socket.Abort()
		o.idle.Broadcast()
	}
}
