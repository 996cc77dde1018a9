package searchcmd

import (
	"context"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/schema"
)

// idleCheckInterval is how late a TEMPORARY index may be dropped.
const idleCheckInterval = 250 * time.Millisecond

// A lastUse is when the count of an index's uses was first seen.
type lastUse struct {
	definition *schema.Definition
	count      int64
	at         time.Time
}

func (h *handlers) noteTemporary() {
	select {
	case h.newTemporary <- struct{}{}:
	default:
	}
}

// dropIdle returns the task that drops TEMPORARY indexes with their documents. It sleeps while there are none.
func (h *handlers) dropIdle(e *engine.Engine) func(context.Context) {
	return func(ctx context.Context) {
		var uses map[string]lastUse
		for {
			var tick <-chan time.Time
			if len(uses) > 0 {
				tick = time.After(idleCheckInterval)
			}
			select {
			case <-ctx.Done():
				return
			case <-h.newTemporary:
			case <-tick:
			}
			uses = h.checkIdle(e, uses)
		}
	}
}

// checkIdle leaves the dropping to the master or leader, as with keys that expire.
func (h *handlers) checkIdle(e *engine.Engine, before map[string]lastUse) map[string]lastUse {
	uses, idle := map[string]lastUse{}, map[string]bool{}
	e.System(engine.BetweenScripts, func(c *engine.Call) {
		now := time.UnixMilli(c.Now)
		for _, x := range h.catalog.All() {
			if !x.Temporary {
				continue
			}
			use := before[x.Name]
			if count := x.Uses.Load(); use.definition != x.Definition || count != use.count || e.ExpiryHeld() {
				use = lastUse{x.Definition, count, now}
			} else if now.Sub(use.at) >= time.Duration(x.IdleSeconds)*time.Second {
				idle[x.Name] = true
			}
			uses[x.Name] = use
		}
	})
	for name := range idle {
		e.System(engine.WholeKeyspace, func(c *engine.Call) {
			x := h.catalog.Find([]byte(name))
			if x != nil && x.Definition == uses[name].definition && x.Uses.Load() == uses[name].count && !e.ExpiryHeld() {
				_ = h.remove(c, x, true) // Without the memory for it, the next check tries again.
			}
		})
	}
	return uses
}
