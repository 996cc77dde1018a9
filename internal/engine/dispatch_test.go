package engine_test

import (
	"testing"

	"github.com/redstartdb/redstart/internal/commands/keycmd"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/types/str/stringcmd"
)

func TestEvictionIsJournaledThoughTheCommandIsPostponed(t *testing.T) {
	e := enginetest.New(t, append(keycmd.Commands(keycmd.FlushAll), stringcmd.Commands()...))
	e.Client().Expect("SET k v", "+OK")
	e.Effects()
	e.SetGuard(engine.GuardMemory, func(c *engine.Call) error {
		c.OpenNamed(0, []byte("k"), 0).Drop(config.EventEvicted, "evicted")
		return nil
	})
	e.SetGuard(engine.GuardPause, func(*engine.Call) error { return engine.ErrPostponed })
	e.Client().Expect("KEYS *", "")
	if got := e.Effects(); got != "*2 DEL k" {
		t.Errorf("the journal got %q", got)
	}
}
