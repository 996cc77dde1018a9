package persist

import (
	"context"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

const (
	scheduleInterval = 250 * time.Millisecond
	// retryDelay is the rest after a job that failed.
	retryDelay = 5 * time.Second
)

func (m *Manager) request(kind jobKind) {
	m.update(func() { m.tallies[kind].scheduled = true })
	m.wake()
}

// wake makes the scheduler look for work now.
func (m *Manager) wake() {
	select {
	case m.kick <- struct{}{}:
	default:
	}
}

func (m *Manager) schedule(ctx context.Context) {
	ticker := time.NewTicker(scheduleInterval)
	defer ticker.Stop()
	var slow lull
	for m.ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-m.kick:
		}
		m.runDueJob(slow.length(m.engine.SlowReplayBytes.Load()))
	}
}

// A lull is the time for which a count has stood still.
type lull struct {
	count int64
	since time.Time
}

func (l *lull) length(count int64) time.Duration {
	if count != l.count {
		l.count, l.since = count, time.Now()
	}
	return time.Since(l.since)
}

// runDueJob takes the time since the last write that is slow to replay. Those compact the journal only once they have
// ended, and after a long rest, as a stream of them would else have all data written again every few seconds.
func (m *Manager) runDueJob(sinceSlowWrite time.Duration) {
	const minLull, restPerWork = time.Second, 20
	state, settings := m.current(), m.engine.Config.Load()
	if state.job != nil || !state.loaded {
		return
	}
	run := func(kind jobKind, work func(*job) error) {
		if j := m.tryBegin(kind); j != nil {
			_ = j.end(work(j)) // It is logged, and INFO shows it.
		}
	}
	rested := func(kind jobKind) bool {
		return state.tallies[kind].failures == 0 || m.engine.Clock().Sub(state.tallies[kind].endedAt) >= retryDelay
	}
	switch last := state.tallies[compacting]; {
	case last.scheduled:
		run(compacting, (*job).rewrite)
	case m.mustSwitch() && rested(compacting):
		run(compacting, (*job).switchJournal)
	case state.tallies[saving].scheduled || rested(saving) && m.saveIsDue(&state, settings):
		run(saving, (*job).save)
	case rested(compacting) && shouldCompact(settings, state.snapshotBytes, m.logBytes(&state), last.took, m.engine.Clock().Sub(last.endedAt)):
		run(compacting, (*job).compact)
	case rested(compacting) && sinceSlowWrite >= minLull && m.engine.Clock().Sub(last.endedAt) >= restPerWork*last.took && m.isSlowToReplay(&state, settings):
		run(compacting, (*job).compact)
	}
}

// isSlowToReplay reports whether the log has writes that take as long as a log for which a compaction would be due.
func (m *Manager) isSlowToReplay(state *state, settings *config.Settings) bool {
	return m.logBytes(state) > 0 && CompactionIsDue(settings, state.snapshotBytes, m.engine.SlowReplayBytes.Load()-state.slowAtSnapshot)
}

func (m *Manager) saveIsDue(state *state, settings *config.Settings) bool {
	if m.saveFailed.Load() && len(settings.Save) > 0 {
		return true // Writes may be refused until a save succeeds, and then no rule would come due.
	}
	seconds := int64(m.engine.Clock().Sub(state.savedAt) / time.Second)
	unsaved := int64(-1)
	return slices.ContainsFunc(settings.Save, func(rule config.SavePoint) bool {
		if seconds >= rule.Seconds && unsaved < 0 {
			m.engine.System(engine.ShardByShard, func(c *engine.Call) { unsaved = Changes(c) - state.savedChanges })
		}
		return seconds >= rule.Seconds && unsaved >= max(rule.Changes, 1)
	})
}

// shouldCompact is CompactionIsDue, but leaves a rest after the last compaction. Under heavy
// writes to little data they would follow each other at once, and double what the disk is sent.
func shouldCompact(settings *config.Settings, snapshotBytes, logBytes int64, took, rested time.Duration) bool {
	const (
		restPerWork = 4
		// The rest ends early once the log is this many times as large as makes a compaction due, or has reached maxRestBytes.
		maxOverrun   = 4
		maxRestBytes = 1 << 30
	)
	if rested < restPerWork*took && logBytes < maxRestBytes {
		logBytes /= maxOverrun
	}
	return CompactionIsDue(settings, snapshotBytes, logBytes)
}

// CompactionIsDue reports whether the settings call for a new snapshot, given the old one and the log after it.
func CompactionIsDue(settings *config.Settings, snapshotBytes, logBytes int64) bool {
	return settings.AutoAOFRewritePercentage > 0 && logBytes > 0 && logBytes >= settings.AutoAOFRewriteMinSize &&
		logBytes >= snapshotBytes/100*int64(settings.AutoAOFRewritePercentage)
}

// logBytes is how much log a restart would replay.
func (m *Manager) logBytes(state *state) int64 {
	j := m.Journal()
	if j == nil || !state.live {
		return 0
	}
	return j.Log().Appended() - state.logAtSnapshot
}
