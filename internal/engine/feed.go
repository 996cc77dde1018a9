package engine

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/table"
	"github.com/redstartdb/redstart/internal/ticks"
	"github.com/redstartdb/redstart/internal/value"
)

const (
	// A window is as many requests as it pays to prefetch at once.
	windowRequests = 32
	windowKeys     = 96

	// Feed returns once this many bytes of replies are waiting, so that they are sent while still in the cache.
	replyFlushBytes = 128 << 10
)

// A request is a parsed command.
type request struct {
	command *Command
	args    [][]byte
	wire    []byte   // the request as it came, if the journal could take it so
	hashes  []uint64 // parallel to args; zero where the argument is not known to be a key
	keys    []int    // indexes into args
	// keysUnknown means that the arguments make no sense. The handler will say why.
	keysUnknown bool
	err         error // why it cannot run
	end         int   // its offset in the input
	firstGuess  int   // in the window

	soleHash [2]uint64 // backs hashes if the only key is the first argument
}

// A window holds the requests that are parsed and prefetched together.
type window struct {
	requests     []request
	requestArray [windowRequests]request
	requestMemory
	probes    []table.Probe
	guesses   []value.Guess // parallel to probes
	deepArray [windowRequests]deepPrefetch
}

// requestMemory backs the slices of requests. If it grows, earlier requests keep the old arrays.
type requestMemory struct {
	args   [][]byte
	hashes []uint64
	keys   []int
}

func (m *requestMemory) reset() { m.args, m.hashes, m.keys = m.args[:0], m.hashes[:0], m.keys[:0] }

// findKeys finds and hashes the keys of a request.
func (m *requestMemory) findKeys(r *request) {
	if r.command.soleKey[0] == 1 {
		r.soleHash[1] = table.Hash(r.args[1])
		r.keys, r.hashes, r.keysUnknown = r.command.soleKey[:], r.soleHash[:], false
		return
	}
	firstKey, firstHash := len(m.keys), len(m.hashes)
	var ok bool
	m.keys, ok = r.command.KeyIndexes(r.args, m.keys)
	r.keys, r.keysUnknown = m.keys[firstKey:], !ok
	for _, i := range r.keys {
		for len(m.hashes) <= firstHash+i {
			m.hashes = append(m.hashes, 0)
		}
		m.hashes[firstHash+i] = table.Hash(r.args[i])
	}
	r.hashes = m.hashes[firstHash:]
}

// Feed runs the complete requests at the start of in, appends their replies to
// s.Reply, and returns how many bytes they took. If again is set, it stopped only
// to let the replies be sent; otherwise it needs more input, or the session is
// blocked, postponed or quitting. The next call must go on where this one ended.
func (s *Session) Feed(in []byte) (used int, again bool) {
	w := s.Engine.takeWorker()
	defer w.release()
	if s.wait != nil && !w.resume(s) {
		return 0, false
	}
	for !s.stopped() {
		s.delayed = false
		size, protocolErr := w.parseWindow(s, in[used:])
		if size == 0 && protocolErr == nil {
			return used, false
		}
		done := w.runWindow(s, size)
		if s.fed += int64(done); done < size || s.stopped() || len(s.Reply.Buf) >= replyFlushBytes {
			s.parser.Reset()
			return used + done, !s.stopped()
		}
		if used += size; protocolErr != nil {
			w.replyError(&s.Reply, protocolErr)
			s.Quitting = true
			if s.Replay {
				_ = w.passGate(false, keyspace.WaitIfBusy) // The patient are never refused.
				s.Halt(protocolErr)
			}
		}
		w.leaveGate()
	}
	return used, false
}

func (s *Session) stopped() bool { return s.Quitting || s.Parked() }

// parseWindow fills the window.
func (w *worker) parseWindow(s *Session, in []byte) (size int, err error) {
	win := &w.window
	win.reset()
	win.requests, win.probes = win.requestArray[:0], win.probes[:0]
	commands, most := s.Engine.Visible, windowRequests
	s.parser.MaxBulkBytes, s.parser.Unauthenticated = int(s.Engine.Config.Load().ProtoMaxBulkLen), s.Unauthenticated
	if s.Replay {
		commands, s.parser.MaxBulkBytes = s.Engine.Table, math.MaxInt-1
	}
	if s.Unauthenticated {
		most = 1 // The next request may come under other limits.
	}
	for size < len(in) && len(win.requests) < most && len(win.probes) < windowKeys {
		first, n := len(win.args), 0
		if win.args, n, err = s.parser.Parse(in[size:], win.args); n == 0 {
			break
		}
		if size += n; len(win.args) == first {
			continue
		}
		win.requests = win.requests[:len(win.requests)+1]
		r := &win.requests[len(win.requests)-1]
		r.args, r.end, r.wire = slices.Clip(win.args[first:]), size, nil
		if s.parser.Strict && commands == s.Engine.Table {
			r.wire = in[size-n : size]
		}
		if r.command, r.err = commands.Resolve(r.args); r.err != nil {
			r.keys, r.hashes, r.keysUnknown = nil, nil, false
			continue
		}
		win.findKeys(r)
		win.notePrefetch(r)
	}
	return size, err
}

// runWindow runs requests until one stops the session, and returns the bytes that those took.
func (w *worker) runWindow(s *Session, size int) (done int) {
	w.prefetch(s)
	w.tick = ticks.Now()
	w.readClock()
	for i := range w.window.requests {
		r := &w.window.requests[i]
		if !w.dispatch(s, r) {
			return done
		}
		if done = r.end; s.wait != nil || s.Quitting || len(s.Reply.Buf) >= 2*replyFlushBytes {
			return done
		}
	}
	return size
}
