//go:build race || memcheck

package mem

const (
	checked       = true
	maxArenaBytes = 2 << 30
)

func reserve(bytes int) ([]byte, error) { return make([]byte, bytes), nil }
func unreserve([]byte)                  {}
func discard([]byte) error              { return nil }
func commit([]byte) error               { return nil }
func release(r Ref, n int)              { clear(r.Bytes(n)) }
func populate(Ref, int)                 {}
func adviseHuge([]byte, bool)           {}
