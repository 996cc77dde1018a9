package cluster

import (
	"errors"
	"math"
	"sync"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// maxTailBytes bounds the part of the journal that waits for a slow target.
const maxTailBytes = 256 << 20

var errTargetTooSlow = errors.New("writes arrive faster than the target takes them")

// A copier turns a range of slots that is in use into commands: a snapshot, and the journal's tail.
//
// The snapshot is a keyspace.Cut, taken when the tail began. A write shows it its keys before it runs,
// even those that it only reads, as its effect may read them too. So all copies of a key precede all effects on it.
type copier struct {
	slots    slot.Range
	commands *engine.Table
	cut      *keyspace.Cut
	rooms    [keyspace.Shards]copyRoom

	mu        sync.Mutex
	snapshot  []byte
	tail      [][]byte // of all slots
	tailBytes int
}

// A copyRoom is where a shard's keys are encoded. The shard guards it.
type copyRoom struct {
	rdb.Restorer
	command []byte
}

// keptBytes is the most that a copyRoom keeps between keys.
const keptBytes = 8 << 10

// begin takes the cut. It and end need the gate exclusively.
func (p *copier) begin(e *engine.Engine) (end func()) {
	p.cut = e.Keyspace.BeginCut(func(name []byte) bool { return p.slots.Has(slot.Of(name)) }, p.copyKey)
	endCut, unobserve := e.ObserveCut(p.cut), e.Observe(&engine.Observer{Starting: p.copySources})
	return func() {
		unobserve()
		endCut()
	}
}

func (p *copier) copySources(c *engine.Call) {
	keys := c.KeyIndexes()
	if len(keys) < 2 || !c.Flags.Has(engine.Write) {
		return
	}
	var cell value.Cell
	for _, i := range keys {
		hash := table.Hash(c.Args[i])
		if part := c.Part(0, keyspace.ShardOf(hash)); part != nil {
			part.Open(&cell, c.Args[i], hash)
			p.cut.WillChange(0, &cell)
		}
	}
}

func (p *copier) step(_ *engine.Call, id keyspace.ShardID) (more bool) {
	return p.cut.Step(id, keysPerStep)
}

func (p *copier) copyKey(id keyspace.ShardID, _ int, cell *value.Cell) {
	room := &p.rooms[id]
	room.command = room.Append(room.command[:0], cell)
	p.mu.Lock()
	p.snapshot = bulk.Extend(p.snapshot, room.command)
	p.mu.Unlock()
	if cap(room.command) > keptBytes {
		*room = copyRoom{}
	}
}

func (p *copier) noteEffects(batch []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tailBytes += len(batch)
	if p.tailBytes <= maxTailBytes {
		p.tail = append(p.tail, batch)
	}
}

// waiting is the number of bytes that take would go through.
func (p *copier) waiting() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.snapshot) + p.tailBytes
}

// take returns the commands that have gathered since it was last called.
func (p *copier) take() (commands []byte, err error) {
	p.mu.Lock()
	commands, tail, tailBytes := p.snapshot, p.tail, p.tailBytes
	p.snapshot, p.tail, p.tailBytes = nil, nil, 0
	p.mu.Unlock()
	if tailBytes > maxTailBytes {
		return nil, errTargetTooSlow
	}
	for _, batch := range tail {
		if commands, err = p.appendEffects(commands, batch); err != nil {
			return nil, err
		}
	}
	return commands, nil
}

// appendEffects keeps the effects on the slots. Each has but one slot. Transactions
// need not stay whole, as nobody sees the target's keys before all have arrived.
func (p *copier) appendEffects(dst, batch []byte) ([]byte, error) {
	parser := resp.Parser{MaxBulkBytes: math.MaxInt - 1}
	var args [][]byte
	var keys []int
	for size := 0; len(batch) > 0; batch = batch[size:] {
		if args, size, _ = parser.Parse(batch, args[:0]); size == 0 || len(args) == 0 {
			return nil, errors.New("the journal's tail is malformed")
		}
		cmd, err := p.commands.Resolve(args)
		if err != nil {
			return nil, err
		}
		if keys, _ = cmd.KeyIndexes(args, keys[:0]); len(keys) > 0 && p.slots.Has(slot.Of(args[keys[0]])) {
			dst = append(dst, batch[:size]...)
		}
	}
	return dst, nil
}
