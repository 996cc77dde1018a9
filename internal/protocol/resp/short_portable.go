//go:build !amd64 || purego

package resp

func scanShort(in []byte, marks []mark, requests, args int) (made int) {
	return scanShortPortable(in, marks, requests, args)
}
