// Package replication tests servers that follow one another: Redstart, Redis, Valkey and Sentinel, as real processes.
//
// For a long run: go test ./test/replication -run Random -episodes 3000 -seed 7 -timeout 0
package replication
