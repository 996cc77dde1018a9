package clients

import (
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestSketchInterfaces(t *testing.T) { testModuleInterfaces(t, "sketches.js", "sketches.py") }

// testModuleInterfaces runs a program for node-redis and one for redis-py, on commands that Redis has in a module.
func testModuleInterfaces(t *testing.T, forNode, forPython string) {
	var server *testpeer.Process
	if *onRedis {
		server = testpeer.StartModules(t)
	} else {
		server = testpeer.StartProgram(t, testpeer.BuildRedstart(t))
	}
	t.Run("node-redis", func(t *testing.T) {
		require(t, "node-redis", "node", "--eval", "require.resolve('redis')")
		run(t, server, "node-redis", "node", forNode)
	})
	t.Run("redis-py", func(t *testing.T) {
		const python = "/usr/bin/python3"
		require(t, "redis-py", python, "-c", "import redis")
		run(t, server, "redis-py", python, "-B", forPython)
	})
}
