// Package journal keeps the one totally ordered log of effects that the disk,
// replicas and consensus all read.
//
// It has three layers:
//
//   - A Sequencer orders the records that connections append concurrently, and
//     merges them into batches. A record is known by its position.
//   - A Log stores entries in segment files, and reads them back. An entry is
//     known by its index. It is checksummed, and so survives whole or not at all.
//   - A Journal joins the two: each batch becomes an entry, and connections
//     that wait for their records share one write and one sync.
//
// The data of the Effects entries, end to end, is a Redis replication stream,
// and an entry's Offset is its place in that stream.
//
// The package starts no goroutine and keeps no schedule: the owner calls Journal.Tick.
package journal
