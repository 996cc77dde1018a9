// Package replayplan decides when recorded commands are worth running on several cores, and which core
// runs each. It runs none itself, and knows of a command only what Commands tells it.
package replayplan

import (
	"bytes"
	"math"
	"sync"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	// MinBatchBytes is the least that is worth stopping readers for.
	MinBatchBytes = 64 << 10
	// MaxBatchBytes stops them for about a millisecond.
	MaxBatchBytes = 512 << 10

	// pieceBytes is how much of a batch one goroutine parses at a time.
	pieceBytes = 32 << 10
)

// A piece is a part of a batch. Where it starts is a guess, as a value may look like a command.
// The guess was right if the piece before has ended there.
type piece struct {
	start, limit int
	end          int // of what has been parsed
	steps        []Step
	parser       resp.Parser
	batch        resp.Batch
	_            [mem.LineBytes]byte
}

// A Plan says who runs the commands at the start of a batch.
//
// Commands on different keys give the same data in any order. So each lane takes those on
// its own shards. A command on several keys goes to the tail, which runs after the lanes,
// and so does each later one that shares a key with one in the tail.
type Plan struct {
	Lanes [][]Task
	Tail  []Task
	// Controls are the Commands of the SELECTs, MULTIs and EXECs, which are only counted.
	Controls []int32
	// Size is how much of the input is planned, and DB what that leaves selected.
	Size, DB int

	commands Commands
	pieces   []*piece
	inTail   [1 << 12]uint64 // a bit for the hash of each key in the tail
	keys     []int
}

// Make plans a batch at the start of in, where db is selected. It reports whether the lanes would save more than they cost.
func (p *Plan) Make(commands Commands, in []byte, lanes, db int) (worthwhile bool) {
	if len(in) > MaxBatchBytes+MinBatchBytes { // Otherwise the rest would be too small for a batch.
		in = in[:MaxBatchBytes]
	}
	p.commands = commands
	pieces := p.cut(in)
	inParallel(lanes, len(pieces), func(i int) { pieces[i].parse(commands, in) })
	p.deal(pieces, lanes, db)
	return p.worthwhile()
}

// RunLanes calls run for each lane, all at once, and waits for them.
func (p *Plan) RunLanes(run func(lane int, tasks []Task)) {
	inParallel(len(p.Lanes), len(p.Lanes), func(i int) { run(i, p.Lanes[i]) })
}

// DropInput lets go of a large input, which the Plan would keep alive.
func (p *Plan) DropInput(in []byte) {
	if cap(in) > 8*MaxBatchBytes {
		*p = Plan{}
	}
}

// cut divides a batch into pieces, and returns them.
func (p *Plan) cut(in []byte) []*piece {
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

func (p *piece) parse(commands Commands, in []byte) {
	const unlimited = 1 << 30
	p.parser, p.steps = resp.Parser{MaxBulkBytes: math.MaxInt - 1}, p.steps[:0]
	p.batch.Parse(&p.parser, in[p.start:p.limit], unlimited, unlimited)
	for i := range p.batch.Requests {
		r := &p.batch.Requests[i]
		p.steps = append(p.steps, Step{})
		s := &p.steps[len(p.steps)-1]
		s.Args, s.Start, s.End, s.Strict = r.Args, uint32(p.start+r.Start), uint32(p.start+r.End), r.Strict
		commands.Classify(s)
	}
	p.end = p.start + p.batch.Size
}

// deal plans as much of the pieces as can be, up to the end of a command or transaction.
func (p *Plan) deal(pieces []*piece, lanes, db int) {
	if len(p.Tail) > 0 {
		clear(p.inTail[:])
	}
	p.Lanes = append(p.Lanes, make([][]Task, max(lanes-len(p.Lanes), 0))...)[:lanes]
	for i := range p.Lanes {
		p.Lanes[i] = p.Lanes[i][:0]
	}
	p.Tail, p.Controls, p.Size, p.DB = p.Tail[:0], p.Controls[:0], 0, db
	for _, piece := range pieces[:p.findEnd(pieces)] {
		for i := range piece.steps {
			s := &piece.steps[i]
			switch {
			case int(s.End) > p.Size:
				return
			case s.Kind == OneKey && (len(p.Tail) == 0 || !p.isInTail(s.Hash)):
				lane := &p.Lanes[int(keyspace.ShardOf(s.Hash))*lanes/keyspace.Shards]
				*lane = append(*lane, Task{s, p.DB})
			case s.Kind <= Keyless:
				p.addToTail(s)
			case s.Kind == Selects:
				p.DB = int(s.Hash)
				fallthrough
			default:
				p.Controls = append(p.Controls, s.Command)
			}
		}
	}
}

// findEnd sets the size, and returns how many pieces that reaches into.
func (p *Plan) findEnd(pieces []*piece) (n int) {
	open := false
	for n, piece := range pieces {
		for i := range piece.steps {
			s := &piece.steps[i]
			switch {
			case s.Kind == Barrier, s.Kind == BeginsTransaction && open, s.Kind == EndsTransaction && !open:
				return n + 1
			case s.Kind >= BeginsTransaction:
				open = !open
			}
			if !open {
				p.Size = int(s.End)
			}
		}
		if piece.end != piece.limit {
			return n + 1
		}
	}
	return len(pieces)
}

func (p *Plan) tailBit(hash uint64) (word *uint64, bit uint64) {
	return &p.inTail[hash>>14%uint64(len(p.inTail))], 1 << (hash >> 8 & 63)
}

func (p *Plan) isInTail(hash uint64) bool {
	word, bit := p.tailBit(hash)
	return *word&bit != 0
}

func (p *Plan) addToTail(s *Step) {
	p.Tail = append(p.Tail, Task{s, p.DB})
	if s.Kind != ManyKeys {
		return
	}
	p.keys = p.commands.KeyIndexes(s, p.keys[:0])
	for _, i := range p.keys {
		word, bit := p.tailBit(table.Hash(s.Args[i]))
		*word |= bit
	}
}

func (p *Plan) worthwhile() bool {
	longest, all := 0, len(p.Tail)
	for _, lane := range p.Lanes {
		longest, all = max(longest, len(lane)), all+len(lane)
	}
	return p.Size >= MinBatchBytes && longest+len(p.Tail) < all*7/8
}

// inParallel does each of so many jobs, on up to that many goroutines.
func inParallel(goroutines, jobs int, do func(job int)) {
	var next atomic.Int32
	var working sync.WaitGroup
	for range min(goroutines, jobs) {
		working.Go(func() {
			for job := int(next.Add(1)) - 1; job < jobs; job = int(next.Add(1)) - 1 {
				do(job)
			}
		})
	}
	working.Wait()
}
