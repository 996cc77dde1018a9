package listcmd

import (
	"cmp"
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/list"
)

func manyMoveCommands() []*engine.Command {
	const (
		flags         = engine.Write | engine.DenyOOM
		ends, howMany = "source destination <LEFT | RIGHT> <LEFT | RIGHT> ", "[<COUNT count | EXACTLY exactly> <OBO | BULK>]"
	)
	both := slices.Concat(engine.OneKey(1, takes), engine.OneKey(2, adds))
	return []*engine.Command{{
		Name: "lmovem", Arity: -5, Flags: flags, Keys: both, Run: moveMany, Syntax: ends + howMany, Complexity: "O(count)",
		Summary: "Takes elements from an end of one list and adds them at an end of another.",
	}, {
		Name: "blmovem", Arity: -6, Flags: flags | engine.Blocking, Keys: both, Run: moveMany, Syntax: ends + "timeout " + howMany, Complexity: "O(count)",
		Summary: "Is LMOVEM, but waits for enough elements.",
	}}
}

// A manyMove is a parsed LMOVEM or BLMOVEM.
type manyMove struct {
	from, to      *side
	least, most   int
	exact, bulk   bool
	timeoutMillis int64
}

func (m *manyMove) parse(c *engine.Call) (err error) {
	if m.from, err = parseSide(c, 3); err != nil {
		return err
	}
	if m.to, err = parseSide(c, 4); err != nil {
		return err
	}
	at := 5
	if c.Flags.Has(engine.Blocking) {
		m.timeoutMillis, err = c.TimeoutSeconds(at)
		at++
	}
	m.least, m.most, m.exact, m.bulk = 1, 1, c.Is(at, "exactly"), c.Is(at+2, "bulk")
	switch {
	case err != nil || len(c.Args) == at:
		return err
	case len(c.Args) != at+3 || !m.exact && !c.Is(at, "count") || !m.bulk && !c.Is(at+2, "obo"):
		return engine.ErrSyntax
	}
	count, err := c.IntBetween(at+1, 1, math.MaxInt64, engine.Error("ERR count should be greater than 0"))
	if m.most = int(count); m.exact {
		m.least = m.most
	}
	return err
}

func moveMany(c *engine.Call) error {
	var m manyMove
	if err := m.parse(c); err != nil {
		return err
	}
	source, err := c.Write(1, value.List)
	if err != nil {
		return err
	}
	switch length := list.Of(&source.Cell).Len(); {
	case length >= m.least:
		return m.run(source, min(length, m.most))
	case c.Flags.Has(engine.Blocking):
		return await(c, 1, 1, m.timeoutMillis)
	case m.exact:
		c.Reply.NullArray()
	default:
		c.Reply.Array(0)
	}
	return nil
}

func (m *manyMove) run(source *engine.Key, n int) (err error) {
	c, destination := source.Call, source
	if string(c.Args[1]) != string(c.Args[2]) {
		if destination, err = c.Write(2, value.List); err != nil {
			return err
		}
	}
	elements, err := copyElements(source, m.from.end, n)
	if err != nil {
		return err
	}
	if m.bulk && m.from == m.to { // Pushed in the order in which they were popped, they would turn round.
		slices.Reverse(elements)
	}
	emptied, expireAt := n == list.Of(&source.Cell).Len(), source.ExpireAt()
	list.Of(&source.Cell).Drop(m.from.end, n)
	for _, element := range elements {
		list.Of(&destination.Cell).Push(m.to.end, element)
	}
	destination.ChangedElements(0, config.EventList, m.to.push) // A move counts once.
	source.ChangedElements(n, config.EventList, m.from.pop)
	c.Effect(m.from.pop).Bytes(c.Args[1]).Int(int64(n))
	c.Effect(m.to.push).Bytes(c.Args[2]).Bytes(elements...)
	if destination == source && emptied && expireAt != 0 { // In a replay the key is gone in between.
		c.Effect("PEXPIREAT").Bytes(c.Args[1]).Int(expireAt)
	}
	if m.to == left {
		slices.Reverse(elements)
	}
	c.Reply.Array(n)
	c.Reply.Bulks(elements)
	return nil
}

// copyElements returns the first n from an end, and asks for the memory to journal them and reply with them.
func copyElements(k *engine.Key, from list.End, n int) ([][]byte, error) {
	c, l, size := k.Call, list.Of(&k.Cell), 0
	for r := l.Read(from, 0, n); r.Len() > 0; {
		size += r.Next().Len()
	}
	const sliceBytes = 24
	framed := size + n*resp.BulkFraming
	if err := cmp.Or(c.Reserve(2*size+n*sliceBytes), c.ReserveEffects(framed), c.ReserveReply(framed+resp.BulkFraming)); err != nil {
		return nil, err
	}
	text, elements := make([]byte, 0, size), make([][]byte, n)
	for i, r := 0, l.Read(from, 0, n); i < n; i++ {
		start := len(text)
		text = r.Next().Append(text)
		elements[i] = text[start:]
	}
	return elements, nil
}
