package pubsub

import (
	"cmp"

	"github.com/redstartdb/redstart/internal/engine"
)

// A SubscriptionKind says what a subscription names.
type SubscriptionKind int

// The kinds of subscription.
const (
	ToChannel SubscriptionKind = iota
	ToPattern
	ToShardChannel
	SubscriptionKinds
)

// Subscriptions are the names that a client listens to, by kind.
type Subscriptions [SubscriptionKinds]map[string]struct{}

// Counts returns how many there are of each kind.
func (s *Subscriptions) Counts() (channels, patterns, shardChannels int) {
	return len(s[ToChannel]), len(s[ToPattern]), len(s[ToShardChannel])
}

// All yields each channel, shard channel and pattern.
func (s *Subscriptions) All(yield func(name []byte, pattern bool) bool) {
	for kind, names := range s {
		for name := range names {
			if !yield([]byte(name), SubscriptionKind(kind) == ToPattern) {
				return
			}
		}
	}
}

var attachment = engine.NewAttachment[Subscriptions]()

// SubscriptionsOf returns a session's subscriptions, for reading.
func SubscriptionsOf(s *engine.Session) *Subscriptions { return cmp.Or(attachment.Of(s), &none) }

var none Subscriptions

func (s *Subscriptions) empty() bool {
	channels, patterns, shardChannels := s.Counts()
	return channels+patterns+shardChannels == 0
}
