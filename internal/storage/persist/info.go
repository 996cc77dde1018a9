package persist

import (
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
)

// progress is how far the current or last load has come.
type progress struct {
	startedAt     atomic.Int64 // Unix milliseconds; zero unless loading
	bytes, total  atomic.Int64
	keys, expired atomic.Int64
	loggedAt      time.Time // belongs to the running job
}

func (p *progress) begin(total int64) {
	p.loggedAt = time.Now()
	p.bytes.Store(0)
	p.total.Store(total)
	p.keys.Store(0)
	p.expired.Store(0)
	p.startedAt.Store(p.loggedAt.UnixMilli())
}

func (p *progress) fraction() float64 {
	return min(float64(p.bytes.Load())/float64(max(p.total.Load(), 1)), 1)
}

// advance notes that more bytes have been loaded, and fails if the job is cancelled.
func (j *job) advance(bytes int) error {
	const logInterval = 2 * time.Second
	p := &j.progress
	if p.bytes.Add(int64(bytes)); time.Since(p.loggedAt) >= logInterval {
		p.loggedAt = time.Now()
		j.engine.Log.Info("loading", "percent", int(100*p.fraction()), "keys", p.keys.Load())
	}
	return j.ctx.Err()
}

func (m *Manager) info(c *engine.Call, info *engine.Info) {
	state, startedAt := m.current(), m.progress.startedAt.Load()
	info.Flag("loading", startedAt != 0 || !state.loaded)
	info.Flag("async_loading", false)
	var saved, keys int64
	if s := m.snapshot.Load(); s != nil {
		saved, keys = s.saved.Load(), s.keys
	}
	info.Float("current_fork_perc", 100*float64(saved)/float64(max(keys, 1)))
	info.Int64("current_save_keys_processed", saved)
	info.Int64("current_save_keys_total", keys)
	m.dumpInfo(c, &state, info)
	m.journalInfo(c, &state, info)
	if p := &m.progress; startedAt != 0 {
		elapsed, done := time.Since(time.UnixMilli(startedAt)).Seconds(), p.fraction()
		info.Int64("loading_start_time", startedAt/1000)
		info.Int64("loading_total_bytes", p.total.Load())
		info.Int64("loading_loaded_bytes", p.bytes.Load())
		info.Float("loading_loaded_perc", 100*done)
		info.Int("loading_eta_seconds", int(elapsed*(1-done)/max(done, 0.01)))
	}
}

func (m *Manager) dumpInfo(c *engine.Call, state *state, info *engine.Info) {
	t := &state.tallies[saving]
	info.Int64("rdb_changes_since_last_save", Changes(c)-state.savedChanges)
	info.Flag("rdb_bgsave_in_progress", state.runs(saving) || state.job == nil && t.scheduled)
	info.Int64("rdb_last_save_time", state.savedAt.Unix())
	info.Text("rdb_last_bgsave_status", status(!m.saveFailed.Load()))
	info.Int("rdb_last_bgsave_time_sec", t.seconds())
	info.Int("rdb_current_bgsave_time_sec", state.seconds(saving))
	info.Int64("rdb_saves", t.count)
	info.Int64("rdb_saves_consecutive_failures", t.failures)
	info.Int64("rdb_last_load_keys_expired", m.progress.expired.Load())
	info.Int64("rdb_last_load_keys_loaded", m.progress.keys.Load())
}

func (m *Manager) journalInfo(c *engine.Call, state *state, info *engine.Info) {
	t, j := &state.tallies[compacting], m.Journal()
	wanted := t.scheduled || state.loaded && m.wantsJournal() && !state.live
	running := state.runs(compacting) || state.job == nil && wanted && t.failures == 0
	info.Flag("aof_enabled", c.Settings.AppendOnly)
	info.Flag("aof_rewrite_in_progress", running)
	info.Flag("aof_rewrite_scheduled", wanted && !running)
	info.Int("aof_last_rewrite_time_sec", t.seconds())
	info.Int("aof_current_rewrite_time_sec", state.seconds(compacting))
	info.Text("aof_last_bgrewrite_status", status(t.failures == 0))
	info.Int64("aof_rewrites", t.count)
	info.Int64("aof_rewrites_consecutive_failures", t.failures)
	disk, _ := m.diskState()
	info.Text("aof_last_write_status", status(disk != "full"))
	info.Text("disk_status", disk)
	if j != nil {
		info.Int64("aof_current_size", state.snapshotBytes+m.logBytes(state))
		info.Int64("aof_base_size", state.snapshotBytes)
		info.Flag("aof_pending_rewrite", wanted && !running)
		info.Int64("aof_buffer_length", j.Queued())
		info.Flag("aof_pending_bio_fsync", j.Syncing())
		info.Int64("aof_delayed_fsync", m.delayedSyncs.Load())
	}
}

func status(ok bool) string {
	if ok {
		return "ok"
	}
	return "err"
}

func (s *state) runs(kind jobKind) bool { return s.job != nil && s.job.kind == kind }

// seconds is how long a job of that kind has been running, or -1.
func (s *state) seconds(kind jobKind) int {
	if !s.runs(kind) {
		return -1
	}
	return int(time.Since(s.job.started).Seconds())
}

// seconds is how long the last job took, or -1.
func (t *tally) seconds() int {
	if t.endedAt.IsZero() {
		return -1
	}
	return int(t.took.Seconds())
}

func (m *Manager) resetStats() {
	m.delayedSyncs.Store(0)
	m.update(func() {
		for kind := range m.tallies {
			m.tallies[kind].count = 0
		}
	})
}
