//go:build !purego

package kernel

import (
	"golang.org/x/sys/cpu"

	"github.com/redstartdb/redstart/internal/base/mem"
)

func supported() []set {
	s := set{"NEON", dotsNEON, hammingsNEON, dotNEON, squaredDistanceNEON, restorePortable, betweenPortable}
	sets := []set{portable, s}
	if cpu.ARM64.HasASIMDDP {
		s.name, s.dots = "SDOT", dotsSDOT
		sets = append(sets, s)
	}
	return sets
}

func dotsNEON(arena *byte, codes []byte, rows []mem.Ref, out []int32)
func dotsSDOT(arena *byte, codes []byte, rows []mem.Ref, out []int32)
func hammingsNEON(arena *byte, codes []byte, rows []mem.Ref, out []int32)
func dotNEON(a, b []float32) float32
func squaredDistanceNEON(a, b []float32) float32
