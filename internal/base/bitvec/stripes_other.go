//go:build !amd64 || purego

package bitvec

func countStripes([]byte) (count, done int) { return 0, 0 }

func skipStripes([]byte, byte) int { return 0 }

func combineStripes(_ Op, _ []byte, _ [][]byte, at int) int { return at }
