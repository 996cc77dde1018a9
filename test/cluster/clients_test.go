package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/test/grouptest"
)

// testClients runs unmodified clients while a range that includes the slot of {b} goes back and forth.
func testClients(t *testing.T, p programs) {
	c := p.start(t, 3, 1)
	stop := c.shuttle(3000, 4000, 200*time.Millisecond, c.groups[1], c.groups[0]) // Clients follow only a few redirections in a row.
	t.Run("go-redis/RESP2", func(t *testing.T) { c.testGoRedis(t, 2) })
	t.Run("go-redis/RESP3", func(t *testing.T) { c.testGoRedis(t, 3) })
	t.Run("ioredis", c.testIORedis)
	t.Run("redstart-cli", func(t *testing.T) { c.testCLI(t, p.cli) })
	t.Run("redis-cli", func(t *testing.T) { c.testCLI(t, testpeer.Redis.Program(t, "cli")) })
	t.Logf("the range made %d trips", stop())
	t.Run("go-redis/failover", c.testGoRedisFailover)
}

func (c *cluster) testGoRedis(t *testing.T, protocol int) {
	ctx, cluster := t.Context(), redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.addrs()[:1], Protocol: protocol})
	defer func() { _ = cluster.Close() }()
	counter := fmt.Sprint("{b}counter", protocol)
	add := redis.NewScript("return redis.call('INCR', KEYS[1])")
	for round := int64(1); round <= 30; round++ {
		replies, err := cluster.Pipelined(ctx, func(p redis.Pipeliner) error {
			for i := range 100 {
				p.Incr(ctx, fmt.Sprint("go-redis:", protocol, ":", i))
			}
			return nil
		})
		check(t, err)
		for _, reply := range replies {
			if reply.(*redis.IntCmd).Val() != round {
				t.Fatalf("in round %d: %v", round, reply)
			}
		}
		_, err = cluster.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, counter).Err() })
		check(t, err)
		if got, err := add.Run(ctx, cluster, []string{counter}).Int64(); got != 2*round || err != nil {
			t.Fatalf("in round %d: %d, %v", round, got, err)
		}
	}
	shards, err := cluster.ClusterShards(ctx).Result()
	if check(t, err); len(shards) != 2 || len(shards[0].Nodes) != 3 {
		t.Errorf("the shards are %+v", shards)
	}
	checkMessage(t, cluster.Subscribe(ctx, "a"), cluster.Publish)
	checkMessage(t, cluster.SSubscribe(ctx, "a"), cluster.SPublish)
}

func checkMessage(t *testing.T, listener *redis.PubSub, publish func(context.Context, string, any) *redis.IntCmd) {
	ctx, cancel := context.WithTimeout(t.Context(), grouptest.Patience)
	defer cancel()
	_, err := listener.Receive(ctx)
	check(t, err)
	check(t, publish(ctx, "a", "hello").Err())
	message, err := listener.ReceiveMessage(ctx)
	check(t, errors.Join(err, listener.Close()))
	expectText(t, message.Payload, "hello")
}

func (c *cluster) testGoRedisFailover(t *testing.T) {
	// The client does not look for a new leader when a connection fails, only at this interval.
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.addrs(), ClusterStateReloadInterval: time.Second})
	defer func() { _ = cluster.Close() }()
	check(t, cluster.Set(t.Context(), "c", "kept", 0).Err())
	c.groups[0].Leader().Kill()
	grouptest.Eventually(t, "the new leader", func() bool { return cluster.Get(t.Context(), "c").Val() == "kept" })
}

func (c *cluster) testIORedis(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), grouptest.Patience)
	defer cancel()
	node := func(args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "node", args...)
		cmd.Dir, cmd.Env = "../clients/testdata/bullmq", append(os.Environ(), "REDIS_URL=redis://"+c.addrs()[0])
		return cmd.CombinedOutput()
	}
	if _, err := node("--eval", "require.resolve('ioredis')"); err != nil {
		testpeer.Missing(t, "ioredis is not installed; run .ci/install-clients")
	}
	if output, err := node("cluster.js"); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func (c *cluster) testCLI(t *testing.T, program string) {
	for _, m := range c.members() {
		cmd := exec.Command(program, "-c", "-p", portOf(m))
		cmd.Stdin = strings.NewReader("SET a 1\nSET b 2\nINCRBY a 10\nINCRBY b 20\n")
		output, err := cmd.Output()
		check(t, err)
		replies := slices.DeleteFunc(strings.Split(string(output), "\n"), func(line string) bool { return strings.HasPrefix(line, "->") })
		expectText(t, strings.Join(replies, " "), "OK OK 11 22")
	}
}
