//go:build !purego

package lz

import "golang.org/x/sys/cpu"

// Every processor with these has MOVBE too.
var hasKernel = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

func (m *Model) run(room []byte, j job) (_ job, ok bool) {
	if !hasKernel {
		return m.runPortable(room, j)
	}
	ok = runKernel(m, &room[0], &j)
	return j, ok
}

//go:noescape
func runKernel(m *Model, room *byte, j *job) (ok bool)
