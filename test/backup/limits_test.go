package backup

import (
	"fmt"
	"strings"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func testMoveIntoItself(r rig) {
	for _, addr := range []string{r.start().Addr, r.group(1).Leader().Addr} {
		replica := r.start().Addr
		r.do(addr, "SET key 1")
		r.do(replica, replicaOf(addr))
		r.await(replica, "GET key", "1")
		for _, source := range []string{"localhost:" + portOf(addr), replica} {
			r.refused("the source is the target", addr, "move-in", source, "--replace")
		}
		r.expect(addr, "INCR key", "2")
	}
	member := r.group(1).Leader().Addr
	r.do(member, "SET key 1; REPLICAOF localhost "+portOf(member))
	r.await(member, "INFO replication", "master_link_stopped:1")
	r.expect(member, "GET key", "1")
}

func testMoveWithoutRoom(r rig) {
	testpeer.SkipUnlessThorough(r)
	const keys, limit = 100, "64mb"
	old := r.start("--appendonly", "no", "--save", "")
	for i := range keys {
		r.do(old.Addr, fmt.Sprint("SETRANGE secret", i, " 600000 x"))
	}
	small := []string{"--value-compression", "no", "--max-resident-memory", limit}
	single := r.start(small...)
	r.refused("does not fit", single.Addr, "move-in", old.Addr)
	if said := r.do(single.Addr, "INFO replication").Text + single.Output(); strings.Contains(said, "secret") {
		r.Fatalf("a key is named: %s", said)
	}

	member := r.group(1, small...).Leader().Addr
	r.refused("memory", member, "move-in", old.Addr)
	r.do(member, "CONFIG SET max-resident-memory 1gb maxmemory 10mb")
	r.refused("over its maxmemory", member, "move-in", old.Addr, "--take-over")
	r.expect(old.Addr, "INCR open", "1")
	r.do(member, "CONFIG SET maxmemory 0")
	r.run(member, "move-in", old.Addr, "--take-over")
	r.expect(member, "DBSIZE", fmt.Sprint(keys+1))
}

// A group refuses reads while it holds a part of the copy.
func testMoveAfterStop(r rig) {
	old := r.start("--appendonly", "no", "--save", "", "--rdbcompression", "no")
	r.do(old.Addr, "SET big "+strings.Repeat("x", 40_000_000))
	member := r.group(1, "--max-resident-memory", "64mb").Leader().Addr
	r.refused("it has stopped following", member, "move-in", old.Addr)
	r.do(member, "CONFIG SET max-resident-memory 1gb")
	r.run(member, "move-in", old.Addr, "--take-over")
	r.expect(member, "STRLEN big", "40000000")
}
