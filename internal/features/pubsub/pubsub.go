// Package pubsub delivers published messages and keyspace notifications.
//
// Subscriptions change only in commands that are ChangesListeners or Exclusive, and are read after
// Call.ReadListeners. So no message is on its way when a client is told that it has unsubscribed.
package pubsub

import (
	"maps"
	"slices"

	"github.com/redstartdb/redstart/internal/base/glob"
	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// A Hub holds a server's subscriptions.
type Hub struct {
	engine  *engine.Engine
	topics  [SubscriptionKinds]map[string]*topic
	clients map[*engine.Session]struct{}
}

// A topic is the subscribers of one channel or pattern.
type topic struct {
	sessions []*engine.Session
	places   map[*engine.Session]int
}

// New returns a Hub, which also publishes the keyspace notifications that the settings ask for.
func New(e *engine.Engine) *Hub {
	h := &Hub{engine: e, clients: map[*engine.Session]struct{}{}}
	for kind := range h.topics {
		h.topics[kind] = map[string]*topic{}
	}
	h.followSettings()
	e.AddInfo("clients", func(c *engine.Call, info *engine.Info) {
		c.ReadListeners()
		info.Int("pubsub_clients", len(h.clients))
	})
	e.AddInfo("stats", func(c *engine.Call, info *engine.Info) {
		info.Int("pubsub_channels", h.Count(c, ToChannel))
		info.Int("pubsub_patterns", h.Count(c, ToPattern))
		info.Int("pubsubshard_channels", h.Count(c, ToShardChannel))
	})
	return h
}

// Subscribe adds a subscription, unless the session has it.
func (h *Hub) Subscribe(s *engine.Session, kind SubscriptionKind, name string) {
	if attachment.Of(s) == nil {
		attachment.Set(s, new(Subscriptions))
	}
	if _, has := SubscriptionsOf(s)[kind][name]; has {
		return
	}
	if SubscriptionsOf(s)[kind] == nil {
		SubscriptionsOf(s)[kind] = map[string]struct{}{}
		s.OnReset(func(*engine.Call) { h.forget(s, kind) })
	}
	SubscriptionsOf(s)[kind][name] = struct{}{}
	s.HoldName(name)
	t := h.topics[kind][name]
	if t == nil {
		t = &topic{places: map[*engine.Session]int{}}
		h.topics[kind][name] = t
	}
	t.places[s], t.sessions = len(t.sessions), append(t.sessions, s)
	if len(h.clients) == 0 {
		h.engine.SetGuard(engine.GuardSubscribed, guardSubscribed)
	}
	h.clients[s], s.Subscribed = struct{}{}, true
}

// Unsubscribe removes a subscription, if the session has it.
func (h *Hub) Unsubscribe(s *engine.Session, kind SubscriptionKind, name string) {
	if _, has := SubscriptionsOf(s)[kind][name]; !has {
		return
	}
	delete(SubscriptionsOf(s)[kind], name)
	s.DropName(name)
	t := h.topics[kind][name]
	place, last := t.places[s], len(t.sessions)-1
	t.sessions[place], t.places[t.sessions[last]] = t.sessions[last], place
	t.sessions = slices.Delete(t.sessions, last, last+1)
	if delete(t.places, s); last == 0 {
		delete(h.topics[kind], name)
	}
	if SubscriptionsOf(s).empty() {
		s.Subscribed = false
		if delete(h.clients, s); len(h.clients) == 0 {
			h.engine.SetGuard(engine.GuardSubscribed, nil)
		}
	}
}

// EndShardChannels unsubscribes everyone from the shard channels that have moved away, and tells them so.
func (h *Hub) EndShardChannels(c *engine.Call, moved func(channel []byte) bool) {
	for channel, t := range h.topics[ToShardChannel] {
		if !moved([]byte(channel)) {
			continue
		}
		for _, s := range slices.Clone(t.sessions) {
			h.endShardSubscription(c, s, channel)
		}
	}
}

func (h *Hub) endShardSubscription(c *engine.Call, s *engine.Session, channel string) {
	h.Unsubscribe(s, ToShardChannel, channel)
	c.PushReply(s, func(w *resp.Writer) {
		w.Push(3)
		w.String("sunsubscribe")
		w.String(channel)
		w.Int(len(SubscriptionsOf(s)[ToShardChannel]))
	})
}

func (h *Hub) forget(s *engine.Session, kind SubscriptionKind) {
	for name := range SubscriptionsOf(s)[kind] {
		h.Unsubscribe(s, kind, name)
	}
	SubscriptionsOf(s)[kind] = nil
}

// guardSubscribed refuses replies that a RESP2 subscriber could not tell from messages.
func guardSubscribed(c *engine.Call) error {
	if c.Session.Reply.RESP3 || c.Flags.Has(engine.WhileSubscribed) || c.Origin != engine.FromClient || !c.Session.Subscribed {
		return nil
	}
	return engine.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", c.Command.FullName)
}

// Names returns the channels or patterns that have subscribers.
func (h *Hub) Names(c *engine.Call, kind SubscriptionKind) []string {
	c.ReadListeners()
	return slices.Collect(maps.Keys(h.topics[kind]))
}

// Count is the number of channels or patterns that have subscribers.
func (h *Hub) Count(c *engine.Call, kind SubscriptionKind) int {
	c.ReadListeners()
	return len(h.topics[kind])
}

// Subscribers is the number of subscribers of a channel or pattern.
func (h *Hub) Subscribers(c *engine.Call, kind SubscriptionKind, name []byte) int {
	c.ReadListeners()
	if t := h.topics[kind][string(name)]; t != nil {
		return len(t.sessions)
	}
	return 0
}

// Publish sends a message to a channel, and returns how many will receive it.
func (h *Hub) Publish(c *engine.Call, channel, payload []byte) (receivers int) {
	c.ReadListeners()
	receivers = h.topics[ToChannel][string(channel)].send(c, "message", channel, payload)
	for pattern, t := range h.topics[ToPattern] {
		if glob.Match(mem.StringBytes(pattern), channel) {
			receivers += t.send(c, "pmessage", mem.StringBytes(pattern), channel, payload)
		}
	}
	return receivers
}

// PublishToShard is Publish for a shard channel, which patterns do not match.
func (h *Hub) PublishToShard(c *engine.Call, channel, payload []byte) (receivers int) {
	c.ReadListeners()
	return h.topics[ToShardChannel][string(channel)].send(c, "smessage", channel, payload)
}

func (t *topic) send(c *engine.Call, kind string, parts ...[]byte) int {
	if t == nil {
		return 0
	}
	var resp2, resp3 engine.Message
	for _, s := range t.sessions {
		message, inRESP3 := &resp2, s.RESP3()
		if inRESP3 {
			message = &resp3
		}
		if *message == nil {
			*message = c.Stage(inRESP3, func(w *resp.Writer) {
				w.Push(1 + len(parts))
				w.String(kind)
				for _, part := range parts {
					w.Bulk(part)
				}
			})
		}
		c.Push(s, *message)
	}
	return len(t.sessions)
}
