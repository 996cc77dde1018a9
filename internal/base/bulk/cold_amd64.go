//go:build !purego && !race

package bulk

import (
	"golang.org/x/sys/cpu"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// streamLines copies whole cache lines, at least one, to a dst that starts at one.
//
//go:noescape
func streamLines(dst, src []byte)

func storeCold(dst, src []byte) {
	if !cpu.X86.HasAVX2 {
		copy(dst, src)
		return
	}
	first := int(-mem.Address(dst) % mem.LineBytes)
	end := len(dst) - (len(dst)-first)%mem.LineBytes
	copy(dst[:first], src)
	copy(dst[end:], src[end:])
	streamLines(dst[first:end], src[first:end])
}
