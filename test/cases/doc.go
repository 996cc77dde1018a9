// Package cases replays commands whose exact replies were recorded from Redis 8.8.
package cases
