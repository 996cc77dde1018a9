package rdbvalue

import (
	"fmt"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/list"
	"github.com/redstartdb/redstart/internal/types/set"
	"github.com/redstartdb/redstart/internal/types/str"
	"github.com/redstartdb/redstart/internal/types/zset"
)

// Load gives a missing key a value and an expiry, which is zero for none. It leaves out hash
// fields that expired before now. The key stays missing after an error, or if a collection is empty.
func Load(cell *value.Cell, v *rdb.Value, expireAt, now int64) error {
	distinct := true
	switch v.Type {
	case rdb.String:
		if v.Next() {
			str.Of(cell).Set(v.Member, expireAt)
		}
	case rdb.List:
		for v.Next() {
			list.Of(cell).Push(list.Right, v.Member)
		}
	case rdb.Set:
		distinct = loadSet(cell, v)
	case rdb.SortedSet:
		distinct = loadSortedSet(cell, v)
	case rdb.Hash:
		distinct = loadHash(cell, v, now)
	case rdb.Stream:
		loadStream(cell, v)
	}
	err := v.Err()
	if err == nil && !distinct {
		err = fmt.Errorf("%w: key %.128q has a member twice", rdb.ErrCorrupt, cell.Name())
	}
	if err != nil || cell.IsEmptyCollection() {
		cell.Delete()
	} else if cell.Exists() {
		cell.SetExpireAt(expireAt)
	}
	return err
}

func loadSet(cell *value.Cell, v *rdb.Value) (distinct bool) {
	s := set.Of(cell)
	for e := range readAhead(v, func(members [][]byte) { s.Prefetch(new(value.Hint), members) }) {
		if !s.Add(e.member) {
			return false
		}
	}
	return true
}

func loadHash(cell *value.Cell, v *rdb.Value, now int64) (distinct bool) {
	b := hash.NewBuilder(cell)
	defer b.Finish()
	for e := range readAhead(v, func(names [][]byte) { hash.Of(cell).Prefetch(new(value.Hint), names, 1) }) {
		if due := e.expireAt != 0 && e.expireAt < now; !due && !b.Add(e.member, e.data, e.expireAt) {
			return false
		}
	}
	return true
}

func loadSortedSet(cell *value.Cell, v *rdb.Value) (distinct bool) {
	b := zset.NewBuilder()
	defer b.Release()
	b.Expect(v.Len())
	for v.Next() {
		b.Append(v.Member, v.Score)
	}
	if distinct = b.Distinct(); distinct {
		b.Store(cell)
	}
	return distinct
}
