//go:build !amd64 || purego

package rdb

func foldCRC(sum uint64, _ []byte) (_ uint64, done int) { return sum, 0 }
