package persist

import (
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/config"
)

func TestCompactionRestsOnlyWhileTheLogIsSmall(t *testing.T) {
	const mb = 1 << 20
	settings := &config.Settings{AutoAOFRewritePercentage: 100, AutoAOFRewriteMinSize: 64 * mb}
	for _, c := range []struct {
		snapshot, log int64
		rested        time.Duration
		want          bool
	}{
		{100 * mb, 99 * mb, time.Hour, false},
		{100 * mb, 100 * mb, 4 * time.Second, true},
		{100 * mb, 399 * mb, 3 * time.Second, false},
		{100 * mb, 400 * mb, 0, true},
		{2000 * mb, 2000 * mb, 0, true},
	} {
		if got := shouldCompact(settings, c.snapshot, c.log, time.Second, c.rested); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
