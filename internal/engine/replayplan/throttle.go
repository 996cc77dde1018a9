package replayplan

const (
	// After a batch that was not worthwhile, up to this much is run on one core before the next try.
	maxBackoffBytes = 32 << 20
	judgedBytes     = 16 * MaxBatchBytes
)

// A Throttle keeps a replay on one core for a while when several have not paid.
type Throttle struct {
	// serialBytes are to be run on one core before the next try, and backoffBytes was their number at first.
	serialBytes, backoffBytes int
	serial, parallel          speed
}

// A speed is how much has lately been applied, and in what time.
type speed struct{ bytes, ticks float64 }

func (s *speed) add(bytes int, ticks int64) {
	if s.bytes > maxBackoffBytes {
		s.bytes, s.ticks = s.bytes/2, s.ticks/2
	}
	s.bytes, s.ticks = s.bytes+float64(bytes), s.ticks+float64(ticks)
}

// Allows reports whether it is time to try a batch.
func (t *Throttle) Allows() bool { return t.serialBytes <= 0 }

// BackOff follows a batch that could not be run in lanes.
func (t *Throttle) BackOff() {
	t.backoffBytes = min(max(2*t.backoffBytes, MinBatchBytes), maxBackoffBytes)
	t.serialBytes = t.backoffBytes
}

// RanSerially notes work on one core.
func (t *Throttle) RanSerially(bytes int, ticks int64) {
	t.serial.add(bytes, ticks)
	t.serialBytes -= bytes
}

// TriedBatch notes how much a try has applied. It gives the lanes a rest if they have been slower
// than one core, as when other programs keep the rest busy.
func (t *Throttle) TriedBatch(bytes int, ticks int64) {
	if bytes > 0 {
		t.backoffBytes = 0
	}
	t.parallel.add(bytes, ticks)
	if t.parallel.bytes < judgedBytes {
		return
	}
	if t.parallel.ticks*t.serial.bytes > t.serial.ticks*t.parallel.bytes {
		t.serialBytes = maxBackoffBytes
	}
	t.parallel = speed{}
}
