//go:build !purego

package table

import "github.com/redstartdb/redstart/internal/base/mem"

// stepEach is stepEachPortable, in a quarter of the instructions and with no branch that waits for a bucket.
func stepEach(probes []Probe) { stepEachIn(mem.PeekableBytes(), probes) }

//go:noescape
func stepEachIn(arena []byte, probes []Probe)
