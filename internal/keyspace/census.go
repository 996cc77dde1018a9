package keyspace

import "sync/atomic"

// A Census counts a database's keys as they were at one moment, while holding one shard at a time.
//
// Whoever first has a shard after that moment counts it, be that the Census or a writer. So a writer
// looks for one when it has all of its shards, and counts them before it changes any. One that had them all
// earlier is counted whole. Nobody who takes shards one by one may run meanwhile, nor another Census.
type Census uint64 // a serial number, above the number of the database

// NoCensus is the Census while there is none.
const NoCensus Census = 0

type censuses struct {
	current atomic.Uint64
	serial  uint32
}

// BeginCensus marks the moment.
func (k *Keyspace) BeginCensus(db int) Census {
	k.censuses.serial = max(k.censuses.serial+1, 1)
	k.censuses.current.Store(uint64(k.censuses.serial)<<32 | uint64(db))
	return k.Census()
}

// EndCensus undoes BeginCensus.
func (k *Keyspace) EndCensus() { k.censuses.current.Store(uint64(NoCensus)) }

// Census returns the one that is under way.
func (k *Keyspace) Census() Census { return Census(k.censuses.current.Load()) }

// Count returns how many keys a shard had when a Census began. Only the Census itself may hold the shard as Shared.
func (k *Keyspace) Count(census Census, shard *Shard) int {
	if shard.census != census {
		shard.census = census
		shard.counted = k.PartOrVacant(int(uint32(census)), shard.ID).Len()
	}
	return shard.counted
}
