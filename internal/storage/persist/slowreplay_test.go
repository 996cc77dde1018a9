package persist_test

import (
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

func TestARestartFindsTheGraphOfAVectorSet(t *testing.T) {
	for _, flags := range []config.ShutdownFlags{{}, {NoSave: true}} {
		disk, settings := vfs.NewSim(), []string{"--save", "", "--auto-aof-rewrite-min-size", "1mb"}
		n := start(t, disk, settings...)
		for i := range 400 {
			n.do(t, "VADD v VALUES 2 100 %d %d", i, i)
		}
		must(t, n.PrepareToStop(t.Context(), flags))
		n.close()
		n = start(t, disk, settings...)
		n.expect(t, "VCARD v", ":400")
		if rebuilt := n.engine.SlowReplayBytes.Load() > 0; rebuilt != flags.NoSave {
			t.Errorf("after %+v, the graph was built again: %v", flags, rebuilt)
		}
	}
}
