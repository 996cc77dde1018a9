// Package bridge joins a group to servers outside it, by Redis's replication protocol, in both directions.
//
// # Out
//
// Any member serves replicas from its log, as far as that is committed (source.go, feed.go). The stream's id is the
// log's history, and its offsets are the log's, so a replica can resume from any member. For that the stream must have
// the log's length: what replicas are not to see is replaced by as many bytes that do nothing, and pings go through the log.
//
// # In
//
// The masters to follow are part of the group's state (order.go). The leader copies their data, and applies their
// streams as its own writes (follow.go, intake.go). How far it has come is not in the log, so a new leader copies afresh.
package bridge
