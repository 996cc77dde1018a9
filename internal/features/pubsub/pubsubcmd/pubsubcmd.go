// Package pubsubcmd holds the commands that publish and subscribe.
package pubsubcmd

import (
	"maps"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/arguments"
	"github.com/redstartdb/redstart/internal/features/pubsub"
)

const (
	always      = engine.PubSub | engine.Loading | engine.Stale
	subscribing = always | engine.NoScript | engine.ChangesListeners | engine.WhileSubscribed | engine.NoPrefetch
	publishing  = always | engine.Fast | engine.MayReplicate | engine.NoPrefetch
)

// Commands declares the family. In a cluster, forward takes each PUBLISH and SPUBLISH to the other servers; elsewhere it is nil.
func Commands(hub *pubsub.Hub, forward func(*engine.Call)) []*engine.Command {
	channels, patterns, shards := kind{hub, pubsub.ToChannel}, kind{hub, pubsub.ToPattern}, kind{hub, pubsub.ToShardChannel}
	shardNames := engine.KeyRange(1, -1, 1, engine.NotKey)
	return engine.InGroup("pubsub", []*engine.Command{{
		Name: "subscribe", Syntax: "channel [channel ...]", Arity: -2, Run: channels.subscribe, Flags: subscribing | engine.DenyOOM,
		Summary: "Listens to channels.", Complexity: "O(N) for N channels",
	}, {
		Name: "psubscribe", Syntax: "pattern [pattern ...]", Arity: -2, Run: patterns.subscribe, Flags: subscribing | engine.DenyOOM,
		Summary: "Listens to every channel that matches a pattern.", Complexity: "O(N) for N patterns",
	}, {
		Name: "ssubscribe", Syntax: "shardchannel [shardchannel ...]", Arity: -2, Run: shards.subscribe, Flags: subscribing | engine.DenyOOM, Keys: shardNames,
		Summary: "Listens to shard channels.", Complexity: "O(N) for N channels",
	}, {
		Name: "unsubscribe", Syntax: "[channel [channel ...]]", Arity: -1, Run: channels.unsubscribe, Flags: subscribing,
		Summary: "Stops listening to some channels, or to all.", Complexity: "O(N) for N channels",
	}, {
		Name: "punsubscribe", Syntax: "[pattern [pattern ...]]", Arity: -1, Run: patterns.unsubscribe, Flags: subscribing,
		Summary: "Stops listening to some patterns, or to all.", Complexity: "O(N) for N patterns",
	}, {
		Name: "sunsubscribe", Syntax: "[shardchannel [shardchannel ...]]", Arity: -1, Run: shards.unsubscribe, Flags: subscribing, Keys: shardNames,
		Summary: "Stops listening to some shard channels, or to all.", Complexity: "O(N) for N channels",
	}, {
		Name: "publish", Syntax: "channel message", Arity: 3, Run: publish(hub.Publish, forward), Flags: publishing,
		Summary: "Sends a message to a channel's listeners, and counts them.", Complexity: "O(N+M) for N listeners and M patterns",
	}, {
		Name: "spublish", Syntax: "shardchannel message", Arity: 3, Run: publish(hub.PublishToShard, forward), Flags: publishing, Keys: engine.OneKey(1, engine.NotKey),
		Summary: "Sends a message to a shard channel's listeners, and counts them.", Complexity: "O(N) for N listeners",
	}, {
		Name: "pubsub", Arity: -2, Summary: "Inspects subscriptions.", Subcommands: []*engine.Command{{
			Name: "channels", Syntax: "[pattern]", Arity: -2, Run: channels.list, Flags: always,
			Summary: "Lists the channels that have listeners.", Complexity: "O(N) for N such channels",
		}, {
			Name: "shardchannels", Syntax: "[pattern]", Arity: -2, Run: shards.list, Flags: always,
			Summary: "Lists the shard channels that have listeners.", Complexity: "O(N) for N such channels",
		}, {
			Name: "numsub", Syntax: "[channel [channel ...]]", Arity: -2, Run: channels.countListeners, Flags: always,
			Summary: "Counts the listeners of channels, patterns aside.", Complexity: "O(N) for N channels",
		}, {
			Name: "shardnumsub", Syntax: "[shardchannel [shardchannel ...]]", Arity: -2, Run: shards.countListeners, Flags: always,
			Summary: "Counts the listeners of shard channels.", Complexity: "O(N) for N channels",
		}, {
			Name: "numpat", Arity: 2, Run: patterns.count, Flags: always,
			Summary: "Counts the distinct patterns that have listeners.", Complexity: "O(1)",
		}, engine.Help()},
	}}...)
}

