package streamcmd

import (
	"bytes"
	"math"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/stream"
)

const (
	errInvalidID engine.Error = "ERR Invalid stream ID specified as stream command argument"

	maxIDText = 127
)

// parseIDPart accepts what C's strtoull does, except a plainly written negative number.
func parseIDPart(text []byte) (uint64, bool) {
	if n, ok := number.ParseInt(text); ok {
		return uint64(n), n >= 0
	}
	digits, negative := bytes.CutPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	if len(text) > maxIDText || len(digits) == 0 || digits[0]-'0' > 9 {
		return 0, false
	}
	n, err := strconv.ParseUint(string(digits), 10, 64)
	if negative {
		n = -n
	}
	return n, err == nil
}

// parseIDWith parses "ms-seq", or "ms" with a given sequence number.
func parseIDWith(text []byte, seq uint64) (stream.ID, error) {
	ok := true
	if dash := bytes.IndexByte(text, '-'); dash >= 0 {
		seq, ok = parseIDPart(text[dash+1:])
		text = text[:dash]
	}
	if ms, valid := parseIDPart(text); ok && valid {
		return stream.ID{Ms: ms, Seq: seq}, nil
	}
	return stream.ID{}, errInvalidID
}

func parseID(text []byte) (stream.ID, error) { return parseIDWith(text, 0) }

// parseBound also accepts "-" and "+", for the least and the greatest ID.
func parseBound(text []byte, seq uint64) (stream.ID, error) {
	switch string(text) {
	case "-":
		return stream.ID{}, nil
	case "+":
		return stream.MaxID, nil
	}
	return parseIDWith(text, seq)
}

// parseEdge parses one end of a range, which a leading "(" leaves out of it.
func parseEdge(text []byte, seq uint64, inwards func(stream.ID) (stream.ID, bool), empty error) (stream.ID, error) {
	if len(text) < 2 || text[0] != '(' {
		return parseBound(text, seq)
	}
	id, err := parseIDWith(text[1:], seq)
	if err != nil {
		return id, err
	}
	if id, ok := inwards(id); ok {
		return id, nil
	}
	return id, empty
}

func parseStart(text []byte) (stream.ID, error) {
	return parseEdge(text, 0, stream.ID.Next, engine.Error("ERR invalid start ID for the interval"))
}

func parseRange(start, end []byte) (low, high stream.ID, err error) {
	if low, err = parseStart(start); err == nil {
		high, err = parseEdge(end, math.MaxUint64, stream.ID.Prev, engine.Error("ERR invalid end ID for the interval"))
	}
	return low, high, err
}

// fewIDs is room on the stack for the IDs of most commands.
type fewIDs [16]stream.ID

// parse parses a list of IDs. If one is invalid, it returns those before it too.
func (room *fewIDs) parse(args [][]byte) ([]stream.ID, error) {
	ids := room[:0]
	for _, arg := range args {
		id, err := parseID(arg)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// parseReferences recognises KEEPREF, DELREF and ACKED.
func parseReferences(word []byte) (stream.References, bool) {
	for how, name := range referenceNames {
		if engine.Is(word, name) {
			return stream.References(how), true
		}
	}
	return stream.KeepReferences, false
}

var referenceNames = [...]string{stream.KeepReferences: "keepref", stream.DeleteReferences: "delref", stream.OnlyAcknowledged: "acked"}

// anyInt parses argument i as an integer, with an error of its own.
func anyInt(c *engine.Call, i int, invalid error) (int64, error) {
	return c.IntBetween(i, math.MinInt64, math.MaxInt64, invalid)
}

// unlimitedIfZero turns a COUNT for which zero or less means all into a plain limit.
func unlimitedIfZero(count int64) int {
	if count <= 0 {
		return math.MaxInt
	}
	return int(count)
}

// readAndChange opens the keys of commands that Redis counts as reads although they change a group.
const readAndChange = engine.ForRead | engine.Change

// open opens argument i. The stream is nil if the key is missing.
func open(c *engine.Call, i int, intent engine.Intent) (*engine.Key, *stream.Stream, error) {
	k := c.Open(i, intent)
	s := stream.Of(&k.Cell)
	if s == nil && k.Type() != value.None {
		return nil, nil, engine.ErrWrongType
	}
	return k, s, nil
}

func openExisting(c *engine.Call, i int, intent engine.Intent) (*engine.Key, *stream.Stream, error) {
	k, s, err := open(c, i, intent)
	if err == nil && s == nil {
		err = engine.ErrNoSuchKey
	}
	return k, s, err
}

// A group is an opened consumer group.
type group struct {
	*stream.Group
	key    *engine.Key
	stream *stream.Stream
}

// openGroup opens the key in argument 1 and the group in argument 2.
func openGroup(c *engine.Call, intent engine.Intent) (group, error) {
	k, s, err := open(c, 1, intent)
	g := group{s.Group(c.Args[2]), k, s}
	if err == nil && g.Group == nil {
		err = engine.Errorf("NOGROUP No such key '%s' or consumer group '%s'", quote(c.Args[1]), quote(c.Args[2]))
	}
	return g, err
}

// quote returns as much of a name as Redis's errors about groups show.
func quote(name []byte) []byte {
	name, _, _ = bytes.Cut(name, []byte{0})
	return name
}

// errNoGroup is for subcommands, which have the key in argument 2 and the group in argument 3.
func errNoGroup(c *engine.Call) error {
	return engine.Errorf("NOGROUP No such consumer group '%s' for key name '%s'", quote(c.Args[3]), quote(c.Args[2]))
}
