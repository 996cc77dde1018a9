package journal

import "sync"

// A Trailer is a command that ends every entry, to describe the data as it stands there.
// Any connection may write an entry at any time, so a record could not be relied on to come last.
// The zero Trailer adds nothing.
type Trailer struct {
	mu      sync.Mutex
	command []byte
}

// Hold keeps entries from being made until Release, so that the records
// appended meanwhile share one. The caller must not wait for the journal or the gate.
func (t *Trailer) Hold() { t.mu.Lock() }

// Release ends a Hold, and sets the command, which it copies. An empty one adds nothing.
func (t *Trailer) Release(command []byte) {
	t.command = append(t.command[:0], command...)
	t.mu.Unlock()
}

// SetTrailer has the entries from now on end with t, unless that is nil.
func (j *Journal) SetTrailer(t *Trailer) { j.trailer.Store(t) }

// nextBatch drains the records, and ends them with the trailer. Its Data is valid until release.
func (j *Journal) nextBatch() Batch {
	t := j.trailer.Load()
	if t == nil {
		return j.lend()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	batch := j.lend()
	if len(batch.Data) > 0 {
		batch.Data = append(batch.Data, t.command...)
	}
	return batch
}
