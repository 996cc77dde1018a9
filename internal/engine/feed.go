package engine

import (
	"slices"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/base/ticks"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	// A window is as many requests as it pays to prefetch at once.
	windowRequests = 32
	windowArgs     = 256

	// Feed returns once this many bytes of replies are waiting, so that they are sent while still in the cache.
	replyFlushBytes = 128 << 10
)

// A request is a parsed command.
type request struct {
	// Request is Strict only while it is in the window, and has come under its command's own name.
	resp.Request
	command *Command
	hashes  []uint64 // parallel to Args; zero where the argument is not known to be a key
	keys    []int    // indexes into Args
	// keysUnknown means that the arguments make no sense. The handler will say why.
	keysUnknown bool
	// routine means that it is valid, and that its command works on its keys and nothing else. See runRoutine.
	routine   bool
	err       error // why it cannot run
	guessBase int   // plus the index of a key, its place among the window's guesses

	soleHash [2]uint64 // ends with the first key's hash, and backs hashes if the only key is the first argument
}

// A window holds the requests that are parsed and prefetched together.
type window struct {
	requests     []request
	requestArray [windowRequests]request
	requestMemory
	probes    []table.Probe
	guesses   []value.Guess // parallel to probes
	deep      []deepPrefetch
	deepArray [windowRequests]deepPrefetch
	batch     resp.Batch
	mostBytes int // of input, that it has ever held
}

// requestMemory backs the slices of requests. If it grows, earlier requests keep the old arrays.
type requestMemory struct {
	hashes []uint64
	keys   []int
}

func (m *requestMemory) reset() { m.hashes, m.keys = m.hashes[:0], m.keys[:0] }

// findKeys finds and hashes the keys of a request.
func (m *requestMemory) findKeys(r *request) {
	if r.command.soleKey == 1 {
		r.setFirstKey(table.Hash(r.Args[1]))
	} else {
		m.findAnyKeys(r)
	}
}

func (r *request) firstHash() uint64 { return r.soleHash[1] }

var firstKeyOnly = [...]int{1}

func (r *request) setFirstKey(hash uint64) {
	r.keys, r.hashes, r.keysUnknown = firstKeyOnly[:], r.soleHash[:], false
	r.soleHash[1] = hash
}

func (m *requestMemory) findAnyKeys(r *request) {
	firstKey, firstHash := len(m.keys), len(m.hashes)
	var ok bool
	m.keys, ok = r.command.KeyIndexes(r.Args, m.keys)
	r.keys, r.keysUnknown = m.keys[firstKey:], !ok
	if len(r.keys) > 0 {
		m.hashes = append(m.hashes, make([]uint64, slices.Max(r.keys)+1)...)
	}
	hashes, args := m.hashes[firstHash:], r.Args
	for _, i := range r.keys {
		hashes[i] = table.Hash(args[i])
	}
	r.hashes = hashes
	if len(r.keys) > 0 {
		r.soleHash[1] = hashes[r.keys[0]]
	}
}

// Feed runs the complete requests at the start of in, appends their replies to
// s.Reply, and returns how many bytes they took. If again is set, it stopped only
// to let the replies be sent; otherwise it needs more input, or the session is
// blocked, postponed or quitting. The next call must go on where this one ended.
func (s *Session) Feed(in []byte) (used int, again bool) {
	w := s.Engine.takeWorker()
	defer w.release()
	w.serve(s)
	if s.wait != nil && !w.resume(s) {
		return 0, false
	}
	if s.awaitsProxy {
		used = w.collect(s)
	}
	for !s.stopped() {
		s.delayed = false
		size, protocolErr := w.parseWindow(s, in[used:])
		if size == 0 && protocolErr == nil {
			return used, false
		}
		done := w.runWindow(s, size)
		if done < size || s.stopped() || s.Reply.Len() >= replyFlushBytes {
			s.parser.Reset()
			return used + done, !s.stopped()
		}
		if used += size; protocolErr != nil {
			w.replyError(&s.Reply, protocolErr)
			s.Quitting = true
		}
		w.leaveGate()
	}
	return used, false
}

func (s *Session) stopped() bool { return s.Quitting || s.Parked() }

// parseWindow fills the window.
func (w *worker) parseWindow(s *Session, in []byte) (size int, err error) {
	win := &w.window
	commands, most := s.Engine.Visible, windowRequests
	s.parser.MaxBulkBytes, s.parser.Unauthenticated = int(s.Engine.Config.Load().ProtoMaxBulkLen), s.Unauthenticated
	if s.Unauthenticated {
		most = 1 // The next request may come under other limits.
	}
	win.parse(commands, &s.parser, in, most)
	if commands != s.Engine.Table {
		for i := range win.requests {
			win.requests[i].Strict = false
		}
	}
	return win.batch.Size, win.batch.Err
}

func (win *window) parse(commands *Table, parser *resp.Parser, in []byte, mostRequests int) {
	win.batch.Parse(parser, in, mostRequests, windowArgs)
	win.mostBytes = max(win.mostBytes, win.batch.Size)
	win.begin(len(win.batch.Requests))
	requests := win.requests
	for i, parsed := range win.batch.Requests[:len(requests)] {
		requests[i].Request = parsed
	}
	win.resolve(commands, requests)
}

// begin makes way for n requests, which have yet to be resolved.
func (win *window) begin(n int) {
	win.reset()
	win.requests, win.probes, win.deep = win.requestArray[:n], win.probes[:0], win.deepArray[:0]
}

// resolve finds the commands and the keys of requests.
func (win *window) resolve(commands *Table, requests []request) {
	for i := range requests {
		r := &requests[i]
		if cmd := commands.slotOf(r.Args[0]).command; cmd != nil && cmd.firstKeyRoutine && cmd.takes(len(r.Args)) {
			win.resolveTo(r, cmd, table.Hash(r.Args[1]))
		} else {
			win.resolveAny(commands, r)
		}
	}
}

// resolveTo is for a routine request whose only key is its first argument.
func (win *window) resolveTo(r *request, cmd *Command, hash uint64) {
	if r.command != cmd || !r.routine { // Else the last request in this place has left it so.
		r.command, r.err, r.routine = cmd, nil, true
		r.setFirstKey(hash)
	}
	r.soleHash[1], r.guessBase = hash, len(win.probes)-1
	win.probes = append(win.probes, table.Probe(hash))
	if cmd.Prefetch != nil {
		win.noteDeep(r)
	}
}

func (win *window) resolveAny(commands *Table, r *request) {
	r.command, r.err = commands.Resolve(r.Args)
	if r.err != nil {
		r.keys, r.hashes, r.keysUnknown, r.routine = nil, nil, false, false
		if r.Unlisted() {
			r.err = ErrOutOfMemory
		}
		return
	}
	win.findKeys(r)
	r.routine = r.command.routine && len(r.keys) > 0 && !r.keysUnknown
	win.notePrefetch(r)
}

// runWindow runs requests until one stops the session, and returns the bytes that those took.
func (w *worker) runWindow(s *Session, size int) (done int) {
	w.prefetch(s)
	w.tick = ticks.Now()
	w.readClock()
	for requests := w.window.requests; len(requests) > 0; {
		n := w.runRoutine(s, requests)
		if n == 0 && !s.Parked() && w.dispatch(s, &requests[0]) {
			n = 1
		}
		if n > 0 {
			done, requests = requests[n-1].End, requests[n:]
		}
		if n == 0 || s.stopped() || s.hasLongReplies() {
			return done
		}
	}
	return size
}

func (s *Session) hasLongReplies() bool { return s.Reply.Len() >= 2*replyFlushBytes }
