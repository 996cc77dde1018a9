package replica

import (
	"errors"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

// The fields of a snapshot that give its streamPoint, under Redis's names.
const (
	idField     = persist.HistoryField
	offsetField = "repl-offset"
	dbField     = "repl-stream-db"
)

const idLength = 40

var errNewHistory = errors.New("this server's history has changed")

// A history says which stream the data is the outcome of. The offset is the backlog's end.
type history struct {
	id string
	// active means that the id and offset describe the data. A master that has no use for them keeps no stream.
	active bool
	// Up to parentEnd, the stream is also that of parentID.
	parentID  string
	parentEnd int64
	// db is the database that the stream has selected, at that offset.
	db int

	// These are what a load has found so far.
	found      streamPoint
	foundHolds func(*engine.Call) bool // whether nothing has changed the data since
}

// A streamPoint is a point in a history.
type streamPoint struct {
	id     string
	offset int64
	db     int
}

func parseStreamPoint(id, offset, db string) (p streamPoint, ok bool) {
	var offsetErr, dbErr error
	p.id = id
	p.offset, offsetErr = strconv.ParseInt(offset, 10, 64)
	p.db, dbErr = strconv.Atoi(db)
	return p, validID(id) && offsetErr == nil && dbErr == nil && p.offset >= 0 && p.db >= 0
}

// validID keeps what another server says from breaking a line of INFO or of the protocol.
func validID(id string) bool {
	for _, c := range []byte(id) {
		if c <= ' ' || c > '~' {
			return false
		}
	}
	return len(id) == idLength
}

func (p streamPoint) words() (id, offset, db string) {
	return p.id, strconv.FormatInt(p.offset, 10), strconv.Itoa(p.db)
}

// end is where the backlog ends.
func (n *Node) end() streamPoint { return streamPoint{n.id, n.backlog.End(), n.db} }

// here returns the point that the data stands at, if it has one. It needs the gate exclusively.
func (n *Node) here() (_ streamPoint, ok bool) {
	if n.tapped {
		// What follows a cut opens with a SELECT, so any database will do.
		if _, err := n.store.Effects().Cut(); err != nil {
			return streamPoint{}, false
		}
	}
	return n.end(), n.active
}

// holds reports whether this server's stream, up to an offset, is that of the given id.
func (n *Node) holds(id string, offset int64) bool {
	return n.active && (id == n.id || id == n.parentID && n.parentID != "" && offset <= n.parentEnd)
}

// restartHistory says that the data stands at a point, of whose past nothing is known.
func (n *Node) restartHistory(p streamPoint) {
	n.dropReplicas()
	n.id, n.active, n.parentID, n.db = p.id, true, "", p.db
	n.backlog.reset(p.offset)
}

// forgetHistory says that the data is not known to be any other server's.
func (n *Node) forgetHistory() {
	if n.tapped {
		n.setTap(false)
	}
	n.restartHistory(streamPoint{id: engine.RandomID(), offset: n.backlog.End()})
	n.active = false
}

// branch goes on under another id. Replicas reconnect to learn it.
func (n *Node) branch(id string) {
	n.dropReplicas()
	if n.active {
		n.parentID, n.parentEnd = n.id, n.backlog.End()
	}
	n.id = id
}

func (n *Node) dropReplicas() {
	for _, r := range n.replicas {
		r.drop(errNewHistory)
	}
}

// registerHistory has snapshots and the journal keep the point that the data stands at.
func (n *Node) registerHistory() {
	n.stored = engine.State{Name: "replication", Save: n.saveHistory, Load: n.loadHistory, Loaded: n.resumeHistory,
		Replay: n.replayNote, Words: [2]string{"REPLCONF", "place"}, Args: 3}
	n.engine.AddState(&n.stored)
	n.store.SetTrailer(&n.trailer)
}

func (n *Node) saveHistory(_ *engine.Call, to *engine.SavedState) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p, ok := n.here(); ok {
		to.Fields[idField], to.Fields[offsetField], to.Fields[dbField] = p.words()
	}
}

// loadHistory runs without fields when the data is about to be replaced, and with them after a snapshot.
func (n *Node) loadHistory(c *engine.Call, from *engine.SavedState) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link != nil && n.link.upstream != nil {
		n.link.upstream.halt()
	}
	n.forgetHistory()
	n.loading, n.foundHolds = true, nil
	n.reconcile()
	var ok bool
	if n.found, ok = parseStreamPoint(from.Fields[idField], from.Fields[offsetField], from.Fields[dbField]); ok {
		changes := persist.Changes(c)
		n.foundHolds = func(c *engine.Call) bool { return persist.Changes(c) == changes }
	}
	return nil
}

// replayNote takes a note in the journal, which counts only if it comes last.
func (n *Node) replayNote(c *engine.Call, args [][]byte) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p, ok := parseStreamPoint(string(args[0]), string(args[1]), string(args[2])); ok && n.loading {
		s, commands := c.Session, c.Session.Commands+1
		n.found, n.foundHolds = p, func(*engine.Call) bool { return s.Commands == commands }
	}
	return nil
}

func (n *Node) appendNote(dst []byte, p streamPoint) []byte {
	id, offset, db := p.words()
	return n.stored.AppendRecord(dst, id, offset, db)
}

// noteInJournal records, after all effects so far, that the data stands at a point.
// It needs the gate, and returns the note's position in the journal, or zero if that is off.
func (n *Node) noteInJournal(p streamPoint) (position uint64) {
	j := n.store.Journal()
	if j == nil {
		return 0
	}
	return j.Append(0, journal.Everything, p.db, p.db, n.appendNote(nil, p))
}

// appendTrailer appends the note that ends each entry of a replica's journal. So however the server is
// stopped, and whoever wrote last, the journal says where to resume. A master's journal has none.
func (n *Node) appendTrailer(dst []byte) []byte {
	if n.link == nil || n.tapped || !n.active || n.loading {
		return dst
	}
	return n.appendNote(dst, n.end())
}

// updateTrailer needs the gate exclusively.
func (n *Node) updateTrailer() {
	n.trailer.Hold()
	n.trailer.Release(n.appendTrailer(nil))
}

// resumeHistory takes up the history that the loaded data is part of.
func (n *Node) resumeHistory(c *engine.Call) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.started.Load() && n.foundHolds != nil && n.foundHolds(c) && n.found.db < n.engine.Keyspace.Databases() {
		n.restartHistory(n.found)
		if n.link == nil {
			n.branch(engine.RandomID()) // Replicas may have seen more of the old stream than was stored.
		}
	}
	n.loading, n.foundHolds = false, nil
	n.reconcile()
}
