package cluster

import (
	"errors"
	"math"
	"strconv"
	"sync"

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
// The snapshot has each key as it was when the tail began. A walk copies the keys that no
// write has touched. A write that comes first copies its keys before it runs, even those
// that it only reads, as its effect may read them too. So all copies of a key precede all effects on it.
type copier struct {
	slots    slot.Range
	commands *engine.Table
	// touched has the keys that the walk must leave out, under their shard's lock. It is nil for a shard that has been walked.
	touched [keyspace.Shards]map[string]struct{}

	mu        sync.Mutex
	snapshot  []byte
	tail      [][]byte // of all slots
	tailBytes int
}

func newCopier(commands *engine.Table, slots slot.Range) *copier {
	p := &copier{slots: slots, commands: commands}
	for id := range p.touched {
		p.touched[id] = map[string]struct{}{}
	}
	return p
}

func (p *copier) observer() *engine.Observer {
	return &engine.Observer{
		Changing: func(k *engine.Key) { p.touch(k.Call, k.Name(), k.Hash()) },
		Starting: func(c *engine.Call) {
			if keys := c.KeyIndexes(); len(keys) > 1 && c.Flags.Has(engine.Write) {
				for _, i := range keys {
					p.touch(c, c.Args[i], table.Hash(c.Args[i]))
				}
			}
		},
	}
}

func (p *copier) touch(c *engine.Call, name []byte, hash uint64) {
	id := keyspace.ShardOf(hash)
	touched := p.touched[id]
	if touched == nil || !p.slots.Has(slot.Of(name)) {
		return
	}
	if _, already := touched[string(name)]; already {
		return
	}
	touched[string(name)] = struct{}{}
	if part := c.Part(0, id); part != nil {
		var cell value.Cell
		if part.Open(&cell, name, hash); cell.Exists() {
			p.copyKey(&cell)
		}
	}
}

func (p *copier) copyUntouched(_ *engine.Call, id keyspace.ShardID, cell *value.Cell) {
	if p.slots.Has(slot.Of(cell.Name())) {
		if _, touched := p.touched[id][string(cell.Name())]; !touched {
			p.copyKey(cell)
		}
	}
}

func (p *copier) finishShard(id keyspace.ShardID) { p.touched[id] = nil }

func (p *copier) copyKey(cell *value.Cell) {
	expireAt, payload := strconv.AppendInt(nil, cell.ExpireAt(), 10), rdb.AppendDump(nil, cell)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.snapshot = resp.AppendCommand(p.snapshot, []byte("RESTORE"), cell.Name(), expireAt, payload, []byte("REPLACE"), []byte("ABSTTL"))
}

func (p *copier) noteEffects(batch []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tailBytes += len(batch); p.tailBytes <= maxTailBytes {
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
