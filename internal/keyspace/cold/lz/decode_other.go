//go:build !amd64 || purego

package lz

func (m *Model) run(room []byte, j job) (_ job, ok bool) { return m.runPortable(room, j) }