func publish(send func(c *engine.Call, channel, payload []byte) int, forward func(*engine.Call)) engine.Handler {
	return func(c *engine.Call) error {
		receivers := 0
		if !c.Session.CatchingUp() { // A message in the journal is no news after a restart.
			receivers = send(c, c.Args[1], c.Args[2])
		}
		if forward == nil {
			c.Relay()
		} else {
			forward(c)
		}
		c.Reply.Int(receivers)
		return nil
	}
}

// A kind has the handlers for one kind of subscription.
type kind struct {
	hub *pubsub.Hub
	of  pubsub.SubscriptionKind
}

func (k kind) subscribe(c *engine.Call) error {
	if c.Session.Link == nil || k.of == pubsub.ToShardChannel && c.Origin == engine.FromTransaction {
		return engine.Errorf("ERR %s isn't allowed for a DENY BLOCKING client", strings.ToUpper(c.Command.Name))
	}
	if err := c.KeepNames(c.Args[1:]); err != nil {
		return err
	}
	for _, name := range c.Args[1:] {
		k.hub.Subscribe(c.Session, k.of, string(name))
		k.confirm(c, name)
	}
	return nil
}

func (k kind) unsubscribe(c *engine.Call) error {
	names := c.Args[1:]
	if len(names) == 0 {
		all := slices.Sorted(maps.Keys(pubsub.SubscriptionsOf(c.Session)[k.of]))
		if len(all) == 0 {
			k.confirm(c, nil)
		}
		for _, name := range all {
			k.hub.Unsubscribe(c.Session, k.of, name)
			k.confirm(c, append([]byte{}, name...))
		}
	}
	for _, name := range names {
		k.hub.Unsubscribe(c.Session, k.of, string(name))
		k.confirm(c, name)
	}
	return nil
}

// confirm says how many subscriptions are left. Shard channels are counted apart from the rest.
func (k kind) confirm(c *engine.Call, name []byte) {
	c.KeepReply()
	c.Reply.Push(3)
	c.Reply.String(c.Command.Name)
	if name == nil {
		c.Reply.Null()
	} else {
		c.Reply.Bulk(name)
	}
	if held := pubsub.SubscriptionsOf(c.Session); k.of == pubsub.ToShardChannel {
		c.Reply.Int(len(held[pubsub.ToShardChannel]))
	} else {
		c.Reply.Int(len(held[pubsub.ToChannel]) + len(held[pubsub.ToPattern]))
	}
}

func (k kind) list(c *engine.Call) error {
	var filter arguments.Scan
	switch len(c.Args) {
	case 2:
	case 3:
		filter.Match(c.Args[2])
	default:
		return c.SubcommandSyntaxError()
	}
	c.Reply.Strings(slices.DeleteFunc(k.hub.Names(c, k.of), func(name string) bool { return !filter.Matches(mem.StringBytes(name)) })...)
	return nil
}

func (k kind) countListeners(c *engine.Call) error {
	c.Reply.Array(2 * len(c.Args[2:]))
	for _, name := range c.Args[2:] {
		c.Reply.Bulk(name)
		c.Reply.Int(k.hub.Subscribers(c, k.of, name))
	}
	return nil
}

func (k kind) count(c *engine.Call) error {
	c.Reply.Int(k.hub.Count(c, k.of))
	return nil
}
