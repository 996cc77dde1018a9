package clients

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
)

// tokenBucket is a rate limiter. Its arguments are the bucket's size and its refill a second.
var tokenBucket = redis.NewScript(`
local size, rate = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local state = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(size, (tonumber(state[1]) or size) + (now - (tonumber(state[2]) or now)) * rate / 1000)
local allowed = tokens >= 1
if allowed then tokens = tokens - 1 end
redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', now)
redis.call('PEXPIRE', KEYS[1], math.ceil(size / rate * 1000))
return {allowed and 1 or 0, math.floor(tokens)}`)

func testGoRedis(t *testing.T, server *testpeer.Process, protocol int) {
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Protocol: protocol, DB: 2, ClientName: "shop", ReadTimeout: patience})
	defer func() { check(t, client.Close()) }()
	for _, part := range []func(*testing.T, *redis.Client){
		goRedisData, goRedisOptimisticLocking, goRedisScripts, goRedisMessages, goRedisStreams, goRedisIntrospection,
	} {
		part(t, client)
	}
}

func goRedisData(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	type user struct {
		Name   string `redis:"name"`
		Visits int    `redis:"visits"`
	}
	_, err := client.Pipelined(ctx, func(p redis.Pipeliner) error {
		for i := range 300 {
			p.Set(ctx, fmt.Sprint("session:", i), i, time.Hour)
			p.ZAdd(ctx, "scores", redis.Z{Score: float64(i) / 2, Member: fmt.Sprint("player", i)})
		}
		p.HSet(ctx, "user", user{"Ada", 1})
		p.HIncrBy(ctx, "user", "visits", 2)
		return nil
	})
	check(t, err)
	var loaded user
	check(t, client.HGetAll(ctx, "user").Scan(&loaded))
	got(loaded, nil).is(t, user{"Ada", 3})
	got(client.ZRevRangeWithScores(ctx, "scores", 0, 0).Result()).is(t, []redis.Z{{Score: 149.5, Member: "player299"}})
	got(client.MGet(ctx, "session:7", "absent").Result()).is(t, []any{"7", nil})
	got(client.Get(ctx, "absent").Err(), nil).is(t, redis.Nil)

	sessions := map[string]bool{}
	scan := client.Scan(ctx, 0, "session:*", 20).Iterator()
	for key := range scan.Vals(ctx) {
		sessions[key] = true
	}
	got(len(sessions), scan.Err()).is(t, 300)
}

func goRedisOptimisticLocking(t *testing.T, client *redis.Client) {
	const workers, rounds = 4, 25
	ctx := t.Context()
	check(t, client.Set(ctx, "stock", 0, 0).Err())
	increment := func(tx *redis.Tx) error {
		n, err := tx.Get(ctx, "stock").Int()
		if err == nil {
			_, err = tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "stock", n+1, 0).Err() })
		}
		return err
	}
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for done := 0; done < rounds; {
				if err := client.Watch(ctx, increment, "stock"); err == nil {
					done++
				} else if !errors.Is(err, redis.TxFailedErr) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	got(client.Get(ctx, "stock").Int()).is(t, workers*rounds)
}

func goRedisScripts(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	for _, want := range [][]int64{{1, 1}, {1, 0}, {0, 0}} {
		got(tokenBucket.Run(ctx, client, []string{"limit"}, 2, 0.0001).Int64Slice()).is(t, want)
		check(t, client.ScriptFlush(ctx).Err()) // The library has to recover from NOSCRIPT.
	}
	const library = "#!lua name=shop\nredis.register_function('stock', function(keys) return redis.call('GET', keys[1]) end)"
	got(client.FunctionLoad(ctx, library).Result()).is(t, "shop")
	got(client.FCall(ctx, "stock", []string{"stock"}).Int()).is(t, 100)
	listed, err := client.FunctionList(ctx, redis.FunctionListQuery{WithCode: true}).First()
	check(t, err)
	got(listed.Code, nil).is(t, library)
}

func goRedisMessages(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	subscription := client.PSubscribe(ctx, "orders.*")
	defer func() { check(t, subscription.Close()) }()
	_, err := subscription.Receive(ctx)
	check(t, err)
	got(client.Publish(ctx, "orders.new", "42").Result()).is(t, int64(1))
	got(subscription.ReceiveMessage(ctx)).is(t, &redis.Message{Pattern: "orders.*", Channel: "orders.new", Payload: "42"})

	popped := make(chan result)
	go func() { popped <- got(client.BLPop(ctx, patience, "mail").Result()) }()
	check(t, client.RPush(ctx, "mail", "hello").Err())
	(<-popped).is(t, []string{"mail", "hello"})
}

func goRedisStreams(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	check(t, client.XGroupCreateMkStream(ctx, "events", "billing", "$").Err())
	id, err := client.XAdd(ctx, &redis.XAddArgs{Stream: "events", Values: []string{"order", "42"}}).Result()
	check(t, err)
	sent := []redis.XMessage{{ID: id, Values: map[string]any{"order": "42"}}}
	read := &redis.XReadGroupArgs{Group: "billing", Consumer: "crashed", Streams: []string{"events", ">"}}
	got(client.XReadGroup(ctx, read).Result()).is(t, []redis.XStream{{Stream: "events", Messages: sent}})
	claimed, _, err := client.XAutoClaim(ctx, &redis.XAutoClaimArgs{Stream: "events", Group: "billing", Consumer: "spare", Start: "0"}).Result()
	got(claimed, err).is(t, sent)
	got(client.XAck(ctx, "events", "billing", id).Result()).is(t, int64(1))
	got(client.XInfoGroups(ctx, "events").Result()).is(t, []redis.XInfoGroup{{Name: "billing", Consumers: 2, LastDeliveredID: id, EntriesRead: 1}})
}

func goRedisIntrospection(t *testing.T, client *redis.Client) {
	ctx := t.Context()
	self, err := client.ClientInfo(ctx).Result()
	check(t, err)
	got([]any{self.Name, self.DB}, nil).is(t, []any{"shop", 2})
	commands, err := client.Command(ctx).Result()
	check(t, err)
	got(commands["get"].ReadOnly, nil).is(t, true)
	got(client.ConfigGet(ctx, "maxmemory-policy").Result()).is(t, map[string]string{"maxmemory-policy": "noeviction"})
	got(client.InfoMap(ctx, "replication").Item("Replication", "role"), nil).is(t, "master")
}
