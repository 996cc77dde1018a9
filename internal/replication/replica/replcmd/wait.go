package replcmd

import (
	"context"
	"errors"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/replica"
)

// syncPollInterval is how often WAITAOF looks again for a sync that it cannot bring about itself.
const syncPollInterval = 20 * time.Millisecond

// An answer writes the reply as things stand, and says whether that is enough or else when to look again.
// It may wait for the disk only if it is patient.
type answer func(reply *resp.Writer, patient bool) (enough bool, again <-chan struct{}, _ error)

// await replies with the first answer that is enough, or with the one at the timeout.
func (h handlers) await(c *engine.Call, timeoutMillis int64, hurry bool, answer answer) error {
	start, position := c.Reply.Mark(), c.Session.Position()
	if enough, _, err := answer(c.Reply, false); enough || err != nil || !c.CanBlock() {
		return err
	}
	c.Reply.Truncate(start)
	return c.Detach(func(ctx context.Context, reply *resp.Writer) error {
		if timeoutMillis > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, engine.Timeout(timeoutMillis))
			defer cancel()
		}
		if hurry {
			h.Hurry(position)
		}
		for ; ; reply.Reset() {
			enough, again, err := answer(reply, true)
			if unblocked, ok := errors.AsType[engine.Error](context.Cause(ctx)); ok {
				return unblocked
			} else if enough || err != nil || ctx.Err() != nil {
				return err
			}
			select {
			case <-again:
			case <-ctx.Done():
			}
		}
	})
}

func (h handlers) wait(c *engine.Call) error {
	if h.Following() {
		return engine.Error("ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica " +
			"is configured to be writable (which is not the default) writes to replicas are just local and are not propagated.")
	}
	wanted, err := c.Int(1)
	if err != nil {
		return err
	}
	timeout, err := c.TimeoutMillis(2)
	if err != nil {
		return err
	}
	position := c.Session.Position()
	return h.await(c, timeout, true, func(reply *resp.Writer, _ bool) (bool, <-chan struct{}, error) {
		holders, news := h.Holders(position, replica.Applied)
		reply.Int(holders)
		return int64(holders) >= wanted, news, nil
	})
}

func (h handlers) waitForSync(c *engine.Call) error {
	local, err := c.IntBetween(1, 0, 1, nil)
	if err != nil {
		return err
	}
	wanted, err := c.Count(2)
	if err != nil {
		return err
	}
	timeout, err := c.TimeoutMillis(3)
	switch {
	case err != nil:
		return err
	case h.Following():
		return engine.Error("ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and are not propagated.")
	}
	position, settings := c.Session.Position(), c.Engine.Config
	return h.await(c, timeout, wanted > 0, func(reply *resp.Writer, patient bool) (bool, <-chan struct{}, error) {
		if local > 0 && !settings.Load().AppendOnly {
			return false, nil, engine.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
		}
		synced := h.store.Sync(position, patient && local > 0)
		holders, news := h.Holders(position, replica.Synced)
		reply.Array(2)
		reply.Flag(synced)
		reply.Int(holders)
		if !synced && local > 0 {
			soon := make(chan struct{})
			time.AfterFunc(syncPollInterval, func() { close(soon) })
			return false, soon, nil
		}
		return holders >= wanted, news, nil
	})
}
