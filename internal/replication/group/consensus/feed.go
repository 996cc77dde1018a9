package consensus

import "github.com/redstartdb/redstart/internal/storage/journal"

// Log returns the log, for reading. It is nil until the member has joined.
func (s *Store) Log() *journal.Log { return s.log.Load() }

// Rounds puts the entries of a member's log together as an Assembler does, for one who reads the log's own files.
type Rounds struct {
	term    uint64
	pending []byte
}

// Add takes the next entry, less the first skip bytes of its data. It returns the effects of any round that ends there, which
// are valid as long as the entry's data. Before those, the sizes of the pieces that a new term has dropped are passed to dropped.
func (r *Rounds) Add(e journal.Entry, skip int, dropped func(bytes int)) (effects []byte) {
	if e.Term != r.term {
		for left := len(r.pending); left > 0; left -= pieceBytes {
			dropped(min(left, pieceBytes))
		}
		*r = Rounds{term: e.Term}
	}
	if e.Kind == journal.Effects {
		effects = e.Data[skip:]
	}
	if e.Kind == journal.Effects && len(e.Data) == pieceBytes {
		r.pending = append(r.pending, effects...)
		return nil
	}
	if r.pending != nil {
		effects, r.pending = append(r.pending, effects...), nil
	}
	return effects
}
