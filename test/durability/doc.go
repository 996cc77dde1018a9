// Package durability tests persistence from outside, on real processes and files:
// kill -9, the commands, and moving data to and from Redis and Valkey.
package durability
