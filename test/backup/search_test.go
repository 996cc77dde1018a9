package backup

import (
	"fmt"
	"path/filepath"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

const searchState = "FT.CREATE users SCHEMA name TEXT; FT.ALIASADD people users; FT.SYNUPDATE users short al alan; FT.DICTADD brands valkey redstart"

func (r rig) hasSearchState(addr string) {
	r.Helper()
	got := fmt.Sprint(r.do(addr, "FT._LIST").Strings(), r.do(addr, "FT.DICTDUMP brands").Strings(), len(r.do(addr, "FT.SYNDUMP people").Elems))
	if want := "[users] [redstart valkey] 4"; got != want {
		r.Fatalf("got %s, want %s", got, want)
	}
}

// testSearchState holds indexes and dictionaries to be data, also where there is no key.
func testSearchState(r rig) {
	const words = 10000
	from, dir := r.start(), r.TempDir()
	r.do(from.Addr, searchState)
	many := []string{"FT.DICTADD", "many"}
	for i := range words {
		many = append(many, fmt.Sprint("w", i))
	}
	r.try(from.Addr, many)
	r.run(from.Addr, "backup", dir)

	follower := r.group(1).Leader().Addr
	r.do(follower, "FT.DICTADD brands stale")
	r.refused("dictionaries: 1", follower, "restore", dir)
	r.refused("dictionaries: 1", follower, "move-in", from.Addr)
	r.run(follower, "move-in", from.Addr, "--replace")
	r.hasSearchState(follower)
	if got := len(r.do(follower, "FT.DICTDUMP many").Elems); got != words {
		r.Fatalf("%d words have moved", got)
	}

	// The member that brings them founds the group, wherever it is in the list.
	g := grouptest.New(r.T, r.server, 3)
	r.succeeds("cp", filepath.Join(dir, "dump.rdb"), g.Members[1].Dir)
	g.StartAll()
	r.hasSearchState(g.Leader().Addr)
}

// testWithoutSearch restores into a Redis that lacks the module.
func testWithoutSearch(r rig) {
	from, plain := r.start(), testpeer.Redis.Start(r.T)
	exported, hidden := r.TempDir(), r.TempDir()
	r.do(from.Addr, searchState+"; SET key 1")
	r.run(from.Addr, "backup", exported)
	r.do(from.Addr, "CONFIG SET search-export-definitions no")
	r.run(from.Addr, "backup", hidden)
	r.refused("it has no search", plain.Addr, "restore", exported)
	r.expect(plain.Addr, "DBSIZE", "0")
	r.run(plain.Addr, "restore", hidden)
	r.expect(plain.Addr, "GET key", "1")
	r.run(from.Addr, "restore", hidden, "--replace")
	r.hasSearchState(from.Addr)

	withJSON := r.TempDir()
	r.do(from.Addr, "JSON.SET document $ 1")
	r.run(from.Addr, "backup", withJSON)
	r.refused("a key of type ReJSON-RL", plain.Addr, "restore", withJSON, "--replace")
}
