package persist

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/base/bulk"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const (
	// A value of this size or more is written in pieces.
	hugeValueBytes = 128 << 10
	hugeStepBytes  = 16 << 10
	// Keys are gathered in each shard up to pieceBytes, and written when there are writeBytes of them.
	pieceBytes = 8 << 10
	writeBytes = 256 << 10
	// Writes are postponed while this much is waiting to be written.
	maxBacklogBytes = 8 << 20
	keysPerStep     = 256
)

// A snapshot writes the data as it was at a keyspace.Cut, as an RDB file.
//
// It walks the keys, while a writer that reaches a key first saves it on the
// spot. Both append to the shard's piece, and full pieces join the backlog, which
// the walk writes out. A huge value is only frozen at that point. As an RDB file
// cannot interleave values, those are written last, when no other key is waiting.
type snapshot struct {
	*job
	cut     *keyspace.Cut
	endCut  func()
	head    []byte // the records before the keys
	changes int64
	keys    int64
	saved   atomic.Int64 // keys, roughly
	// abandoned is set once the file has failed. The walk goes on, as the cut demands, and saves nothing.
	abandoned atomic.Bool
	// appendAccess adds what eviction knows of the next key, if a policy needs it.
	appendAccess func(dst []byte, access uint32) []byte

	pieces  [keyspace.Shards]piece
	backlog backlog

	// The rest belongs to the walk.
	out    output
	walked bool
}

// A piece is the keys that one shard has saved lately. Its shard guards it.
type piece struct {
	buf     []byte
	db      int // selected at the end of buf
	keys    int64
	version rdb.Version
	huge    []*hugeValue
}

// A hugeValue is a key that is being written in pieces. Its loan's shard guards it.
type hugeValue struct {
	loan *value.Loan
	*rdb.Pieces
}

// output sums what it writes. After an error it discards.
type output struct {
	w      io.Writer
	digest rdb.Digest
	bytes  int64
	err    error
}

func (o *output) write(p []byte) {
	if o.err == nil && len(p) > 0 {
		o.digest.Add(p)
		o.bytes += int64(len(p))
		_, o.err = o.w.Write(p)
	}
}

// newSnapshot takes the cut. It needs the gate exclusively, and must be followed by close.
func (j *job) newSnapshot(c *engine.Call) *snapshot {
	s := &snapshot{job: j, changes: Changes(c), appendAccess: accessAppender(c)}
	s.cut = j.engine.Keyspace.BeginCut(nil, s.save)
	s.backlog.admit = func(bytes int64) bool { return j.engine.Memory.Admit(sysmem.Brief, bytes) }
	fields := []string{"redis-ver", version.Redis, "redstart-ver", version.Number, "ctime", strconv.FormatInt(c.Now/1000, 10)}
	saved := c.SaveState()
	for _, name := range slices.Sorted(maps.Keys(saved.Fields)) {
		if j.omitField == nil || !j.omitField(name) {
			fields = append(fields, name, saved.Fields[name])
		}
	}
	s.head = appendFields(nil, fields)
	for _, name := range slices.Sorted(maps.Keys(saved.Modules)) {
		s.head = rdb.AppendModuleAux(s.head, name, saved.Modules[name], !j.engine.Config.Load().SearchExportDefinitions)
	}
	for _, source := range saved.Libraries {
		s.head = rdb.AppendFunction(s.head, source)
	}
	for _, d := range s.cut.Databases {
		keys, expiring := 0, 0
		for id := range d.Database {
			n, _ := d.Database[id].Expiring()
			keys, expiring = keys+d.Database[id].Len(), expiring+n
		}
		if s.keys += int64(keys); keys > 0 {
			s.head = rdb.AppendResize(rdb.AppendSelect(s.head, d.Number), keys, expiring)
		}
	}
	s.endCut = j.engine.ObserveCut(s.cut)
	j.snapshot.Store(s)
	j.updateGuard()
	return s
}

func appendFields(dst []byte, fields []string) []byte {
	for i := 0; i+1 < len(fields); i += 2 {
		dst = rdb.AppendAux(dst, fields[i], fields[i+1])
	}
	return dst
}

func accessAppender(c *engine.Call) func([]byte, uint32) []byte {
	switch clock := *c.Access(); {
	case clock.Frequency:
		return func(dst []byte, access uint32) []byte { return rdb.AppendFrequency(dst, clock.FrequencyOf(access)) }
	case strings.HasSuffix(c.Settings.MaxMemoryPolicy, "-lru"):
		return func(dst []byte, access uint32) []byte { return rdb.AppendIdle(dst, clock.IdleOf(access)) }
	}
	return nil
}

// save is the cut's keyspace.SaveFunc.
func (s *snapshot) save(id keyspace.ShardID, db int, cell *value.Cell) {
	if s.abandoned.Load() {
		return
	}
	p := &s.pieces[id]
	p.keys++
	var needs rdb.Version
	if size := cell.ExpandedSize(); size >= hugeValueBytes && rdb.CanFreeze(cell) {
		h := &hugeValue{loan: cell.Lend(table.Hash(cell.Name()))}
		h.Pieces, needs = s.dialect.BeginPieces(s.appendPrelude(nil, db, true, cell), cell)
		p.huge = append(p.huge, h)
	} else {
		if size > pieceBytes {
			p.buf = bulk.Grow(p.buf, min(size, hugeValueBytes)+pieceBytes)
		}
		p.buf, needs = s.dialect.AppendCell(s.appendPrelude(p.buf, db, len(p.buf) == 0 || db != p.db, cell), cell)
		p.db = db
	}
	if p.version = max(p.version, needs); len(p.buf) >= pieceBytes {
		s.handOver(p)
	}
}

