package scriptcmd

import (
	"errors"

	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/script"
)

// budget is the server's, as a script.Memory.
type budget struct{ *sysmem.Budget }

func (b budget) Admit(bytes int) bool { return b.Budget.Admit(sysmem.Brief, int64(bytes)) }
func (b budget) Keep(bytes int) bool  { return b.Budget.Admit(sysmem.Lasting, int64(bytes)) }
func (b budget) Room() int            { return int(b.Budget.Room(sysmem.Brief)) }

// loadError gives the engine its own error for a load that has changed nothing for want of memory.
func loadError(err error) error {
	if errors.Is(err, script.ErrMemory) {
		return engine.ErrOutOfMemory
	}
	return err
}
