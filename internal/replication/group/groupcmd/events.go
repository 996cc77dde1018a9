package groupcmd

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/replication/group"
)

// publishEvents publishes the events that a Sentinel would, for the step from one view to the next.
func publishEvents(c *engine.Call, hub *pubsub.Hub, old, next *group.View) {
	if old.LastLeader.ID == 0 {
		return
	}
	publish := func(event, text string) { hub.Publish(c, []byte(event), []byte(text)) }
	switched := old.LastLeader.Address != next.LastLeader.Address
	from, to := locate(c, old, old.LastLeader), locate(c, next, next.LastLeader)
	master := fmt.Sprintf("%s %s", c.Settings.GroupName, from)
	if !switched {
		if was, is := leaderIsDown(old), leaderIsDown(next); was != is {
			publish(sign(is)+"sdown", "master "+master)
		}
		if was, is := old.Leader.ID == 0, next.Leader.ID == 0; was != is {
			publish(sign(is)+"odown", "master "+master)
		}
	} else {
		publish("+new-epoch", strconv.FormatUint(next.Term, 10))
		publish("+failover-end", "master "+master)
		publish("+switch-master", fmt.Sprintf("%s %s", master, to))
	}
	about := fmt.Sprintf(" @ %s %s", c.Settings.GroupName, to)
	for _, p := range next.Members {
		joined := !slices.ContainsFunc(old.Members, func(other group.Peer) bool { return other.ID == p.ID })
		if joined && p.ID != next.Self.ID {
			publish("+sentinel", fmt.Sprintf("sentinel %s %s%s", p.HexID(), locateSentinel(c, next, p, next.Standing(next.Self).SentinelPort != 0), about))
		}
		if p.ID == next.LastLeader.ID {
			continue
		}
		at := locate(c, next, p)
		replica := fmt.Sprintf("slave %s %s%s", at.name(), at, about)
		was, is := replicaIsDown(old, p) && !joined && !switched, replicaIsDown(next, p)
		if joined || switched {
			publish("+slave", replica)
		}
		if was != is {
			publish(sign(is)+"sdown", replica)
		}
	}
}

func sign(begins bool) string {
	if begins {
		return "+"
	}
	return "-"
}
