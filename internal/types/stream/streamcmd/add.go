package streamcmd

import (
	"bytes"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/stream"
)

const (
	errZeroID      engine.Error = "ERR The ID specified in XADD must be greater than 0-0"
	errSmallID     engine.Error = "ERR The ID specified in XADD is equal or smaller than the target stream top item"
	errExhausted   engine.Error = "ERR The stream has exhausted the last possible ID, unable to add more items"
	errLargeEntry  engine.Error = "ERR Elements are too large to be stored"
	errExplicitIID engine.Error = "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs"
)

// An addition is a parsed XADD.
type addition struct {
	trim trimming
	origin
	mustExist bool
	id        stream.ID
	given     idParts
	fields    [][]byte
}

// idParts says how much of an ID the client chose.
type idParts uint8

const (
	noPart idParts = iota
	timePart
	bothParts
)

func (a *addition) parse(c *engine.Call) error {
	i := 2
	for taken := 1; taken > 0 && i < len(c.Args); i += taken {
		var err error
		if taken, err = a.parseOption(c, i); err != nil {
			return err
		}
	}
	if i < len(c.Args) {
		if err := a.parseID(c, c.Args[i]); err != nil {
			return err
		}
		a.fields = c.Args[i+1:]
	}
	switch err := a.trim.finish(c); {
	case err != nil:
		return err
	case len(a.fields) == 0 || len(a.fields)%2 != 0:
		return c.Command.ArityError()
	case a.given == bothParts && a.id.IsZero():
		return errZeroID
	}
	size := 0
	for _, field := range a.fields {
		size += len(field)
	}
	if size > stream.MaxEntryBytes {
		return errLargeEntry
	}
	return nil
}

// parseOption returns how many arguments the option at i takes, or zero if there is none.
func (a *addition) parseOption(c *engine.Call, i int) (taken int, err error) {
	if word := c.Args[i]; len(word) == 0 || word[0] < 'A' {
		return 0, nil
	}
	if taken, err = a.trim.parseOption(c, i); taken > 0 {
		return taken, err
	}
	if c.Is(i, "nomkstream") {
		a.mustExist = true
		return 1, nil
	}
	return a.origin.parseOption(c, i)
}

func (a *addition) parseID(c *engine.Call, text []byte) (err error) {
	if string(text) == "*" {
		return nil
	}
	a.given = bothParts
	if ms, open := bytes.CutSuffix(text, []byte("-*")); open && bytes.IndexByte(ms, '-') < 0 {
		text, a.given = ms, timePart
	}
	if a.id, err = parseID(text); err == nil && a.producer != nil && !c.Session.Replaying() {
		return errExplicitIID
	}
	return err
}

// chooseID completes the ID, which must follow last.
func (a *addition) chooseID(last stream.ID, now int64) error {
	next, ok := last.Next()
	if !ok {
		return errExhausted
	}
	switch {
	case a.given == noPart && uint64(now) > last.Ms:
		a.id.Ms = uint64(now)
	case a.given == noPart, a.given == timePart && a.id.Ms == last.Ms && a.id.Ms == next.Ms:
		a.id = next
	case !last.Less(a.id):
		return errSmallID
	}
	return nil
}

func create(k *engine.Key) *stream.Stream {
	s, settings := stream.Create(&k.Cell), k.Call.Settings
	s.ConfigureIdempotence(k.Heap(), settings.StreamIDMPDuration, settings.StreamIDMPMaxSize)
	return s
}

func xadd(c *engine.Call) error {
	var a addition
	if err := a.parse(c); err != nil {
		return err
	}
	k, s, err := open(c, 1, engine.ForWrite)
	switch {
	case err != nil:
		return err
	case s == nil && a.mustExist:
		c.Reply.Null()
		return nil
	case s == nil:
		s = create(k) // The first ID cannot be refused.
	}
	if s.ExpireReceipts(k.Heap(), c.Now); a.producer != nil && a.isRepeat(c, s) {
		s.EditIdempotence(k.Heap()).Duplicates++
		k.Amended()
		a.conclude(c, s)
		return nil
	}
	if err := a.chooseID(s.LastID, c.Now); err != nil {
		return err
	}
	s.Append(k.Heap(), a.id, a.fields, stream.Limits{Entries: c.Settings.StreamNodeMaxEntries, Bytes: c.Settings.StreamNodeMaxBytes})
	if a.producer != nil {
		remember(k, s, a.producer, a.iid, a.id)
	}
	k.Changed(config.EventStream, "xadd")
	a.trim.run(k, s)
	a.conclude(c, s)
	return nil
}

// conclude replies, and journals the addition with its ID spelled out.
func (a *addition) conclude(c *engine.Call, s *stream.Stream) {
	writeID(c.Reply, a.id)
	if r := c.Effect("XADD"); r != nil {
		a.record(r.Bytes(c.Args[1]))
		a.trim.record(r, s)
		recordID(r, a.id).Bytes(a.fields...)
	}
}

func prefetchTail(cell *value.Cell, _ [][]byte, _ *value.Hint) (again bool) {
	if s := stream.Of(cell); s != nil {
		s.PrefetchTail()
	}
	return false
}

// counters are the arguments of XSETID.
type counters struct {
	last, maxDeleted stream.ID
	added            int64 // negative if not given
}

func (n *counters) parse(c *engine.Call) (err error) {
	n.added = -1
	n.last, err = parseID(c.Args[2])
	for i := 3; i < len(c.Args) && err == nil; i += 2 {
		switch hasValue := i+1 < len(c.Args); {
		case hasValue && c.Is(i, "entriesadded"):
			if n.added, err = c.Int(i + 1); err == nil && n.added < 0 {
				err = engine.Error("ERR entries_added must be positive")
			}
		case hasValue && c.Is(i, "maxdeletedid"):
			if n.maxDeleted, err = parseID(c.Args[i+1]); err == nil && n.last.Less(n.maxDeleted) {
				err = engine.Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			err = engine.ErrSyntax
		}
	}
	return err
}

func xsetid(c *engine.Call) error {
	var n counters
	if err := n.parse(c); err != nil {
		return err
	}
	k, s, err := openExisting(c, 1, engine.ForWrite)
	switch {
	case err != nil:
		return err
	case n.last.Less(s.MaxDeletedID):
		return engine.Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case n.last.Less(s.TopID()):
		return engine.Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case n.added >= 0 && n.added < int64(s.Len()):
		return engine.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	if s.LastID = n.last; n.added >= 0 {
		s.EntriesAdded = uint64(n.added)
	}
	if !n.maxDeleted.IsZero() {
		s.MaxDeletedID = n.maxDeleted
	}
	k.Noted(config.EventStream, "xsetid")
	c.Reply.OK()
	return nil
}
