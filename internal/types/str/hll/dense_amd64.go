//go:build !purego

package hll

import "golang.org/x/sys/cpu"

func mergeRegisters(r *ranks, sketch *[denseBytes]byte) {
	if cpu.X86.HasAVX2 {
		mergeAVX2(r, sketch)
	} else {
		mergePortable(r, sketch)
	}
}

func packRegisters(r *ranks, sketch *[denseBytes]byte) {
	if cpu.X86.HasAVX2 {
		packAVX2(r, sketch)
	} else {
		packPortable(r, sketch)
	}
}

//go:noescape
func mergeAVX2(r *ranks, sketch *[denseBytes]byte)

//go:noescape
func packAVX2(r *ranks, sketch *[denseBytes]byte)
