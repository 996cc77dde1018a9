package clients

import (
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestTimeSeriesInterfaces(t *testing.T) {
	const python = "/usr/bin/python3"
	var server *testpeer.Process
	if *onRedis {
		server = testpeer.StartModules(t)
	} else {
		server = testpeer.StartProgram(t, testpeer.BuildRedstart(t))
	}
	t.Run("node-redis", func(t *testing.T) {
		require(t, "node-redis", "node", "--eval", "require.resolve('redis')")
		run(t, server, "node-redis", "node", "series.js")
	})
	t.Run("redis-py", func(t *testing.T) {
		require(t, "redis-py", python, "-c", "import redis")
		run(t, server, "redis-py", python, "-B", "series.py")
	})
}
