package scriptcmd

import (
	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
)

// A slotLimit keeps a script in a cluster to one slot, unless it has no flags or allow-cross-slot-keys.
// Whether the slot is this server's is for the cluster's guard to say.
type slotLimit struct {
	applies, chosen bool
	slot            int
	keys            []int
}

func (l *slotLimit) reset(c *engine.Call, flags script.Flags, declared [][]byte) error {
	if !c.Settings.ClusterEnabled {
		return nil
	}
	if flags.Has(script.NoCluster) {
		return engine.Error("ERR Can not run script on cluster, 'no-cluster' flag is set.")
	}
	l.applies = !flags.Has(script.Undeclared | script.AllowCrossSlotKeys)
	if l.chosen = len(declared) > 0; l.chosen {
		l.slot = slot.Of(declared[0])
	}
	return nil
}

func (l *slotLimit) admit(cmd *engine.Command, args [][]byte) error {
	if !l.applies {
		return nil
	}
	if l.keys, _ = cmd.KeyIndexes(args, l.keys[:0]); len(l.keys) == 0 {
		return nil
	}
	s := slot.Of(args[l.keys[0]])
	if l.chosen && s != l.slot {
		return engine.Error("ERR Script attempted to access keys that do not hash to the same slot")
	}
	l.slot, l.chosen = s, true
	return nil
}
