package engine

import (
	"sync"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A pushQueue holds messages for other clients until the command's effects are in the journal.
type pushQueue struct {
	staged  resp.Writer
	pending []pendingPush
	last    []func()
}

type pendingPush struct {
	to      *Session
	message []byte
}

// A Message is protocol text that Call.Push can send, valid until the command ends.
// It is nil if there was no memory for it.
type Message []byte

// Stage builds a message that can be pushed to any number of sessions that speak one protocol.
func (c *Call) Stage(resp3 bool, write func(*resp.Writer)) Message {
	w := &c.worker.pushes.staged
	start := len(w.Buf)
	w.RESP3 = resp3
	if w.MayGrow == nil {
		w.MayGrow = c.Engine.mayGrow
	}
	write(w)
	if w.Overflowed {
		w.Buf, w.Overflowed = w.Buf[:start], false
		return nil
	}
	return w.Buf[start:]
}

// PushReply builds a message for one session and pushes it.
func (c *Call) PushReply(to *Session, write func(*resp.Writer)) {
	c.Push(to, c.Stage(to.RESP3(), write))
}

// KeepReply sends the command's reply even under CLIENT REPLY OFF, as it is a push.
func (c *Call) KeepReply() { c.replyKept = true }

// Push sends a connected session a message that is not a reply. It goes out when
// the command ends; to the command's own session, after the reply.
// A session whose message there is no memory for is closed, so that it does not miss one unawares.
func (c *Call) Push(to *Session, message Message) {
	q := &c.worker.pushes
	if message == nil || !q.makeRoom(c.Engine) {
		to.closeForMemory()
		return
	}
	q.pending = append(q.pending, pendingPush{to, message})
}

// makeRoom reports whether there is room for one more pending push.
func (q *pushQueue) makeRoom(e *Engine) bool {
	n := len(q.pending)
	bytes := n * mem.SizeOf[pendingPush]()
	if n < cap(q.pending) || bytes < sysmem.SmallBytes {
		return true
	}
	if !e.mayGrow(bytes) {
		return false
	}
	q.pending = append(make([]pendingPush, 0, 2*n), q.pending...)
	return true
}

// BeforePushing runs work once the whole command, transaction or script is over. All it may do is push.
func (c *Call) BeforePushing(work func()) { c.worker.pushes.last = append(c.worker.pushes.last, work) }

func (q *pushQueue) waiting() bool { return len(q.pending)+len(q.last) > 0 }

func (w *worker) deliverPushes(position uint64) {
	q := &w.pushes
	for _, work := range q.last {
		work()
	}
	q.last = nil
	w.engine.pusher.deliver(q.pending, position)
	clear(q.pending)
	q.staged.Reset()
	q.pending = q.pending[:0]
	if cap(q.pending) > maxKeptItems {
		q.pending = nil
	}
}

// A pusher gives all pushes one order.
//
// A message to a crowd costs a system call for each client. So in a steady stream of them
// the clients are woken only after crowdWait, and several messages share each call. The first after a lull goes at once.
type pusher struct {
	mu        sync.Mutex
	lastCrowd time.Time
	unwoken   []Link
}

const (
	crowd     = 32 // pushes from one command
	crowdWait = 500 * time.Microsecond
	crowdLull = 5 * time.Millisecond
)

func (p *pusher) deliver(pushes []pendingPush, position uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gather := false
	if len(pushes) >= crowd {
		now := time.Now()
		gather, p.lastCrowd = now.Sub(p.lastCrowd) < crowdLull, now
	}
	for _, push := range pushes {
		if !gather {
			push.to.Out.Push(push.message, position)
		} else if push.to.Out.PushQuietly(push.message, position) {
			p.wakeLater(push.to.Link)
		}
	}
}

func (p *pusher) wakeLater(link Link) {
	if p.unwoken == nil {
		time.AfterFunc(crowdWait, p.wakeAll)
	}
	p.unwoken = append(p.unwoken, link)
}

func (p *pusher) wakeAll() {
	p.mu.Lock()
	links := p.unwoken
	p.unwoken = nil
	p.mu.Unlock()
	for _, link := range links {
		link.Wake()
	}
}
