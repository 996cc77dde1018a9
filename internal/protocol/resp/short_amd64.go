//go:build !purego

package resp

// scanShort is scanShortPortable, in a third of the instructions. It stores pointers without write barriers.
// That is safe because whoever owns requests and args keeps both in and args in fields while it uses them.
func scanShort(in []byte, at int, requests []Request, args [][]byte, mostArgs int) (n, argCount int)
