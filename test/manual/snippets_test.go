package manual

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart"
	"github.com/redstartdb/redstart/redstarttest"
	"github.com/redstartdb/redstart/test/grouptest"
)

// This file has the Go code that the manual shows, word for word.

//nolint:errcheck // The manual closes as programs usually do.
func countVisit(ctx context.Context, dir string) (int64, error) {
	server, err := redstart.Start(redstart.Options{Dir: dir, Args: []string{"--maxmemory", "1gb"}})
	if err != nil {
		return 0, err
	}
	defer server.Close()

	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer client.Close()
	return client.Incr(ctx, "visits").Result()
}

func TestEmbeddedServerKeepsItsData(t *testing.T) {
	dir := t.TempDir()
	for earlier := range int64(2) {
		if visits, err := countVisit(t.Context(), dir); visits != earlier+1 {
			t.Fatalf("got %d, %v after %d visits", visits, err, earlier)
		}
	}
}

func TestSessionExpires(t *testing.T) {
	server := redstarttest.Run(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})

	client.Set(t.Context(), "session", "ada", time.Hour)
	server.Advance(time.Hour + time.Millisecond)

	if err := client.Get(t.Context(), "session").Err(); err != redis.Nil {
		t.Fatalf("the session is still there: %v", err)
	}
}

func testSentinelClient(t *testing.T, program string) {
	t.Parallel()
	members := grouptest.Start(t, program, 1).Addrs()
	client := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName:    "redstart", // the setting group-name
		SentinelAddrs: members,    // the host:port of each
	})
	check(t, client.Set(t.Context(), "greeting", "hello", 0).Err())
	check(t, client.Close())
}
