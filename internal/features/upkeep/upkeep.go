// Package upkeep does the background work on the keyspace: it deletes expired keys that nobody
// asks for, and gives memory back to the system. It works in slices, through the engine's write path.
package upkeep

import (
	"time"

	"github.com/redstartdb/redstart/internal/engine"
)

const interval = 100 * time.Millisecond

// Start runs the upkeep until the engine stops.
func Start(e *engine.Engine) {
	e.Every(interval, (&expirer{engine: e}).run)
	e.Every(interval, (&compactor{engine: e}).run)
}
