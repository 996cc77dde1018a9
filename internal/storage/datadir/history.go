package datadir

import (
	"github.com/redstartdb/redstart/internal/storage/history"
)

// CurrentSpan describes the journal's snapshot and the log after it. It takes no lock, and changes nothing.
func (d *Dir) CurrentSpan() (history.Span, error) {
	path := d.inJournal(snapshotName)
	label, err := readLabel(d.fs, path)
	return history.Span{Log: history.LogName(label.Lineage, label.Generation), After: label.Point, Until: history.ToEnd,
		Snapshot: path, LogDir: d.logDir(label.Generation)}, err
}

// retire offers the journal's snapshot, if it has one, before another replaces it.
func (d *Dir) retire(next Label) {
	if d.Retire == nil {
		return
	}
	span, err := d.CurrentSpan()
	if err != nil {
		return
	}
	if span.LogDir == d.logDir(next.Generation) {
		span.Until = next.Point.Index
	}
	d.Retire(span)
}
