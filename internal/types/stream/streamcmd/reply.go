package streamcmd

import (
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/types/stream"
)

func writeID(w *resp.Writer, id stream.ID) {
	var text [stream.MaxIDLen]byte
	w.Bulk(id.Append(text[:0]))
}

func recordID(r *engine.Record, id stream.ID) *engine.Record {
	if r == nil {
		return nil
	}
	var text [stream.MaxIDLen]byte
	return r.Bytes(id.Append(text[:0]))
}

func writeEntry(w *resp.Writer, e stream.Entry) { writeLongEntry(w, e, 0) }

// writeLongEntry writes an entry, to which the caller adds some more elements.
func writeLongEntry(w *resp.Writer, e stream.Entry, more int) {
	w.Array(2 + more)
	writeID(w, e.ID)
	w.Array(2 * e.Pairs)
	for range e.Pairs {
		w.Bulk(e.Name())
		if text, n := e.Value(); text != nil {
			w.StoredBulk(text)
		} else {
			w.BulkInt(n)
		}
	}
}

// writeRange writes an array of the first entries between two IDs. The limit is at least one.
func writeRange(w *resp.Writer, s *stream.Stream, low, high stream.ID, limit int, reverse bool) {
	start, guess, n := w.Mark(), min(limit, s.Len()), 0
	w.Array(guess)
	write := func(e stream.Entry) bool {
		writeEntry(w, e)
		n++
		return n < limit
	}
	if reverse {
		s.Descend(low, high, write)
	} else {
		s.Ascend(low, high, write)
	}
	w.Recount(start, guess, n)
}
