package cluster

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/cluster/slotmap"
	"github.com/redstartdb/redstart/internal/replication/group"
)

// Handlers returns those of CLUSTER's subcommands, which package clustercmd declares.
func (n *Node) Handlers() map[string]engine.Handler {
	return map[string]engine.Handler{
		"info": n.info, "slots": n.slots, "shards": n.shards, "nodes": n.nodes, "replicas": n.replicas, "slaves": n.replicas,
		"myid": n.myID, "myshardid": n.myShardID, "keyslot": keySlot, "countkeysinslot": countKeysInSlot, "getkeysinslot": getKeysInSlot,
		"create": n.createCommand, "addgroup": n.addGroupCommand, "removegroup": n.removeGroupCommand,
		"rebalance": n.rebalanceCommand, "moveslots": n.moveSlotsCommand, "status": n.statusCommand, "help": engine.Help().Run,
	}
}

func keySlot(c *engine.Call) error {
	c.Reply.Int(slot.Of(c.Args[2]))
	return nil
}

// keysInSlot visits the keys of a slot, up to a limit, and counts them. It goes through all keys to find them.
func keysInSlot(c *engine.Call, wanted, limit int64, visit func(name []byte)) (found int) {
	c.VisitAll(func(id keyspace.ShardID) {
		for cell := range c.Part(0, id).Cells {
			if int64(found) == limit {
				return
			}
			if int64(slot.Of(cell.Name())) == wanted && !c.Foreign(cell) {
				visit(cell.Name())
				found++
			}
		}
	})
	return found
}

func countKeysInSlot(c *engine.Call) error {
	wanted, err := c.Int(2)
	if err != nil {
		return err
	} else if wanted < 0 || wanted >= slot.Count {
		return engine.Error("ERR Invalid slot")
	}
	c.Reply.Int(keysInSlot(c, wanted, -1, func([]byte) {}))
	return nil
}

func getKeysInSlot(c *engine.Call) error {
	wanted, limit, err := twoInts(c)
	if err != nil {
		return err
	} else if wanted < 0 || wanted >= slot.Count || limit < 0 {
		return engine.Error("ERR Invalid slot or number of keys")
	}
	start := c.Reply.Mark()
	c.Reply.ArrayAt(start, keysInSlot(c, wanted, limit, c.Reply.Bulk))
	return nil
}

func twoInts(c *engine.Call) (first, second int64, err error) {
	if first, err = c.Int(2); err == nil {
		second, err = c.Int(3)
	}
	return first, second, err
}

// detach finishes a command that talks to other members. Unless work writes a reply, that is OK.
func detach(c *engine.Call, work func(context.Context, *resp.Writer) error) error {
	if !c.CanBlock() {
		return engine.Errorf("ERR '%s' cannot run in a transaction or script", c.Command.FullName)
	}
	return c.Detach(func(ctx context.Context, reply *resp.Writer) error {
		if err := work(ctx, reply); err != nil {
			return engine.Errorf("ERR %v", err)
		}
		if len(reply.Buf) == 0 {
			reply.OK()
		}
		return nil
	})
}

func (n *Node) createCommand(c *engine.Call) error {
	addresses := c.Strings(2)
	if len(addresses) > slotmap.MaxGroups {
		return engine.Errorf("ERR A cluster has at most %d groups", slotmap.MaxGroups)
	}
	return detach(c, func(ctx context.Context, _ *resp.Writer) error { return n.create(ctx, addresses) })
}

func (n *Node) addGroupCommand(c *engine.Call) error {
	address := string(c.Args[2])
	return detach(c, func(ctx context.Context, _ *resp.Writer) error { return n.addGroup(ctx, address) })
}

func (n *Node) removeGroupCommand(c *engine.Call) error {
	return n.orderCommand(c, order{Remove: string(c.Args[2])})
}

func (n *Node) rebalanceCommand(c *engine.Call) error {
	return n.orderCommand(c, order{Rebalance: true})
}

func (n *Node) moveSlotsCommand(c *engine.Call) error {
	first, last, err := twoInts(c)
	if err != nil {
		return err
	}
	return n.orderCommand(c, order{Assign: &slotmap.Span{Range: slot.Range{First: int(first), Last: int(last)}, Group: string(c.Args[4])}})
}

func (n *Node) orderCommand(c *engine.Call, o order) error {
	return detach(c, func(ctx context.Context, _ *resp.Writer) error {
		_, err := n.command(ctx, o)
		return err
	})
}

// statusCommand asks every group's leader, and describes the newest map that any has.
func (n *Node) statusCommand(c *engine.Call) error {
	known := n.routes.Load().Map
	return detach(c, func(ctx context.Context, reply *resp.Writer) error {
		if known == nil {
			return errNoCluster
		}
		surveys := map[string]*survey{}
		for n.surveyOthers(ctx, known, surveys) {
			for _, s := range surveys {
				if s != nil && s.Map.Check() == nil && s.Map.Cluster == known.Cluster {
					known = known.Merge(s.Map)
				}
			}
		}
		writeStatus(reply, known, surveys)
		return nil
	})
}

// surveyOthers asks the groups that have not been asked yet, and reports whether there were any. The silent get nil.
func (n *Node) surveyOthers(ctx context.Context, m *slotmap.Map, surveys map[string]*survey) (asked bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*group.AnswerTimeout)
	defer cancel()
	answers := make([]*survey, len(m.Groups))
	var asking sync.WaitGroup
	for i, r := range m.Groups {
		var done bool
		if answers[i], done = surveys[r.ID]; !done {
			asked = true
			asking.Go(func() { answers[i], _ = group.Ask[*survey](ctx, n.member, n.membersOf(m, r.ID), surveyService, false) })
		}
	}
	asking.Wait()
	for i, r := range m.Groups {
		surveys[r.ID] = answers[i]
	}
	return asked
}

func writeStatus(w *resp.Writer, m *slotmap.Map, surveys map[string]*survey) {
	moving := ""
	if m.Move != nil {
		moving = m.Move.String()
	}
	w.Map(5)
	w.Field("epoch").Int64(int64(m.Epoch))
	w.Field("slots-to-move").Int(m.Unsettled())
	w.Field("moving").String(moving)
	w.Field("problem").String(m.Problem)
	w.Field("groups").Array(len(m.Groups))
	shares := m.Owners.Shares()
	for _, r := range m.Groups {
		w.Map(8)
		w.Field("id").String(r.ID)
		w.Field("members").Strings(r.Addresses()...)
		w.Field("slots").Int(shares[r.ID])
		w.Field("ranges").String(strings.TrimSpace(rangesOf(m, r.ID)))
		w.Field("director").Flag(r.ID == m.Director)
		w.Field("leaving").Flag(slices.Contains(m.Leaving, r.ID))
		if s := surveys[r.ID]; s == nil {
			w.Field("epoch").Null()
			w.Field("keys").Null()
		} else {
			w.Field("epoch").Int64(int64(epochOf(s.Map)))
			w.Field("keys").Int(s.Keys)
		}
	}
}
