package clients

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func testRueidis(t *testing.T, server *testpeer.Process) {
	options := rueidis.ClientOption{InitAddress: []string{server.Addr}}
	connect := func() rueidis.Client {
		client, err := rueidis.NewClient(options)
		check(t, err)
		t.Cleanup(client.Close)
		return client
	}
	reader, writer := connect(), connect()
	rueidisCache(t, reader, writer)
	rueidisPipelining(t, writer)
	rueidisLock(t, options)
}

func rueidisCache(t *testing.T, reader, writer rueidis.Client) {
	ctx := t.Context()
	read := func() rueidis.RedisResult {
		return reader.DoCache(ctx, reader.B().Get().Key("price").Cache(), time.Hour)
	}
	sees := func(want string) func() bool {
		return func() bool {
			text, _ := read().ToString()
			return text == want
		}
	}
	check(t, writer.Do(ctx, writer.B().Set().Key("price").Value("10").Build()).Error())
	got(read().IsCacheHit(), nil).is(t, false)
	got(read().IsCacheHit(), nil).is(t, true)
	got(read().ToString()).is(t, "10")

	check(t, writer.Do(ctx, writer.B().Incr().Key("price").Build()).Error())
	eventually(t, "a write invalidates the cache", sees("11"))
	got(read().IsCacheHit(), nil).is(t, true)

	double := rueidis.NewLuaScript("return redis.call('INCRBY', 'price', redis.call('GET', 'price'))")
	got(double.Exec(ctx, writer, nil, nil).AsInt64()).is(t, int64(22))
	eventually(t, "a script invalidates the cache", sees("22"))

	check(t, writer.Do(ctx, writer.B().Flushall().Build()).Error())
	eventually(t, "a flush invalidates the cache", sees(""))
}

func rueidisPipelining(t *testing.T, client rueidis.Client) {
	const writers = 50
	ctx := t.Context()
	keys := make([]string, writers)
	var group sync.WaitGroup
	for i := range keys {
		keys[i] = fmt.Sprint("item:", i)
		group.Go(func() {
			if err := client.Do(ctx, client.B().Set().Key(keys[i]).Value(keys[i]).Build()).Error(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	values, err := rueidis.MGetCache(client, ctx, time.Hour, keys)
	check(t, err)
	for _, key := range keys {
		value := values[key]
		got(value.ToString()).is(t, key)
	}
}

// rueidisLock relies on invalidations to wake those who wait for the lock.
func rueidisLock(t *testing.T, options rueidis.ClientOption) {
	var lockers [2]rueidislock.Locker
	for i := range lockers {
		locker, err := rueidislock.NewLocker(rueidislock.LockerOption{ClientOption: options, KeyMajority: 1, KeyValidity: patience, TryNextAfter: patience})
		check(t, err)
		defer locker.Close()
		lockers[i] = locker
	}
	_, release, err := lockers[0].WithContext(t.Context(), "report")
	check(t, err)
	if _, _, err := lockers[1].TryWithContext(t.Context(), "report"); err == nil {
		t.Fatal("two clients hold the lock")
	}
	go release()
	_, releaseAgain, err := lockers[1].WithContext(t.Context(), "report")
	check(t, err)
	releaseAgain()
}
