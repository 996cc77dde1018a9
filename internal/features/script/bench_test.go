package script

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// BenchmarkWorkloads runs, without a server, the scripts that bench compares with Redis.
func BenchmarkWorkloads(b *testing.B) {
	files, _ := filepath.Glob("../../../bench/scripts/*.lua")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(strings.TrimSuffix(filepath.Base(file), ".lua"), func(b *testing.B) { benchmark(b, source, nil, nil) })
	}
}

func BenchmarkRateLimiter(b *testing.B) {
	benchmark(b, []byte(`
		local limit, window = tonumber(ARGV[1]), tonumber(ARGV[2])
		local used = tonumber(redis.call('GET', KEYS[1] .. ':' .. window)) or 0
		if used >= limit then return {0, 0} end
		redis.call('INCRBY', KEYS[1], 1)
		redis.call('PEXPIRE', KEYS[1], window * 1000)
		return {1, limit - used - 1}`), [][]byte{[]byte("user:1234")}, [][]byte{[]byte("100"), []byte("60")})
}

func benchmark(b *testing.B, source []byte, keys, args [][]byte) {
	program, err := new(Cache).Load(source, true)
	if err != nil {
		b.Fatal(err)
	}
	var out resp.Writer
	b.ReportAllocs()
	for b.Loop() {
		out.Reset()
		if err := run(program, keys, args, &out); err != nil {
			b.Fatal(err)
		}
	}
}
