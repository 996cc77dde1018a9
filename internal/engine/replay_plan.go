package engine

import (
	"bytes"
	"math"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// pieceBytes is how much of a batch one goroutine parses at a time.
const pieceBytes = 32 << 10

// A step is a parsed command of a batch.
type step struct {
	args       [][]byte
	command    *Command
	hash       uint64 // of its key, if it has one only
	start, end uint32 // in the batch
	kind       stepKind
	strict     bool
}

type stepKind uint8

const (
	// A barrier may touch anything, or cannot run. The plan ends before it.
	barrier stepKind = iota
	oneKey
	manyKeys
	// A keyless step neither reads nor changes data.
	keyless
	selects
	beginsTransaction
	endsTransaction
)

// A piece is a part of a batch. Where it starts is a guess, as a value may look like a command.
// The guess was right if the piece before has ended there.
type piece struct {
	start, limit int
	end          int // of what has been parsed
	steps        []step
	parser       resp.Parser
	batch        resp.Batch
	_            [mem.LineBytes]byte
}

// A task is a step, and the database that it runs in.
type task struct {
	*step
	db int
}

// A plan says who runs the commands at the start of a batch.
//
// Commands on different keys give the same data in any order. So each lane takes those on
// its own shards. A command on several keys goes to the tail, which runs after the lanes,
// and so does each later one that shares a key with one in the tail.
type plan struct {
	pieces []*piece
	lanes  [][]task
	tail   []task
	// controls are the SELECTs, MULTIs and EXECs, which are only counted.
	controls []*Command
	inTail   [1 << 12]uint64 // a bit for the hash of each key in the tail

	size, db int // of the batch that is planned, and what it leaves selected
	keys     []int
}

// cut divides a batch into pieces, and returns them.
func (p *plan) cut(in []byte) []*piece {
	n := 0
	for start := 0; start < len(in); n++ {
		limit := min(start+pieceBytes, len(in))
		if i := bytes.Index(in[limit:], []byte("\r\n*")); i >= 0 {
			limit += i + len("\r\n")
		} else {
			limit = len(in)
		}
		if n == len(p.pieces) {
			p.pieces = append(p.pieces, new(piece))
		}
		p.pieces[n].start, p.pieces[n].limit, start = start, limit, limit
	}
	return p.pieces[:n]
}

func (p *piece) parse(e *Engine, in []byte) {
	const unlimited = 1 << 30
	p.parser, p.steps = resp.Parser{MaxBulkBytes: math.MaxInt - 1}, p.steps[:0]
	p.batch.Begin(&p.parser, in[p.start:p.limit], unlimited, unlimited)
	var r resp.Request
	for p.batch.Next(&r) {
		p.steps = append(p.steps, step{})
		s := &p.steps[len(p.steps)-1]
		s.args, s.start, s.end, s.strict = r.Args, uint32(p.start+r.Start), uint32(p.start+r.End), r.Strict
		if cmd := e.Table.Lookup(r.Args[0]); cmd != nil && cmd.soleKey == 1 && cmd.routine && cmd.takes(len(r.Args)) {
			s.command, s.kind, s.hash = cmd, oneKey, table.Hash(r.Args[1])
		} else {
			s.classify(e)
		}
	}
	p.end = p.start + p.batch.Size
}

func (s *step) classify(e *Engine) {
	cmd, err := e.Table.Resolve(s.args)
	if err != nil {
		return
	}
	s.command = e.states.commandFor(cmd, s.args)
	if s.command != cmd {
		return
	}
	switch cmd.FullName {
	case "multi":
		s.kind = beginsTransaction
	case "exec":
		s.kind = endsTransaction
	case "select":
		if db, ok := e.databaseNumber(s.args[1]); ok {
			s.kind, s.hash = selects, uint64(db)
		}
	case "ping", "publish", "spublish", "replconf":
		s.kind = keyless
	default:
		var room [8]int
		switch keys, ok := cmd.KeyIndexes(s.args, room[:0]); {
		case !ok || !cmd.routine || len(keys) == 0:
		case len(keys) == 1:
			s.kind, s.hash = oneKey, table.Hash(s.args[keys[0]])
		default:
			s.kind = manyKeys
		}
	}
}

// deal plans as much of the pieces as can be, up to the end of a command or transaction.
func (p *plan) deal(pieces []*piece, lanes, db int) {
	if len(p.tail) > 0 {
		clear(p.inTail[:])
	}
	p.lanes = append(p.lanes, make([][]task, max(lanes-len(p.lanes), 0))...)[:lanes]
	for i := range p.lanes {
		p.lanes[i] = p.lanes[i][:0]
	}
	p.tail, p.controls, p.size, p.db = p.tail[:0], p.controls[:0], 0, db
	for _, piece := range pieces[:p.findEnd(pieces)] {
		for i := range piece.steps {
			s := &piece.steps[i]
			switch {
			case int(s.end) > p.size:
				return
			case s.kind == oneKey && (len(p.tail) == 0 || !p.isInTail(s.hash)):
				lane := &p.lanes[int(keyspace.ShardOf(s.hash))*lanes/keyspace.Shards]
				*lane = append(*lane, task{s, p.db})
			case s.kind <= keyless:
				p.addToTail(s)
			case s.kind == selects:
				p.db = int(s.hash)
				fallthrough
			default:
				p.controls = append(p.controls, s.command)
			}
		}
	}
}

// findEnd sets the size, and returns how many pieces that reaches into.
func (p *plan) findEnd(pieces []*piece) (n int) {
	open := false
	for n, piece := range pieces {
		for i := range piece.steps {
			s := &piece.steps[i]
			switch {
			case s.kind == barrier, s.kind == beginsTransaction && open, s.kind == endsTransaction && !open:
				return n + 1
			case s.kind >= beginsTransaction:
				open = !open
			}
			if !open {
				p.size = int(s.end)
			}
		}
		if piece.end != piece.limit {
			return n + 1
		}
	}
	return len(pieces)
}

func (p *plan) tailBit(hash uint64) (word *uint64, bit uint64) {
	return &p.inTail[hash>>14%uint64(len(p.inTail))], 1 << (hash >> 8 & 63)
}

func (p *plan) isInTail(hash uint64) bool {
	word, bit := p.tailBit(hash)
	return *word&bit != 0
}

func (p *plan) addToTail(s *step) {
	p.tail = append(p.tail, task{s, p.db})
	if s.kind != manyKeys {
		return
	}
	p.keys, _ = s.command.KeyIndexes(s.args, p.keys[:0])
	for _, i := range p.keys {
		word, bit := p.tailBit(table.Hash(s.args[i]))
		*word |= bit
	}
}

// worthwhile reports whether the lanes would save more than they cost.
func (p *plan) worthwhile() bool {
	longest, all := 0, len(p.tail)
	for _, lane := range p.lanes {
		longest, all = max(longest, len(lane)), all+len(lane)
	}
	return p.size >= minBatchBytes && longest+len(p.tail) < all*7/8
}
