//go:build !amd64 || purego

package table

func stepEach(probes []Probe) { stepEachPortable(probes) }
