// Package consensus is the protocol of a group: Raft, as go.etcd.io/raft runs it,
// carrying the effects that a leader has already executed.
//
// A Node has no clock, socket or goroutine. Its host feeds it ticks and messages,
// and collects messages to send and writes for the Store, which reaches files
// through package vfs. So a seeded simulation drives the same code as a server.
//
// Raft itself applies only changes of membership. The host follows the log at its
// own pace, up to Status.Applicable. When the member leads and the host has applied
// everything, it claims a Leadership, executes commands, and submits their effects.
package consensus
