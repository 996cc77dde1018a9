//go:build !amd64 || purego

package resp

func scanShort(in []byte, at int, requests []Request, args [][]byte, mostArgs int) (n, argCount int) {
	return scanShortPortable(in, at, requests, args, mostArgs)
}
