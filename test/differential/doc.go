// Package differential sends seeded random commands to Redstart and to Redis, and compares the replies.
//
//	go test ./test/differential                                a quick run of everything
//	go test ./test/differential -families zset,geo -seed 7     some families, and other commands
//	go test ./test/differential -commands 5000000 -timeout 1h  a long run
//	go test ./test/differential -skip-commands LCS,INCREX      look past known differences
//	go test ./test/differential -candidate /path/to/server     another build or server
//
// The families that Redis has only in modules need REDSTART_MODULES_PEER, a program that starts Redis with them:
//
//	go test ./test/differential -run Modules/bloom             one such family, or all without the name
//	go test ./test/differential -families bloom,generic,dump   mixed with others
//
// A difference is shrunk to a short transcript to paste into redis-cli. The commands come from
// package workload, where a new command needs a line in its family's file.
package differential
