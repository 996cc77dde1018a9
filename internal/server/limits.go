package server

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A class is what the limits need to know of a session, in a form that other goroutines can read.
type class uint32

const (
	subscriber class = 1 << iota
	replicaClass
	spared // by maxmemory-clients
)

func classOf(s *engine.Session) (c class) {
	if s.Replica {
		c = replicaClass | spared
	} else if s.Subscribed {
		c = subscriber
	}
	if s.NoEvict {
		c |= spared
	}
	return c
}

// limits is a connection's standing with the limits.
type limits struct {
	class          atomic.Uint32
	droppableBytes atomic.Int64 // of a long request that is arriving
	replyBytes     atomic.Int64 // of a large reply that is being built
	overSoftSince  atomic.Int64 // Unix nanoseconds, or zero
	timedOutAt     atomic.Int64 // the traffic, plus one, at which the sweep found it idle for too long
	lingersSince   atomic.Int64 // Unix nanoseconds, once only the last replies are left to send; reading them renews it

	// These are the sweep's.
	lastTraffic int64
	quietSince  time.Time
	shrunk      bool // since the last traffic
}

func (c *conn) is(wanted class) bool { return class(c.limits.class.Load())&wanted != 0 }

// noteReplies comes between building replies and sending them.
func (c *conn) noteReplies(bytes int) {
	if now := uint32(classOf(c.session)); now != c.limits.class.Load() {
		c.limits.class.Store(now)
	}
	if bytes > resp.LargeReplyBytes || c.limits.replyBytes.Load() != 0 {
		c.mayHoldReply(bytes)
		c.limits.replyBytes.Store(0) // The outbox counts them from here on.
	}
}

func (c *conn) outputLimit() config.OutputLimit {
	limits := &c.server.Engine.Config.Load().ClientOutputBufferLimit
	switch {
	case c.is(replicaClass):
		return limits.Replica
	case c.is(subscriber):
		return limits.PubSub
	}
	return limits.Normal
}

// MayHold implements outbox.Socket.
func (c *conn) MayHold(total, added int64) bool {
	c.server.buffers.grew(added)
	// Something long is in a buffer that has been charged, or that MayAllocate will be asked for.
	if e := c.server.Engine; added <= unchargedReplyBytes && !c.server.buffers.admit(e.Memory, added) {
		c.noteClosing(systemLimit, total, &e.Counters.EvictedClients)
		return false
	}
	return c.withinOutputLimit(total)
}

func (c *conn) withinOutputLimit(total int64) bool {
	limit, since := c.outputLimit(), &c.limits.overSoftSince
	over := limit.HardBytes > 0 && total >= limit.HardBytes
	if limit.SoftBytes > 0 && total >= limit.SoftBytes {
		now := time.Now().UnixNano()
		since.CompareAndSwap(0, now)
		over = over || time.Duration(now-since.Load()) > limit.SoftFor
	} else if since.Load() != 0 {
		since.Store(0)
	}
	if over {
		c.noteClosing("client-output-buffer-limit", total, &c.server.Engine.Counters.OutputOverruns)
	}
	return !over
}

// Replies are charged only when they are queued, up to this size. A pipeline's short ones are sent before they come to it.
const unchargedReplyBytes = 512 << 10

// mayBuild is asked before the buffer of a reply grows large. If it says no and
// the connection has not been ended, the command gets an error instead.
func (c *conn) mayBuild(bytes int) bool {
	budget, buffer := c.server.Engine.Memory, mem.BufferSize(max(bytes, 2*len(c.session.Reply.Buf)))
	if bytes > unchargedReplyBytes && int64(buffer) > budget.Last().ClientBytes() {
		return false
	}
	return c.mayHoldReply(bytes) && (bytes <= unchargedReplyBytes || budget.Admit(sysmem.Brief, int64(buffer)))
}

// mayPin is mayBuild for a reply that refers to stored text, and so allocates nothing.
func (c *conn) mayPin(bytes int) bool {
	// As with a buffer that doubles, a long run of values is refused well before the connection would be closed.
	claim := max(bytes, 2*c.session.Reply.Len())
	if bytes > unchargedReplyBytes && int64(claim) > c.server.Engine.Memory.Last().ClientBytes() {
		return false
	}
	return c.mayHoldReply(bytes)
}

