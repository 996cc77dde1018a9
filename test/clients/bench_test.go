package clients

import (
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
)

// onEachServer runs work on the server and its peers, without persistence, and reports each one's CPU time for an operation.
func onEachServer(b *testing.B, work func(*testing.B, *testpeer.Process)) {
	for _, server := range []struct{ name, program string }{
		{"redstart", testpeer.BuildRedstart(b)},
		{"redis", testpeer.Redis.Program(b, "server")},
		{"valkey", testpeer.Valkey.Program(b, "server")},
	} {
		b.Run(server.name, func(b *testing.B) {
			process := testpeer.StartProgram(b, server.program, "--save", "", "--appendonly", "no")
			client := redis.NewClient(&redis.Options{Addr: process.Addr})
			defer func() { check(b, client.Close()) }()
			before := cpuSeconds(b, client)
			b.ResetTimer()
			work(b, process)
			b.ReportMetric((cpuSeconds(b, client)-before)*1e9/float64(b.N), "server-cpu-ns/op")
		})
	}
}

func cpuSeconds(b *testing.B, client *redis.Client) (total float64) {
	info := client.InfoMap(b.Context(), "cpu")
	for _, field := range []string{"used_cpu_sys", "used_cpu_user"} {
		seconds, err := strconv.ParseFloat(info.Item("CPU", field), 64)
		check(b, err)
		total += seconds
	}
	return total
}

// BenchmarkBullMQ adds and completes a job in each operation. Its times include the start of Node.js, so use -benchtime 20000x.
func BenchmarkBullMQ(b *testing.B) {
	onEachServer(b, func(b *testing.B, server *testpeer.Process) {
		runBullMQ(b, server, "throughput.js", strconv.Itoa(b.N))
	})
}
