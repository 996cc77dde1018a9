// Package clients tests the server with unmodified client libraries and job queues.
//
// Run .ci/install-clients first; a test whose queue is not installed is skipped.
// With -redis the same tests run against Redis, to show that they expect what it does.
// TestFailover takes four libraries, in each of their modes, through the failovers of a group and of a cluster.
// The benchmark runs BullMQ jobs on the server and on both peers:
//
//	go test ./test/clients -run '^$' -bench .
package clients
