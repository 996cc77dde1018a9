package consensus

import (
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/redstartdb/redstart/internal/base/bulk"
)

// One command can have hundreds of megabytes of effects. As one entry they would
// defeat Raft's flow control, and copying it would hold up heartbeats. So a round's
// effects are cut into entries of exactly pieceBytes, and a last one that is shorter
// or empty. They count only together: pieces that a new term interrupts are dropped.

// pieceBytes is part of the log's format, and also the size of a full message. Only the simulation changes it.
var pieceBytes = 1 << 20

func cutIntoPieces(effects []byte) (entries []*pb.Entry) {
	for ; len(effects) >= pieceBytes; effects = effects[pieceBytes:] {
		entries = append(entries, &pb.Entry{Data: effects[:pieceBytes:pieceBytes]})
	}
	return append(entries, &pb.Entry{Data: effects})
}

// An Assembler turns consecutive entries back into the effects of rounds.
// Its zero value is for an entry at which a round starts, as after a snapshot.
type Assembler struct {
	term   uint64
	pieces [][]byte
}

// Add takes the next entry. If that leaves no round unfinished, it returns the effects to apply, if any.
func (a *Assembler) Add(e *pb.Entry) (effects []byte, whole bool) {
	if e.GetTerm() != a.term {
		*a = Assembler{term: e.GetTerm()}
	}
	switch effects = effectsOf(e); {
	case len(effects) == pieceBytes:
		a.pieces = append(a.pieces, effects)
		return nil, false
	case a.pieces != nil:
		joined := make([]byte, 0, len(a.pieces)*pieceBytes+len(effects))
		for _, piece := range append(a.pieces, effects) {
			joined = bulk.Append(joined, piece)
		}
		effects, a.pieces = joined, nil
	}
	return effects, true
}

func effectsOf(e *pb.Entry) []byte {
	if e.GetType() != pb.EntryNormal {
		return nil
	}
	return e.Data
}
