//go:build !purego

package roaring

import "golang.org/x/sys/cpu"

var useAVX2 = cpu.X86.HasAVX2

// compress has, for each set of eight lanes of two bytes, the shuffle that moves them to the front.
//
//nolint:unused // The assembly reads it.
var compress = func() (shuffles [256][16]byte) {
	for lanes := range shuffles {
		shuffle := shuffles[lanes][:0]
		for lane := range byte(8) {
			if lanes>>lane&1 != 0 {
				shuffle = append(shuffle, 2*lane, 2*lane+1)
			}
		}
	}
	return shuffles
}()

// keepLowsVector is keepLows for src[:done].
func keepLowsVector(dst *[MaxArrayLen]uint16, src []uint16, p *Packed, first, span uint64) (done, kept int) {
	if done = len(src) &^ 7; !useAVX2 || done == 0 || p.LogBits > 5 {
		return 0, 0
	}
	_ = p.At(src[done-1]) // The assembly checks no bounds.
	return done, keepLowsAVX2(dst[:done], src[:done], &p.Words[0], uint64(p.LogBits), p.mask(), first, span)
}

// keepBitsVector is keepBits, or reports false.
func keepBitsVector(dst, src []uint64, p *Packed, first, span uint64) bool {
	if !useAVX2 || p.LogBits != 3 || len(src) == 0 {
		return false
	}
	keepBitsAVX2(dst, src, &p.Words[0], first, span)
	return true
}

// keepLowsAVX2 takes a multiple of eight ids, and numbers of up to 32 bits.
//
//go:noescape
func keepLowsAVX2(dst, src []uint16, numbers *uint64, logBits, mask, first, span uint64) (kept int)

// keepBitsAVX2 takes numbers of eight bits.
//
//go:noescape
func keepBitsAVX2(dst, src []uint64, numbers *uint64, first, span uint64)
