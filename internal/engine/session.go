package engine

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/outbox"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Link is the connection under a Session. Its methods, but for Stall, may be called from any goroutine.
type Link interface {
	// Wake makes the connection call Feed soon, even if nothing new has arrived.
	Wake()
	// Stall says, from within Feed or Close, that the call is about to take long. Others that wait for its goroutine then need not.
	Stall()
	LocalAddr() net.Addr
	RemoteAddr() net.Addr
}

// A Session is the state of one client.
//
// It changes only inside the gate, on its own goroutine, which is whichever calls Feed.
// So a command that holds the gate exclusively may read and change the fields of every session,
// except for the buffer in Reply. Others read them through Call.Inspect.
type Session struct {
	ID     int64
	Engine *Engine
	// Link and Out are nil if no client is connected, as in a replay.
	Link Link
	Out  *outbox.Outbox
	// Proxy is nil until a command has needed another server.
	Proxy Proxy

	// Reply collects the replies of Feed, for the connection to send.
	Reply resp.Writer
	DB    int

	// Unauthenticated applies the small limits on requests.
	Unauthenticated bool
	// NoTouch keeps commands from counting as a use of their keys.
	NoTouch bool
	// Muted drops every reply, and SkipReplies that many of them, counting the current one.
	Muted       bool
	SkipReplies int
	// Quitting ends the connection once the replies so far are sent.
	Quitting bool

	Client

	// OutOfMemory says whether memory was over the limit when the current command arrived.
	OutOfMemory bool

	// CreatedAt and ActiveAt are in Unix milliseconds.
	CreatedAt, ActiveAt int64
	LastCommand         *Command
	Commands            int64
	// The connection counts what it has read and sent, and the input that it holds.
	BytesIn, BytesOut, InputBytes atomic.Int64
	nameBytes                     atomic.Int64 // for its watches, subscriptions and blocked command

	lock         keyspace.Lock // see Call.Inspect
	wantedBytes  int           // see Call.Wanted
	resp3        atomic.Bool
	parser       resp.Parser
	position     uint64    // of the journal, that the replies so far could reveal
	replayer     *Replayer // nil unless the commands are recorded ones
	transaction  *transaction
	watches      []*watchedKey
	watchBroken  atomic.Bool
	wait         *wait
	postponed    atomic.Bool
	delayed      bool // by ErrDelayed, until Feed goes on
	awaitsProxy  bool
	disconnected atomic.Bool // by another client's command
	querying     atomic.Bool // see Call.RunQuery
	fieldsets    fieldsets
	onClose      []func(*Call)
	onReset      []func(*Call)
}

// SetRESP3 chooses the protocol of replies and pushes.
func (s *Session) SetRESP3(on bool) {
	s.Reply.RESP3 = on
	s.resp3.Store(on)
}

// RESP3 reports the session's protocol, to any goroutine.
func (s *Session) RESP3() bool { return s.resp3.Load() }

// NewSession returns a session without a client, which may do everything.
func (e *Engine) NewSession() *Session {
	now := e.Clock().UnixMilli()
	return &Session{Engine: e, Client: Client{User: acl.Superuser()}, CreatedAt: now, ActiveAt: now}
}

// Connect returns a session for a client, which Sessions lists until it is closed.
func (e *Engine) Connect(link Link, socket outbox.Socket) *Session {
	s := e.NewSession()
	s.Link, s.Out = link, outbox.New(socket)
	s.parser.MayList = s.mayParse
	s.LogOut()
	e.sessions.add(s)
	e.Counters.Connections.Add(1)
	return s
}

// nameOverheadBytes is roughly what the tables take for a watch or subscription, beside its name.
const nameOverheadBytes = 400

// KeepNames is Keep for a watch or subscription on each of the names.
func (c *Call) KeepNames(names [][]byte) error {
	bytes := 0
	for _, name := range names {
		bytes += 2*len(name) + nameOverheadBytes
	}
	return c.Keep(bytes)
}

// HoldName counts a watch or subscription towards the session's memory.
func (s *Session) HoldName(name string) { s.nameBytes.Add(int64(len(name) + nameOverheadBytes)) }

