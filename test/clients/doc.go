// Package clients tests the server with unmodified client libraries and job queues.
//
// Run .ci/install-clients first; a test whose queue is not installed is skipped.
// With -redis the same tests run against Redis, to show that they expect what it does.
// The benchmark runs BullMQ jobs on the server and on both peers:
//
//	go test ./test/clients -run '^$' -bench .
package clients
