//go:build !amd64 || purego

package hll

func mergeRegisters(r *ranks, sketch *[denseBytes]byte) { mergePortable(r, sketch) }
func packRegisters(r *ranks, sketch *[denseBytes]byte)  { packPortable(r, sketch) }
