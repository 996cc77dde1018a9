// Package index keeps search indexes up to date, and answers queries from them beside writes.
//
// # Writes
//
// A write copies the fields that an index wants into a log of its key's shard, under the lock that
// it has anyway (document.go, log.go). It does no more, unless the indexing has fallen far behind.
//
// A cut takes the logs of all shards that have changed, while it holds those at one moment. So it has every
// acknowledged write, and no half of a transaction. What it takes is a batch, which any number of goroutines
// turn into segments (batch.go). Batches are committed in order: their segments join the members, and
// the documents that they replace are marked dead (members.go). Small members are merged into larger ones.
// Documents stay in the order of their last write, which decides ties as on Redis.
//
// # Queries
//
// Each commit of a cut publishes a snapshot, which never changes (snapshot.go). A query cuts if anything has
// changed, helps to build what is waiting, and then has a View of the latest snapshot, for which it needs no lock.
//
// Indexes copy neither the names of keys (identity.go) nor their contents. A View reads those from the
// keyspace, and while one is open that may do so, writers save what they are about to change (saved.go).
//
// A query's tree is planned once, with its terms looked up in every segment (plan.go, terms.go). Each segment
// is then narrowed to the matching set, a whole condition at a time (match.go), and that is scored term by term (score.go).
//
// # Locks
//
// In order: shards, store.editing, store.mu. Nobody waits for a shard while building or committing a batch.
package index
