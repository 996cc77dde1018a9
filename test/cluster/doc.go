// Package cluster tests clusters of real processes: their replies beside those of Redis
// Cluster, unmodified clients, and slots that move under load while members fail.
//
// For a long run: go test ./test/cluster -run Cluster/Faults -rounds 100 -timeout 30m -v
package cluster
