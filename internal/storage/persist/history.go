package persist

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/storage/history"
)

const pruneInterval = time.Second

// Retire is told of a snapshot and log that are about to be removed, and keeps them if journal-retention says so.
// A failure is only logged, as compaction must go on.
func (m *Manager) Retire(span history.Span) {
	settings := m.engine.Config.Load()
	if settings.JournalRetention == 0 || span.Until == span.After.Index {
		return
	}
	m.historyMu.Lock()
	defer m.historyMu.Unlock()
	span.Ended = m.engine.Clock()
	if err := history.Keep(settings.Dir, span); err != nil {
		m.engine.Log.Warn("cannot keep the old journal, as journal-retention asks", "error", err)
	}
}

// pruneHistory leaves alone a directory whose journal is not this server's.
func (m *Manager) pruneHistory(context.Context) {
	if state := m.current(); !state.loaded || !state.live && m.delegate == nil {
		return
	}
	m.historyMu.Lock()
	defer m.historyMu.Unlock()
	settings := m.engine.Config.Load()
	err := history.Prune(settings.Dir, m.engine.Clock().Add(-settings.JournalRetention))
	if err != nil && !m.pruneFails {
		m.engine.Log.Warn("cannot remove the journal's old history", "error", err)
	}
	m.pruneFails = err != nil
}