// mayHoldReply applies the limits on clients. If it says no, the connection has been ended.
func (c *conn) mayHoldReply(bytes int) bool {
	added := int64(bytes) - c.limits.replyBytes.Swap(int64(bytes))
	c.server.buffers.grew(max(added, 0))
	if !c.aborted.Load() && !c.withinOutputLimit(c.session.Out.Queued()+int64(bytes)) {
		c.session.Kill()
	}
	c.server.boundBuffersIfDue()
	return !c.aborted.Load()
}

// MayAllocate implements outbox.Socket. MayHold has charged for a short buffer.
func (c *conn) MayAllocate(bytes int) bool {
	if c.mayAllocate(bytes) {
		return true
	}
	c.noteClosing(systemLimit, int64(bytes), &c.server.Engine.Counters.EvictedClients)
	return false
}

// mayAllocate comes before a new buffer. The bound on all buffers
// is not enough, as a connection that has been closed keeps its own until its next turn.
func (c *conn) mayAllocate(bytes int) bool {
	return bytes <= sysmem.SmallBytes || c.server.Engine.Memory.Admit(sysmem.Brief, int64(bytes))
}

// mayGrowInput lets a full cache evict for a request, unless that is so long that it may well be refused all the same.
func (c *conn) mayGrowInput(bytes int) bool {
	if c.mayAllocate(bytes) {
		return true
	}
	const largestShare = 10
	s, e := c.session, c.server.Engine
	known := int64(len(c.input.bytes()) + max(c.input.missing(), 0))
	if !c.readsInStep || s.Unauthenticated || !s.CanDropRequest() || known > e.Memory.Last().Limit/largestShare {
		return false
	}
	return e.EvictForInput(int64(bytes))
}

// refuseInput deals with input that has no room to grow. Only requests that have piled up behind a blocked one cost the connection.
func (c *conn) refuseInput() {
	if c.session.CanDropRequest() {
		c.dropRequest()
		return
	}
	c.noteClosing(systemLimit, int64(len(c.input.bytes())), &c.server.Engine.Counters.EvictedClients)
	c.session.Kill()
	c.ending = true
}

func (c *conn) dropRequest() {
	c.session.DropRequest()
	c.server.Engine.Memory.Discarded(int64(len(c.input.bytes())))
	c.runnable = true
}

const systemLimit = "max-resident-memory"

// maxInputBeforeAuth is the input that an unauthenticated client may have waiting.
const maxInputBeforeAuth = 1 << 20

func (c *conn) checkInputLimit() {
	s := c.session
	if arrived := len(c.input.bytes()); arrived >= pipelineBytes && s.CanDropRequest() {
		c.limits.droppableBytes.Store(int64(arrived))
	} else if c.limits.droppableBytes.Load() != 0 {
		c.limits.droppableBytes.Store(0)
	}
	_, queued := s.Queued()
	waiting, before := int64(len(c.input.bytes())+queued), s.InputBytes.Load()
	if waiting == before {
		return
	}
	s.InputBytes.Store(waiting)
	if waiting > maxInputBeforeAuth && (s.Unauthenticated || waiting > s.Engine.Config.Load().ClientQueryBufferLimit) {
		c.noteClosing("client-query-buffer-limit", waiting, &s.Engine.Counters.InputOverruns)
		c.ending = true
	} else if waiting > max(before, 4<<10) { // Less is left to the sweep.
		c.server.buffers.grew(waiting - before)
	}
}

func (c *conn) noteClosing(limit string, bytes int64, counter *atomic.Int64) {
	counter.Add(1)
	c.server.Engine.Memory.Discarded(bytes)
	c.server.log.Warn("closing a client that is over a limit", "limit", limit, "id", c.session.ID, "address", c.RemoteAddr().String(), "bytes", bytes)
}

// A bufferBudget says when to add up all clients' buffers: once they may have grown by a good share of the
// bound. Whoever finds that due does it, so they cannot outrun the check, and shrinking need not be counted.
type bufferBudget struct {
	bytesUntilCheck atomic.Int64
	due             atomic.Bool
	credit          atomic.Int64 // from the memory budget, for all outboxes
}

// admit charges what is about to be queued. A little always fits, so that a full server still answers.
func (b *bufferBudget) admit(budget *sysmem.Budget, bytes int64) bool {
	const stepBytes = 4 * sysmem.SmallBytes
	if b.credit.Add(-bytes) >= 0 {
		return true
	}
	if budget.HasRoom(sysmem.Brief) && budget.Admit(sysmem.Brief, bytes+stepBytes) {
		b.credit.Store(stepBytes)
		return true
	}
	b.credit.Store(0)
	return bytes < 1<<10
}

