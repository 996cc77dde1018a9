package main

import (
	"fmt"
	"strconv"
	"time"
)

// newPair returns a master and a replica, whose link is cut from either end, and which start afresh once in each cycle.
func newPair() *deployment {
	d := &deployment{
		name: "master and replica", excuses: []string{"LOADING"}, pace: 125 * time.Millisecond,
		events: []event{
			rises("Scripts evicted", "evicted_scripts"), rises("Compactions of the journal", "aof_rewrites"),
			rises("Partial syncs", "sync_partial_ok"), rises("Full syncs", "sync_full"),
		},
	}
	d.start = func() error {
		if err := d.add("master", 0); err != nil {
			return err
		}
		return d.add("replica", 0, "--replicaof", "127.0.0.1 "+strconv.Itoa(d.servers[0].Port))
	}
	d.chore = func(second int) error {
		switch master, replica := d.servers[0], d.servers[1]; second % cycleSeconds {
		case 12:
			return master.control.run("CLIENT KILL TYPE replica")
		case 15:
			return replica.control.run("CLIENT KILL TYPE master")
		case 18: // A replica that has gone its own way needs a full sync.
			return replica.control.run(fmt.Sprint("REPLICAOF NO ONE; DEL tags; REPLICAOF 127.0.0.1 ", master.Port))
		}
		return nil
	}
	return d
}
