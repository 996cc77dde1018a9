package redstart_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart"
)

func Example() {
	server, err := redstart.Start(redstart.Options{})
	if err != nil {
		log.Fatal(err)
	}
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})

	fmt.Println(client.IncrBy(context.Background(), "visits", 3).Result())

	fmt.Println(client.Close(), server.Close())
	// Output:
	// 3 <nil>
	// <nil> <nil>
}

// With a directory, data outlasts the server.
func ExampleStart_durable() {
	dir, err := os.MkdirTemp("", "redstart")
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		server, err := redstart.Start(redstart.Options{Dir: dir, Args: []string{"--appendfsync", "always"}})
		if err != nil {
			log.Fatal(err)
		}
		client := redis.NewClient(&redis.Options{Addr: server.Addr()})
		fmt.Println("start", client.Incr(context.Background(), "starts").Val())
		_ = client.Close()
		if err := server.Close(); err != nil {
			log.Fatal(err)
		}
	}
	_ = os.RemoveAll(dir)
	// Output:
	// start 1
	// start 2
}
