package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// The replies that describe the cluster as Redis does. A group is a shard, its leader the master, and the others replicas.

// topology is the map, with this member's own group as the member sees it now. Outside a cluster it has only that group.
func (n *Node) topology() *slotmap.Map {
	own, m := n.ownRoster(), n.routes.Load().Map
	switch {
	case len(own.Members) == 0 && m == nil:
		view := n.member.View()
		own.Members = []slotmap.Member{describeMember(view, view.Self)}
		fallthrough
	case m == nil:
		return &slotmap.Map{Groups: []slotmap.Roster{own}}
	case !m.Has(own.ID) || len(own.Members) == 0 || own.Leader == "":
		return m
	}
	own.Version = m.Group(own.ID).Version + 1
	return m.WithRosters(own)
}

func epochOf(m *slotmap.Map) uint64 {
	if m == nil {
		return 0
	}
	return m.Epoch
}

func (n *Node) myID(c *engine.Call) error {
	c.Reply.String(n.member.View().Self.HexID())
	return nil
}

func (n *Node) myShardID(c *engine.Call) error {
	c.Reply.String(n.member.View().Group)
	return nil
}

// info counts the slots of a group as failed while that has no leader. The state is about this member's own group.
func (n *Node) info(c *engine.Call) error {
	m, view := n.topology(), n.member.View()
	shares, state, assigned, failed, nodes := m.Owners.Shares(), "fail", 0, 0, 0
	if len(shares) > 0 {
		assigned = slot.Count
	}
	if view.Leader.ID == 0 {
		failed = shares[view.Group]
	} else if assigned > 0 {
		state = "ok"
	}
	for _, r := range m.Groups {
		nodes += len(r.Members)
		if r.ID != view.Group && n.isDown(r, r.LeaderFirst()[0]) {
			failed += shares[r.ID]
		}
	}
	c.Reply.Verbatim("txt", fmt.Sprintf("cluster_state:%s\r\ncluster_slots_assigned:%d\r\ncluster_slots_ok:%d\r\n"+
		"cluster_slots_pfail:0\r\ncluster_slots_fail:%d\r\ncluster_known_nodes:%d\r\ncluster_size:%d\r\n"+
		"cluster_current_epoch:%d\r\ncluster_my_epoch:%[7]d\r\ncluster_slots_to_move:%d\r\n",
		state, assigned, assigned-failed, failed, nodes, len(shares), m.Epoch, m.Unsettled()))
	return nil
}

func (n *Node) slots(c *engine.Call) error {
	m, w := n.topology(), c.Reply
	w.Array(len(m.Owners))
	for _, span := range m.Owners {
		r := m.Group(span.Group)
		all := r.LeaderFirst() // As on Redis, a master is listed even if it is down.
		members := append(all[:1], slices.DeleteFunc(all[1:], func(member slotmap.Member) bool { return member.Down })...)
		w.Array(2 + len(members))
		w.Int(span.First)
		w.Int(span.Last)
		for _, member := range members {
			writeSlotsEntry(c, member)
		}
	}
	return nil
}

// writeSlotsEntry gives a member's preferred endpoint, and then whatever other names it has.
func writeSlotsEntry(c *engine.Call, member slotmap.Member) {
	w, contact, preferred := c.Reply, contactOf(member), c.Settings.ClusterPreferredEndpointType
	w.Array(4)
	if endpoint := contact.Endpoint(c.Settings); endpoint == "" {
		w.Null()
	} else {
		w.String(endpoint)
	}
	w.Int(contact.Port)
	w.String(member.ID)
	start, names := w.Mark(), 0
	if preferred != "ip" {
		w.Field("ip").String(contact.Host)
		names++
	}
	if preferred != "hostname" && contact.Hostname != "" {
		w.Field("hostname").String(contact.Hostname)
		names++
	}
	w.MapAt(start, names)
}

func (n *Node) shards(c *engine.Call) error {
	m, w, portField := n.topology(), c.Reply, "port"
	if group.ContactAt(n.member.View().Self.Address).Port == c.Settings.TLSPort {
		portField = "tls-port"
	}
	w.Array(len(m.Groups))
	for _, r := range m.Groups {
		ranges, role := m.Owners.Of(r.ID), "master"
		w.Map(2)
		w.Field("slots").Array(2 * len(ranges))
		for _, owned := range ranges {
			w.Int(owned.First)
			w.Int(owned.Last)
		}
		w.Field("nodes").Array(len(r.Members))
		for _, member := range r.LeaderFirst() {
			contact, health, start, fields := contactOf(member), "online", w.Mark(), 7
			if n.isDown(r, member) {
				health = "fail"
			}
			w.Field("id").String(member.ID)
			w.Field(portField).Int(contact.Port)
			w.Field("ip").String(contact.Host)
			w.Field("endpoint").String(contact.Endpoint(c.Settings))
			if contact.Hostname != "" {
				w.Field("hostname").String(contact.Hostname)
				fields++
			}
			w.Field("role").String(role)
			w.Field("replication-offset").Int(0)
			w.Field("health").String(health)
			w.MapAt(start, fields)
			role = "replica"
		}
	}
	return nil
}

func (n *Node) nodes(c *engine.Call) error {
	var text strings.Builder
	m := n.topology()
	for _, r := range m.Groups {
		for _, line := range n.nodeLines(m, r) {
			text.WriteString(line + "\n")
		}
	}
	c.Reply.Verbatim("txt", text.String())
	return nil
}

func (n *Node) replicas(c *engine.Call) error {
	m := n.topology()
	for _, r := range m.Groups {
		switch place := slices.IndexFunc(r.LeaderFirst(), func(member slotmap.Member) bool { return member.ID == string(c.Args[2]) }); {
		case place == 0:
			c.Reply.Strings(n.nodeLines(m, r)[1:]...)
			return nil
		case place > 0:
			return engine.Error("ERR The specified node is not a master")
		}
	}
	return engine.Errorf("ERR Unknown node %s", engine.Quotable(c.Args[2]))
}

// nodeLines returns a group's lines of CLUSTER NODES, the leader's first.
func (n *Node) nodeLines(m *slotmap.Map, r slotmap.Roster) (lines []string) {
	members, self := r.LeaderFirst(), n.member.View().Self.HexID()
	role, master, ranges := "master", "-", rangesOf(m, r.ID)
	for _, member := range members {
		if member.ID == self {
			role = "myself," + role
		}
		contact, state := contactOf(member), "connected"
		if n.isDown(r, member) {
			role, state = role+",fail", "disconnected"
		}
		address := fmt.Sprintf("%s:%d@%d", contact.Host, contact.Port, group.ContactAt(member.Address).Port+link.PortOffset)
		if contact.Hostname != "" {
			address += "," + contact.Hostname
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %s 0 0 %d %s%s", member.ID, address, role, master, m.Epoch, state, ranges))
		role, master, ranges = "slave", members[0].ID, ""
	}
	return lines
}

// rangesOf lists a group's slots, with a space before each range.
func rangesOf(m *slotmap.Map, group string) string {
	var text strings.Builder
	for _, r := range m.Owners.Of(group) {
		text.WriteString(" " + r.String())
	}
	return text.String()
}
