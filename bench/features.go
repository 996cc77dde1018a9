package main

import (
	"crypto/sha1"
	"fmt"

	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// limiter is a token bucket. Its arguments are the bucket's size and the tokens that it gains each second.
const limiter = `
local size, rate = tonumber(ARGV[1]), tonumber(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local idle = now - (tonumber(bucket[2]) or now)
local tokens = math.min(size, (tonumber(bucket[1]) or size) + idle * rate / 1000)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('PEXPIRE', KEYS[1], math.ceil(size / rate * 1000))
return 1`

// literals are the words that a step cannot spell.
var literals = map[string]string{
	"@limiter":     limiter,
	"@limiter-sha": fmt.Sprintf("%x", sha1.Sum([]byte(limiter))),
	"@dump":        string(rdb.AppendDumpFooter(rdb.AppendString([]byte{0}, letters[:32]), 0, rdb.BaseVersion)),
}

func featureScene() scene {
	const (
		limit       = "EVALSHA @limiter-sha 1 limit:{any:100000} 100 1"
		transaction = "MULTI; DECRBY account:{any:100000} 5; INCRBY account:{any:100000} 5; HINCRBY ledger:{any:1000} transfers 1; EXEC"
		publish     = "PUBLISH " + channel + " {text:64}"
		// Each connection has a queue of its own, so that it knows which entry it will be given.
		job = "XADD jobs:{own:16} MAXLEN ~ 1000 {i+1}-0 payload {text:64}; " +
			"XREADGROUP GROUP workers me COUNT 1 STREAMS jobs:{own:16} >; XACK jobs:{own:16} workers {i+1}-0"
	)
	feature := func(name string, s shape, step string) row {
		return row{kind: "features", name: name, shape: s, step: step}
	}
	return scene{
		fills: []fill{
			{1, "SCRIPT LOAD @limiter"},
			{100_000, "SET account:{i} 5000000"},
			{16, "XGROUP CREATE jobs:{i} workers 0 MKSTREAM"},
		},
		rows: []row{
			feature("EVALSHA of a rate limiter, pipelined", pipelined, limit),
			feature("EVALSHA of a rate limiter, unpipelined", unpipelined, limit),
			feature("MULTI, three writes, EXEC, pipelined", pipelined, transaction),
			feature("MULTI, three writes, EXEC, one to a write", unpipelined, transaction),
			feature("PUBLISH to 100 subscribers, pipelined", shape{conns: 4, depth: 32, subscribers: 100}, publish),
			feature("PUBLISH to 100 subscribers, unpipelined", shape{conns: 4, depth: 1, subscribers: 100}, publish),
			feature("XADD, XREADGROUP, XACK, pipelined", pipelined, job),
		},
	}
}

func features(b *bench) (string, error) {
	results, err := b.play(featureScene())
	return b.resultTable("Commands per CPU second", results).String(), err
}
