package replica

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func budgetOf(t *testing.T, limit int64) *sysmem.Budget {
	pool := enginetest.New(t, nil).Keyspace.Pool
	return sysmem.NewBudget(pool, limit)
}

func TestSpoolPassesOnWhatItIsGiven(t *testing.T) {
	data := make([]byte, 5*spoolBlockBytes+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	absent := filepath.Join(t.TempDir(), "absent")
	for name, c := range map[string]struct {
		dir       string
		limit     int64
		streaming bool
		failure   error
	}{
		"a file":                    {dir: t.TempDir(), limit: 1},
		"memory":                    {dir: absent},
		"no room, read as it comes": {dir: absent, limit: 1, streaming: true},
		"no room":                   {dir: absent, limit: 1, failure: errSpoolFull},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpool(t.Context(), c.dir, budgetOf(t, c.limit), c.streaming)
			defer s.close()
			go func() {
				var err error
				for piece := range slices.Chunk(data, 100_003) {
					if _, err = s.Write(piece); err != nil {
						break
					}
				}
				s.finish(err)
			}()
			want := slices.Clone(data)
			if !c.streaming {
				<-s.finished
				const at = spoolBlockBytes - 3
				copy(want[at:], "revised")
				if _, err := (revisable{s}).WriteAt([]byte("revised"), at); err != nil {
					t.Fatal(err)
				}
			}
			got, err := io.ReadAll(s)
			if !errors.Is(err, c.failure) || !bytes.HasPrefix(want, got) || err == nil && len(got) < len(want) {
				t.Errorf("read %d of %d bytes: %v", len(got), len(want), err)
			}
		})
	}
}
