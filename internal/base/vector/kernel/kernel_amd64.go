//go:build !purego

package kernel

import (
	"golang.org/x/sys/cpu"

	"github.com/redstartdb/redstart/internal/base/mem"
)

func supported() []set {
	sets := []set{portable}
	if !cpu.X86.HasAVX2 {
		return sets
	}
	s := set{"AVX2", dotsAVX2, hammingsPortable, dotAVX2, squaredDistanceAVX2, restoreAVX2, betweenAVX2}
	sets = append(sets, s)
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512BW {
		return sets
	}
	s.name, s.dots, s.dot, s.squaredDistance = "AVX-512", dotsAVX512, dotAVX512, squaredDistanceAVX512
	if cpu.X86.HasAVX512VPOPCNTDQ {
		s.hammings = hammingsAVX512
	}
	sets = append(sets, s)
	if cpu.X86.HasAVX512VNNI {
		s.name, s.dots = "VNNI", dotsVNNI
		sets = append(sets, s)
	}
	return sets
}

func dotsAVX2(arena *byte, codes []byte, rows []mem.Ref, out []int32)
func dotsAVX512(arena *byte, codes []byte, rows []mem.Ref, out []int32)
func dotsVNNI(arena *byte, codes []byte, rows []mem.Ref, out []int32)
func hammingsAVX512(arena *byte, codes []byte, rows []mem.Ref, out []int32)
func dotAVX2(a, b []float32) float32
func dotAVX512(a, b []float32) float32
func squaredDistanceAVX2(a, b []float32) float32
func squaredDistanceAVX512(a, b []float32) float32
func betweenAVX2(keys []uint32, low, span uint32, out []uint64)
func restoreAVX2(dst []float32, codes []byte, scale float32, low []uint16, high []int8)
