package journal

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

func TestALentBatchEqualsADrainedOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lending, draining Sequencer
		lanes, dbs := rapid.IntRange(0, rapid.IntRange(0, 2).Draw(t, "lanes")), rapid.SampledFrom([]int{0, 0, 0, 0, 1})
		var mark byte
		for range rapid.IntRange(1, 8).Draw(t, "batches") {
			for range rapid.IntRange(0, 4).Draw(t, "records") {
				mark++
				effects := bytes.Repeat([]byte{mark}, rapid.SampledFrom([]int{1, 600, laneKeepBytes + 1}).Draw(t, "size"))
				lane, db, endDB := lanes.Draw(t, "lane"), dbs.Draw(t, "db"), dbs.Draw(t, "end")
				lending.Append(lane, lending.Last(), db, endDB, effects)
				draining.Append(lane, draining.Last(), db, endDB, effects)
			}
			got, want := lending.lend(), draining.Drain(nil)
			if got.Position != want.Position || got.DB != want.DB || !bytes.Equal(got.Data, want.Data) {
				t.Fatalf("%d bytes from database %d, want %d from %d", len(got.Data), got.DB, len(want.Data), want.DB)
			}
			lending.release()
		}
	})
}
