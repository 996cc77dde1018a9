// Package concurrency tests that what concurrent clients observe is always some serial order.
package concurrency
