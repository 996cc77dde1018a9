package replica

import (
	"errors"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/persist"
)

// The fields of a snapshot that give its place, under Redis's names.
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
	// db is the database that the stream has selected, while no applier knows better.
	db int

	// These are what a load has found so far.
	found      place
	foundHolds func(*engine.Call) bool // whether nothing has changed the data since
}

// A place is a point in a history.
type place struct {
	id     string
	offset int64
	db     int
}

func parsePlace(id, offset, db string) (p place, ok bool) {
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

func (p place) words() (id, offset, db string) {
	return p.id, strconv.FormatInt(p.offset, 10), strconv.Itoa(p.db)
}

// here returns the place that the data stands at, if it has one. It needs the gate exclusively.
func (n *Node) here() (_ place, ok bool) {
	if n.link != nil && n.link.applier != nil {
		n.link.applier.settle()
	} else if n.tapped {
		// What follows a cut opens with a SELECT, so any database will do.
		if _, err := n.store.Effects().Cut(); err != nil {
			return place{}, false
		}
	}
	return place{n.id, n.backlog.End(), n.db}, n.active
}

// holds reports whether this server's stream, up to an offset, is that of the given id.
func (n *Node) holds(id string, offset int64) bool {
	return n.active && (id == n.id || id == n.parentID && n.parentID != "" && offset <= n.parentEnd)
}

// restartHistory says that the data stands at a place, of whose past nothing is known.
func (n *Node) restartHistory(p place) {
	n.dropReplicas()
	n.id, n.active, n.parentID, n.db = p.id, true, "", p.db
	n.backlog.reset(p.offset)
}

// forgetHistory says that the data is not known to be any other server's.
func (n *Node) forgetHistory() {
	if n.tapped {
		n.setTap(false)
	}
	n.restartHistory(place{id: engine.RandomID(), offset: n.backlog.End()})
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

func (n *Node) saveHistory(*engine.Call) (fields []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p, ok := n.here(); ok {
		id, offset, db := p.words()
		return []string{idField, id, offsetField, offset, dbField, db}
	}
	return nil
}

// loadHistory runs without fields when the data is about to be replaced, and with them after a snapshot.
func (n *Node) loadHistory(c *engine.Call, fields map[string]string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link != nil && n.link.applier != nil {
		n.link.applier.halt()
	}
	n.forgetHistory()
	n.loading, n.foundHolds = true, nil
	n.reconcile()
	var ok bool
	if n.found, ok = parsePlace(fields[idField], fields[offsetField], fields[dbField]); ok {
		changes := persist.Changes(c)
		n.foundHolds = func(c *engine.Call) bool { return persist.Changes(c) == changes }
	}
	return nil
}

// Recall takes a note that noteInJournal has left, as the journal is replayed. It counts only if it comes last.
func (n *Node) Recall(s *engine.Session, id, offset, db string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if p, ok := parsePlace(id, offset, db); ok && n.loading {
		commands := s.Commands + 1
		n.found, n.foundHolds = p, func(*engine.Call) bool { return s.Commands == commands }
	}
}

// noteInJournal records, after all effects so far, that the data stands at a place.
// It needs the gate, and returns the note's position in the journal, or zero if that is off.
func (n *Node) noteInJournal(p place) (position uint64) {
	j := n.store.Journal()
	if j == nil {
		return 0
	}
	id, offset, db := p.words()
	return j.Append(0, journal.Everything, p.db, p.db, resp.AppendCommand(nil, "REPLCONF", "place", id, offset, db))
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
