package scriptcmd

import (
	"time"

	"github.com/redstartdb/redstart/internal/base/sysmem"
)

const (
	errScriptMemory     = "OOM the script was stopped, as it would use up the server's memory."
	memoryWatchInterval = 10 * time.Millisecond
)

// A memoryWatch stops a script that has taken more memory than is left. Like the
// watchdog it is not reset for each script, and it measures only one that it sees twice.
type memoryWatch struct {
	timer        *time.Timer
	set          bool
	seenTick     int64 // the startTick of the script that it last saw
	seenResident int64
}

// Fits reports whether a script may build a string or get a reply of that size. Either is copied as it grows.
func (r *run) Fits(bytes int) bool {
	return bytes < sysmem.SmallBytes || 3*int64(bytes) <= r.engine.Memory.Room(sysmem.Brief)
}

// setMemoryWatch needs mu.
func (r *run) setMemoryWatch() {
	if w := &r.memory; w.timer == nil {
		w.timer = time.AfterFunc(memoryWatchInterval, r.watchMemory)
	} else {
		w.timer.Reset(memoryWatchInterval)
	}
	r.memory.set = true
}

func (r *run) watchMemory() {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := &r.memory
	if w.set = false; r.program == nil {
		return
	}
	if w.seenTick != r.startTick {
		w.seenTick, w.seenResident = r.startTick, r.engine.Memory.Last().Occupied
	} else if now := r.engine.Memory.Measure(); now.Occupied-w.seenResident > max(r.engine.Memory.Room(sysmem.Brief), now.Limit/64) && !r.killed {
		r.engine.Log.Warn("stopping a script that takes too much memory", "script", r.program.Name, "resident", now.Occupied, "limit", now.Limit)
		r.busy, r.killed = true, true
		r.program.Interrupt(errScriptMemory)
	}
	r.setMemoryWatch()
}
