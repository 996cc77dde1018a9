package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

type hotKey struct {
	name      string
	frequency int64
}

// hotKeys lists the keys with the highest OBJECT FREQ, which only an LFU policy keeps.
func (s *session) hotKeys(ctx context.Context) error {
	var hottest []hotKey
	sampled := 0
	err := s.scan(ctx, func(batch client.Value) error {
		keys := batch.Strings()
		commands := make([][]string, len(keys))
		for i, key := range keys {
			commands[i] = []string{"OBJECT", "FREQ", key}
		}
		replies, err := s.conn.Pipeline(commands...)
		for i, reply := range replies {
			if reply.Kind == client.Error {
				return withoutArguments(reply.Err())
			}
			if reply.Int > 0 {
				hottest = append(hottest, hotKey{keys[i], reply.Int})
			}
		}
		slices.SortStableFunc(hottest, func(a, b hotKey) int { return cmp.Compare(b.frequency, a.frequency) })
		hottest = hottest[:min(len(hottest), max(s.opts.hotKeyCount, 0))]
		sampled += len(keys)
		return err
	})
	if err != nil {
		return err
	}
	s.out.printf("-------- summary -------\n\nSampled %d keys in the keyspace!\n", sampled)
	for _, key := range hottest {
		s.out.printf("hot key found with counter: %d\tkeyname: %s\n", key.frequency, s.opts.format.quote(key.name))
	}
	return nil
}
