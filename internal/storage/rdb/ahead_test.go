package rdb_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/valuetest"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/hash"
	"github.com/redstartdb/redstart/internal/types/set"
)

// manyMembers returns enough members for some to be read ahead, in bursts that end by count, by size and by running out.
func manyMembers() (members [][]byte) {
	for i := range rdb.CachedElements + 5*rdb.BurstLen + 3 {
		members = append(members, fmt.Append(nil, "m", i))
	}
	members[rdb.CachedElements+1], members[rdb.CachedElements+2*rdb.BurstLen] = []byte{}, make([]byte, rdb.MaxBurstBytes)
	return members
}

// loadMembers loads a set, or a hash in which each field has its name as its value.
func loadMembers(t *testing.T, enc rdb.Encoding, members [][]byte) (*value.Cell, error) {
	payload := rdb.AppendLength([]byte{byte(enc)}, len(members))
	for _, member := range members {
		if payload = rdb.AppendString(payload, member); enc == encHash {
			payload = rdb.AppendString(payload, member)
		}
	}
	v, err := new(rdb.Dump).Open(rdb.AppendDumpFooter(payload, 0, enc.Version()))
	if err != nil {
		t.Fatal(err)
	}
	cell := valuetest.New(t).Cell("k")
	return cell, v.Load(cell, 0, 0)
}

func TestElementsThatAreReadAheadAllArrive(t *testing.T) {
	members := manyMembers()
	s, setErr := loadMembers(t, encSet, members)
	h, hashErr := loadMembers(t, encHash, members)
	if err := errors.Join(setErr, hashErr); err != nil || set.Of(s).Len() != len(members) || hash.Of(h).Len() != len(members) {
		t.Fatalf("%d members and %d fields of %d, error %v", set.Of(s).Len(), hash.Of(h).Len(), len(members), err)
	}
	for _, member := range members {
		var f hash.Field
		if hash.Of(h).Open(&f, member); !set.Of(s).Has(member) || !f.Exists() || string(f.Value().Append(nil)) != string(member) {
			t.Fatalf("%.20q is lost or changed", member)
		}
	}
}

func TestRepeatAmongElementsThatAreReadAheadIsRefused(t *testing.T) {
	for _, enc := range []rdb.Encoding{encSet, encHash} {
		if cell, err := loadMembers(t, enc, append(manyMembers(), []byte("m0"))); !errors.Is(err, rdb.ErrCorrupt) || cell.Exists() {
			t.Errorf("encoding %d: error %v, and the key exists: %v", enc, err, cell.Exists())
		}
	}
}
