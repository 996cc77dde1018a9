package clients

import (
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestJSONInterfaces(t *testing.T) {
	start := func(t *testing.T) *testpeer.Process {
		if *onRedis {
			return testpeer.StartModules(t)
		}
		return testpeer.StartProgram(t, testpeer.BuildRedstart(t))
	}
	t.Run("node-redis", func(t *testing.T) {
		require(t, "node-redis", "node", "--eval", "require.resolve('redis')")
		run(t, start(t), "node-redis", "node", "json.js")
	})
	t.Run("redis-py", func(t *testing.T) {
		const python = "/usr/bin/python3"
		require(t, "redis-py", python, "-c", "import redis")
		run(t, start(t), "redis-py", python, "-B", "documents.py")
	})
}