func (s *snapshot) appendPrelude(dst []byte, db int, selects bool, cell *value.Cell) []byte {
	if selects {
		dst = rdb.AppendSelect(dst, db)
	}
	if s.appendAccess != nil {
		dst = s.appendAccess(dst, cell.Access())
	}
	return dst
}

func (s *snapshot) handOver(p *piece) {
	s.backlog.add(p.buf)
	s.saved.Add(p.keys)
	if p.buf, p.keys = p.buf[:0], 0; cap(p.buf) > 2*pieceBytes {
		mem.Return(p.buf)
		p.buf = nil
	}
}

// writeTo writes the file, with prefix among its first fields. If w can be
// rewritten, the file gets the oldest version that holds the data, or else the newest.
func (s *snapshot) writeTo(w io.Writer, prefix []byte) error {
	needs, header := rdb.MaxVersion, rdb.AppendHeader(nil, rdb.MaxVersion)
	_, err := w.Write(header)
	s.out = output{w: w, bytes: int64(len(header)), err: err}
	s.out.write(prefix)
	s.out.write(s.head)
	if s.walk(); s.out.err != nil {
		return s.out.err
	}
	if file, ok := w.(io.WriterAt); ok {
		needs = rdb.BaseVersion
		for id := range s.pieces {
			needs = max(needs, s.pieces[id].version)
		}
		if _, err := file.WriteAt(rdb.AppendHeader(nil, needs), 0); err != nil {
			return err
		}
	}
	s.out.write(rdb.AppendTrailer(nil, needs, s.out.digest))
	return s.out.err
}

// walk goes to the end of the cut and returns every loan, even after an error.
func (s *snapshot) walk() {
	s.walked = true
	var spare []byte // One buffer goes from shard to shard.
	for shard := range keyspace.Shards {
		id, p := keyspace.ShardID(shard), &s.pieces[shard]
		for more := true; more; {
			s.visit(id, func() {
				if p.buf == nil {
					p.buf, spare = spare, nil
				}
				more = s.step(id)
			})
			s.flush(writeBytes)
		}
		// The cut has every key of this shard, so its piece needs no lock.
		s.handOver(p)
		spare, p.buf = p.buf, nil
	}
	s.flush(0)
	for id := range s.pieces {
		for _, h := range s.pieces[id].huge {
			s.writeHuge(h)
		}
	}
}

// step saves a few keys, and reports whether the shard has more.
func (s *snapshot) step(id keyspace.ShardID) (more bool) {
	enough := s.backlog.bytes.Load() + writeBytes
	for range keysPerStep / keyspace.WalkBatch {
		more = s.cut.Step(id, keyspace.WalkBatch)
		if !more || s.backlog.bytes.Load() >= enough {
			break
		}
	}
	return more
}

// flush writes the backlog if it has reached a size.
func (s *snapshot) flush(bytes int64) {
	s.delayFor(s.saved.Load())
	s.out.err = cmp.Or(s.out.err, s.ctx.Err(), s.backlog.err())
	if s.out.err != nil {
		s.abandoned.Store(true)
	}
	// Writers may add as fast as this writes, so it goes by what is there now.
	for left := s.backlog.bytes.Load(); left > 0 && left >= bytes; left -= writeBytes {
		s.backlog.writeOldest(s.out.write)
	}
	if s.backlog.refused.Load() && s.backlog.refused.Swap(false) {
		s.exclusive(func(*engine.Call) { s.engine.ResumePostponed() })
	}
}

func (s *snapshot) writeHuge(h *hugeValue) {
	for more := true; more; {
		id := keyspace.ShardOf(h.loan.Hash())
		s.visit(id, func() {
			if keyspace.ShardOf(h.loan.Hash()) != id {
				return // It has just been renamed.
			}
			h.Buf = bulk.Grow(h.Buf, 2*hugeStepBytes)
			// A step that appends nothing has done other work, and ends the turn too.
			for start, before := len(h.Buf), -1; more && len(h.Buf) < start+hugeStepBytes && len(h.Buf) > before; {
				before = len(h.Buf)
				more = s.out.err == nil && h.Step(h.loan.Heap())
			}
			s.backlog.add(h.Buf)
			if h.Buf = h.Buf[:0]; !more {
				h.Thaw(h.loan.Heap())
				h.loan.Return()
				mem.Return(h.Buf)
				h.Pieces = nil
			}
		})
		s.flush(writeBytes)
	}
	s.flush(0)
}

// close ends the cut, whether or not the file was written.
func (s *snapshot) close() {
	if !s.walked {
		s.out.err = io.ErrClosedPipe
		s.abandoned.Store(true)
		s.walk()
	}
	s.exclusive(func(*engine.Call) {
		s.endCut()
		s.snapshot.Store(nil)
		s.updateGuard()
		s.engine.ResumePostponed()
	})
}
