package lcs

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestMatchesRedis(t *testing.T) {
	client, ctx := redis.NewClient(&redis.Options{Addr: testpeer.Redis.Start(t).Addr}), t.Context()
	defer func() { _ = client.Close() }()
	r := rand.New(rand.NewPCG(1, 1))
	randomText := func() []byte {
		text, letters := make([]byte, r.IntN(1<<r.IntN(10))), 1+r.IntN(20)
		for i := range text {
			text[i] = 'a' + byte(r.IntN(letters))
		}
		return text
	}
	for range 500 {
		a, b := randomText(), randomText()
		client.MSet(ctx, "a", a, "b", b)
		reply, err := client.LCS(ctx, &redis.LCSQuery{Key1: "a", Key2: "b", Idx: true, WithMatchLen: true}).Result()
		if err != nil {
			t.Fatal(err)
		}
		var want []Match
		for _, m := range reply.Matches {
			want = append(want, Match{int(m.Key1.Start), int(m.Key2.Start), int(m.MatchLen)})
		}
		if got := Find(a, b); !slices.Equal(got, want) || string(Text(a, got)) != client.Do(ctx, "LCS", "a", "b").Val() {
			t.Fatalf("%s and %s:\n got %v\nwant %v", a, b, got, want)
		}
	}
}
