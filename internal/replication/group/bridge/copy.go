package bridge

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/storage/apply"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// clearData removes all keys, functions, indexes and dictionaries.
func (a *attempt) clearData(ctx context.Context) error {
	if err := a.setPartial(true); err != nil {
		return err
	}
	var indexes []byte
	a.engine.System(engine.WholeKeyspace, func(c *engine.Call) { indexes = c.SaveState(rdb.IndexField).Modules[schema.Module] })
	definitions, _ := schema.Decode(indexes) // The server has just written it, unless there are none.
	var commands []byte
	for _, d := range definitions {
		commands = resp.AppendCommand(commands, "FT._DROPINDEXIFX", d.Name, "_FORCEKEEPDOCS")
	}
	commands = resp.AppendCommand(resp.AppendCommand(commands, "FLUSHALL", "ASYNC"), "FUNCTION", "FLUSH")
	return a.intakes[0].commit(ctx, commands) // No intake uses its applier before this has returned.
}

// copyData turns the master's snapshot into writes of the group. Data that is whole stays until the snapshot has arrived.
func (in *intake) copyData(ctx context.Context, pull *replica.Pull) error {
	var hasData bool
	in.engine.System(engine.WholeKeyspace, func(c *engine.Call) { hasData = c.HasData() && !in.Follower.order.Load().Partial })
	err := pull.WithSnapshot(ctx, hasData, func(file io.Reader) error {
		if err := in.clear(); err != nil {
			return err
		}
		return in.applySnapshot(ctx, file)
	})
	if errors.Is(err, rdb.ErrCorrupt) || errors.Is(err, rdb.ErrUnsupported) {
		return final{fmt.Errorf("cannot load its data: %w", err)}
	}
	if err == nil && in.copying.Add(-1) == 0 {
		err = in.setPartial(false)
	}
	return err
}

func (in *intake) applySnapshot(ctx context.Context, file io.Reader) error {
	r, err := rdb.NewReader(bufio.NewReaderSize(file, apply.BatchBytes), 0)
	if err != nil {
		return err
	}
	r.Meter(func(bytes int) error {
		if !in.engine.Memory.Admit(sysmem.Brief, 2*int64(bytes)) {
			return final{apply.ErrNoMemory}
		}
		return nil
	})
	var commands, last []byte // those that come after the keys
	for db := 0; ; {
		record, err := r.Next()
		if err == io.EOF {
			return in.commit(ctx, append(resp.AppendCommand(commands, "SELECT", "0"), last...))
		} else if err != nil {
			return rdb.WithoutKey(err)
		}
		switch isAux := record.Kind == rdb.KindAux; {
		case record.Kind == rdb.KindFunction && in.isFirst():
			commands = resp.AppendCommand(commands, "FUNCTION", "LOAD", "REPLACE", string(record.Data))
		case isAux && string(record.Key) == "repl-stream-db" && !in.bySlot() && string(record.Data) != "-1":
			last = resp.AppendCommand(last, "SELECT", string(record.Data))
		case record.Kind != rdb.KindKey:
			create, err := searchCommands(record)
			if err != nil {
				return err
			}
			if in.isFirst() {
				last = append(create, last...)
			}
		case in.bySlot() && record.DB != 0:
			return errOtherDB
		case !in.bySlot() || in.slots.Has(slot.Of(record.Key)):
			if record.DB != db {
				commands, db = resp.AppendCommand(commands, "SELECT", fmt.Sprint(record.DB)), record.DB
			}
			key, err := r.Raw()
			if err != nil {
				return rdb.WithoutKey(err)
			}
			commands = key.AppendRestore(commands)
		}
		if len(commands) >= 2*apply.BatchBytes {
			if err := in.commit(ctx, commands); err != nil {
				return err
			}
			commands = dropStart(commands, len(commands))
		}
	}
}

// searchCommands returns those that make the indexes or dictionaries in a record.
func searchCommands(record *rdb.Record) (encoded []byte, _ error) {
	commands, err := schema.CommandsIn(record)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", rdb.ErrUnsupported, err)
	}
	for _, command := range commands {
		encoded = resp.AppendCommand(encoded, command...)
	}
	return encoded, nil
}
