//go:build !amd64 || purego || race

package bulk

func storeCold(dst, src []byte) { copy(dst, src) }