// DropName undoes HoldName.
func (s *Session) DropName(name string) { s.nameBytes.Add(-int64(len(name) + nameOverheadBytes)) }

// HeldBytes is the memory that a client makes the server hold. Any goroutine may ask.
func (s *Session) HeldBytes() int64 {
	bytes := s.InputBytes.Load() + s.nameBytes.Load()
	if s.Out != nil {
		bytes += s.Out.Queued()
	}
	return bytes
}

// Position is the place in the journal that must be safe before the replies so far may leave.
func (s *Session) Position() uint64 { return s.position }

// Reveal keeps the replies so far from leaving before a position is safe.
func (s *Session) Reveal(position uint64) { s.position = max(s.position, position) }

// OnClose registers work for when the session ends. It runs with the gate held exclusively.
func (s *Session) OnClose(work func(*Call)) { s.onClose = append(s.onClose, work) }

// Close ends the session. Call it on the session's own goroutine.
func (s *Session) Close() {
	w := s.Engine.takeWorker()
	defer w.release()
	w.serve(s)
	s.Engine.sessions.remove(s)
	s.Engine.Counters.BytesIn.Add(s.BytesIn.Load())
	s.Engine.Counters.BytesOut.Add(s.BytesOut.Load())
	if s.wait != nil {
		w.endWait(s)
	}
	if s.Proxy != nil {
		s.Proxy.Close()
	}
	if s.transaction != nil || len(s.watches) > 0 {
		w.system(s, ShardByShard, func(*Call) { s.Discard() })
	}
	for _, work := range s.onReset {
		w.system(s, Scope(ChangesListeners), work)
	}
	for _, work := range s.onClose {
		w.system(s, WholeKeyspace, work)
	}
}

// A registry lists the connected sessions.
type registry struct {
	mu     sync.Mutex
	byID   map[int64]*Session
	lastID int64
}

func (r *registry) add(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[int64]*Session{}
	}
	r.lastID++
	s.ID, r.byID[r.lastID] = r.lastID, s
}

func (r *registry) remove(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byID, s.ID)
}

// Kill ends a client's connection at once, from any goroutine.
func (s *Session) Kill() {
	s.Engine.sessions.remove(s)
	s.Out.Abort()
}

// Sessions returns the connected sessions, oldest first.
func (e *Engine) Sessions() []*Session {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	return slices.SortedFunc(maps.Values(e.sessions.byID), func(a, b *Session) int { return cmp.Compare(a.ID, b.ID) })
}

// EachSession yields the connected sessions in no order. Meanwhile none can connect, close or be killed.
func (e *Engine) EachSession(yield func(*Session) bool) {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	maps.Values(e.sessions.byID)(yield)
}

// SessionCount is the number of connected sessions.
func (e *Engine) SessionCount() int {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	return len(e.sessions.byID)
}

// SessionByID returns a connected session, or nil.
func (e *Engine) SessionByID(id int64) *Session {
	e.sessions.mu.Lock()
	defer e.sessions.mu.Unlock()
	return e.sessions.byID[id]
}

// Postponed reports whether a Guard has parked the session's next command.
func (s *Session) Postponed() bool { return s.postponed.Load() }

// Parked reports whether the session waits for something other than input, or has yet to learn that its wait is over.
func (s *Session) Parked() bool { return s.wait != nil || s.postponed.Load() }

// Detached reports whether another goroutine is finishing the session's command.
func (s *Session) Detached() bool { return s.wait != nil && s.wait.cancel != nil }

// Delayed reports whether the session waits for the server's own work, where Redis would not. If
// its input ends meanwhile, the client is still owed the rest of its commands. It is for the session's goroutine.
func (s *Session) Delayed() bool { return s.delayed || s.wait != nil && s.wait.certain }

// ResumePostponed makes every postponed session try its command again. Call it
// with the gate held exclusively, or a session that is being postponed may miss it.
func (e *Engine) ResumePostponed() {
	for _, s := range e.Sessions() {
		if s.postponed.Swap(false) {
			s.Link.Wake()
		}
	}
}
