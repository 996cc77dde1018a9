package streamcmd

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/stream"
)

// An origin says whose message an idempotent XADD carries. Without a producer, the XADD is an ordinary one.
type origin struct {
	producer, iid []byte
	fromContent   bool
}

func (o *origin) parseOption(c *engine.Call, i int) (taken int, err error) {
	name := "IDMP"
	switch more := len(c.Args) - 1 - i; {
	case more >= 1 && c.Is(i, "idmpauto"):
		name, taken, o.fromContent = "IDMPAUTO", 2, true
	case more >= 2 && c.Is(i, "idmp"):
		taken, o.iid = 3, c.Args[i+2]
	default:
		return 0, nil
	}
	switch {
	case o.producer != nil:
		return 0, engine.Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	case len(c.Args[i+1]) == 0:
		return 0, engine.Errorf("ERR syntax error, %s requires a non-empty producer ID", name)
	case !o.fromContent && len(o.iid) == 0:
		return 0, engine.Error("ERR syntax error, IDMP requires a non-empty idempotent ID")
	}
	o.producer = c.Args[i+1]
	return taken, nil
}

// record spells out an IID that came from the content, as Redis would derive another.
func (o *origin) record(r *engine.Record) {
	if o.producer != nil {
		r.String("IDMP").Bytes(o.producer, o.iid)
	}
}

// contentIID names a message by its pairs, in whatever order they come.
func contentIID(fields [][]byte) []byte {
	var sum xxh3.Uint128
	for i := 0; i+1 < len(fields); i += 2 {
		name := xxh3.Hash128(fields[i])
		pair := xxh3.Hash128Seed(fields[i+1], name.Lo)
		sum.Lo, sum.Hi = sum.Lo+pair.Lo, sum.Hi+(pair.Hi^name.Hi)
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(make([]byte, 0, 16), sum.Lo), sum.Hi)
}

// isRepeat reports whether the message was added before, and then takes the ID that it got.
//
// Receipts expire by the clock, so a replay goes by what was decided at the time:
// a repeat is journaled with its old ID, or by Redis with none.
func (a *addition) isRepeat(c *engine.Call, s *stream.Stream) bool {
	if a.fromContent {
		a.iid = contentIID(a.fields)
	}
	if c.Session.Replaying() && a.given != noPart {
		return !s.LastID.Less(a.id)
	}
	id, found := s.Recall(a.producer, a.iid)
	if a.id = id; c.Session.Replaying() && !found {
		a.id = s.LastID
	}
	return !a.id.IsZero()
}

func remember(k *engine.Key, s *stream.Stream, producer, iid []byte, id stream.ID) {
	s.Remember(k.Heap(), producer, stream.Receipt{IID: string(iid), ID: id})
	s.EditIdempotence(k.Heap()).Added++
}

func xidmprecord(c *engine.Call) error {
	producer, iid := c.Args[2], c.Args[3]
	id, err := parseID(c.Args[4])
	switch {
	case err != nil:
		return err
	case len(producer) == 0:
		return engine.Error("ERR producer ID must be non-empty")
	case len(iid) == 0:
		return engine.Error("ERR idempotent ID must be non-empty")
	}
	k, s, err := openExisting(c, 1, engine.ForWrite)
	if err != nil {
		return err
	}
	s.ExpireReceipts(k.Heap(), c.Now)
	switch known, found := s.Recall(producer, iid); {
	case !s.Has(id):
		return engine.Error("ERR No such message in stream")
	case found && known != id && !c.Session.Replaying():
		return engine.Error("ERR IID already exists for this producer with a different stream ID")
	case known != id:
		remember(k, s, producer, iid, id)
		k.Amended()
	}
	c.Reply.OK()
	return nil
}

// parseSetting parses the setting at i into value, which is zero unless it was given before.
func parseSetting(c *engine.Call, i int, value *int, name string, most int64, unit string) error {
	if *value != 0 {
		return engine.Errorf("ERR %s specified multiple times", name)
	}
	n, err := c.Int(i + 1)
	if *value = int(n); err == nil && (n < 1 || n > most) {
		return engine.Errorf("ERR %s must be between 1 and %d %s", name, most, unit)
	}
	return err
}

func xcfgset(c *engine.Call) error {
	k, s, err := openExisting(c, 1, engine.ForWrite)
	var seconds, size int
	for i := 2; i < len(c.Args) && err == nil; i += 2 {
		switch hasValue := i+1 < len(c.Args); {
		case hasValue && c.Is(i, "idmp-duration"):
			err = parseSetting(c, i, &seconds, "IDMP-DURATION", 86400, "seconds")
		case hasValue && c.Is(i, "idmp-maxsize"):
			err = parseSetting(c, i, &size, "IDMP-MAXSIZE", 10000, "entries")
		default:
			err = engine.ErrSyntax
		}
	}
	switch {
	case err != nil:
		return err
	case len(c.Args) == 2:
		return engine.Error("ERR At least one parameter must be specified")
	case s.ConfigureIdempotence(k.Heap(), seconds, size):
		k.Amended()
	}
	c.Reply.OK()
	return nil
}
