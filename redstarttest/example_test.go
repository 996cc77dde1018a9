package redstarttest_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/redstarttest"
)

// exampleT stands for the *testing.T that a test has and an example lacks.
type exampleT struct {
	testing.TB
	cleanup func()
}

func (*exampleT) Helper()            {}
func (t *exampleT) Cleanup(f func()) { t.cleanup = f }

func ExampleRun() {
	t := new(exampleT) // In a test, use its own t.
	server := redstarttest.Run(t)
	defer t.cleanup()

	ctx, client := context.Background(), redis.NewClient(&redis.Options{Addr: server.Addr()})
	client.Set(ctx, "session", "ada", time.Hour)
	server.Advance(59 * time.Minute)
	fmt.Println(client.TTL(ctx, "session").Val())
	server.Advance(2 * time.Minute)
	fmt.Println(client.Get(ctx, "session").Err())
	_ = client.Close()
	// Output:
	// 1m0s
	// redis: nil
}