func (b *bufferBudget) grew(bytes int64) {
	if b.bytesUntilCheck.Add(-bytes) < 0 {
		b.due.Store(true)
	}
}

func (s *Server) boundBuffersIfDue() {
	if s.buffers.due.Load() {
		s.lockAndBoundBuffers()
	}
}

func (s *Server) lockAndBoundBuffers() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buffers.due.Load() {
		s.boundBuffers()
	}
}

// boundBuffers needs mu.
func (s *Server) boundBuffers() {
	room := s.closeLargest(s.Engine.Memory.Last().ClientBytes(), 0, systemLimit)
	settings := s.Engine.Config.Load()
	if bound := settings.MaxMemoryClients.Of(settings.MaxMemory); bound > 0 {
		room = min(room, s.closeLargest(bound, spared, "maxmemory-clients"))
	}
	s.buffers.bytesUntilCheck.Store(room)
	s.buffers.due.Store(false)
}

// closeLargest closes connections until the rest hold no more than bound. It returns how much they may grow unchecked.
// For the system's limit, one that mostly holds an unfinished request loses only that.
func (s *Server) closeLargest(bound int64, except class, limit string) (room int64) {
	type holder struct {
		*conn
		bytes int64
	}
	var holders []holder
	var total int64
	for c := range s.conns {
		bytes := c.session.HeldBytes() + c.limits.replyBytes.Load()
		if bytes > 0 && !c.aborted.Load() && !c.is(except) {
			holders, total = append(holders, holder{c, bytes}), total+bytes
		}
	}
	if total > bound {
		slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	}
	for ; total > bound; holders = holders[1:] {
		largest := holders[0]
		if droppable := largest.limits.droppableBytes.Load(); limit == systemLimit && droppable > largest.bytes/2 {
			largest.notify(crowded)
		} else {
			largest.noteClosing(limit, largest.bytes, &s.Engine.Counters.EvictedClients)
			largest.session.Kill()
		}
		total -= largest.bytes
	}
	return max(bound-total, bound/32)
}

const (
	sweepInterval = 100 * time.Millisecond
	// lingerTime is how long a connection that has ended may go without reading any of its last replies.
	lingerTime = 10 * time.Second
)

// sweep does the periodic checks on each connection.
func (s *Server) sweep(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	timeout := s.Engine.Config.Load().Timeout
	for c := range s.conns {
		c.checkLingering(now)
		c.checkQuiet(now, timeout)
		if c.limits.overSoftSince.Load() != 0 && !c.aborted.Load() && !c.withinOutputLimit(c.session.Out.Queued()) {
			c.session.Kill()
		}
	}
	s.boundBuffers()
}

func (c *conn) traffic() int64 { return c.session.BytesIn.Load() + c.session.BytesOut.Load() }

// checkLingering comes before checkQuiet, which notes the traffic.
func (c *conn) checkLingering(now time.Time) {
	switch since := c.limits.lingersSince.Load(); {
	case since == 0:
	case c.traffic() != c.limits.lastTraffic:
		c.limits.lingersSince.Store(now.UnixNano())
	case now.Sub(time.Unix(0, since)) > lingerTime:
		c.Abort()
	}
}

// checkQuiet wakes a connection that has been silent for the timeout. Only its owner can tell if it has a reason.
func (c *conn) checkQuiet(now time.Time, timeout time.Duration) {
	l := &c.limits
	if traffic := c.traffic(); traffic != l.lastTraffic || l.quietSince.IsZero() {
		l.lastTraffic, l.quietSince, l.shrunk = traffic, now, false
	} else if !l.shrunk && c.session.InputBytes.Load() > 0 {
		l.shrunk = true
		c.notify(quiet)
	} else if timeout > 0 && now.Sub(l.quietSince) > timeout {
		l.quietSince = now
		l.timedOutAt.Store(traffic + 1)
		c.Wake()
	}
}

// checkIdleTimeout leaves a timeout that came after this turn's read to the next turn, which looks for a trickle first.
func (c *conn) checkIdleTimeout() {
	if !c.timeoutDue {
		return
	}
	s := c.session
	if c.limits.timedOutAt.Swap(0) == c.traffic()+1 && !c.is(subscriber|replicaClass) && !s.Monitoring && !s.Parked() {
		c.Abort()
	}
}
