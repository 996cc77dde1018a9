package engine

import (
	"runtime"

	"github.com/redstartdb/redstart/internal/base/table"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A client that does not pipeline has no window to prefetch. But when such clients
// share one core, many have a request at the same moment, and those make a window together.

// maxCompany is about as many lookups as stay in the cache while the replies before them are sent.
const maxCompany = 64

// AwaitCompany lets the other connections that are ready name their keys, and then prefetches them
// all with that of a lone request. A session that keeps finding nobody seldom asks again.
func (s *Session) AwaitCompany(request []byte) {
	const retryEvery = 64
	if s.Engine.multicore || !s.solitude.Try(retryEvery) {
		return
	}
	key, db := resp.PeekSecond(request), s.Engine.Keyspace.Existing(s.DB)
	if key == nil || db == nil {
		return
	}
	hash, w := table.Hash(key), s.Engine.takeWorker()
	if len(w.company) < maxCompany {
		w.company = append(w.company, db[keyspace.ShardOf(hash)].Probe(hash, new(value.Guess)))
	}
	s.Engine.workers.Put(w)
	runtime.Gosched()
	w = s.Engine.takeWorker()
	if len(w.company) != 1 {
		s.solitude.End()
	}
	table.FollowAll(w.company, entryPrefetch)
	w.company = w.company[:0]
	s.Engine.workers.Put(w)
}
