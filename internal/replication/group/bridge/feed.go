package bridge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/storage/journal"
)

const feedBytes = 256 << 10

// A feed reads the committed log for one replica. Its reader keeps compaction from removing what it has yet to read.
type feed struct {
	source
	log    *journal.Log
	reader *journal.Reader
	id     string
	start  int64
	read   atomic.Int64
	rounds consensus.Rounds
	out    []byte
}

func (s source) newFeed(log *journal.Log, reader *journal.Reader, offset int64) *feed {
	f := &feed{source: s, log: log, reader: reader, id: s.member.Status().Roster.History(), start: offset}
	f.read.Store(offset)
	return f
}

func (f *feed) Start() (id string, offset int64) { return f.id, f.start }

func (f *feed) Behind() int64 { return int64(f.log.End().Offset) - f.read.Load() }

func (f *feed) Close() { _ = f.reader.Close() } // It has only read.

func (f *feed) Next(ctx context.Context) ([]byte, error) {
	if f.out = f.out[:0]; cap(f.out) > 8*feedBytes {
		f.out = nil
	}
	for len(f.out) == 0 {
		committed, err := f.awaitEntries(ctx)
		for err == nil && f.reader.Point().Index < committed && len(f.out) < feedBytes {
			err = f.readEntry()
		}
		if err != nil {
			return nil, err
		}
	}
	return f.out, nil
}

// awaitEntries returns the last committed entry, once that is beyond the reader. Meanwhile it has the leader ping.
func (f *feed) awaitEntries(ctx context.Context) (committed uint64, _ error) {
	for after := f.reader.Point().Index; ; {
		patience, cancel := context.WithTimeout(ctx, f.engine.Config.Load().ReplPingReplicaPeriod)
		grown := f.member.Await(patience, func(status consensus.Status, _ []consensus.Follower) bool {
			committed = status.Applicable
			return committed > after
		})
		idle := patience.Err() != nil
		cancel()
		switch {
		case grown:
			return committed, nil
		case ctx.Err() != nil:
			return 0, context.Cause(ctx)
		case !idle:
			return 0, errors.New("the member has stopped")
		}
		if _, err := askLeader(ctx, f.member, commitService, f.tellCommit, true); err != nil {
			return 0, err // So the replica shows its link as down.
		}
	}
}

func (f *feed) readEntry() error {
	e, err := f.reader.Next()
	if err != nil {
		return fmt.Errorf("cannot read the group's log: %w", err)
	}
	f.read.Store(int64(e.End().Offset))
	skip := int(max(f.start-int64(e.Offset), 0))
	effects := f.rounds.Add(e, skip, func(bytes int) { f.out = appendFiller(f.out, bytes) })
	f.out, err = appendPublic(f.out, effects)
	return err
}

// appendPublic appends effects, with filler in place of the changes to the group's own state.
func appendPublic(dst, effects []byte) ([]byte, error) {
	if !bytes.Contains(effects, []byte("$5\r\ngroup\r\n")) {
		return append(dst, effects...), nil
	}
	parser := resp.Parser{MaxBulkBytes: math.MaxInt - 1}
	var args [][]byte
	for size := 0; len(effects) > 0; effects = effects[size:] {
		args, size, _ = parser.Parse(effects, args[:0])
		switch {
		case size == 0:
			return nil, errors.New("the replica's offset is not at the start of a command")
		case len(args) > 0 && engine.Is(args[0], "group") && size >= minFillerBytes:
			dst = appendFiller(dst, size)
		default:
			dst = append(dst, effects[:size]...)
		}
	}
	return dst, nil
}

const minFillerBytes = 24

// appendFiller appends one command of a given size that does nothing. Where the length of its argument
// gains a digit, ECHO skips a size, which a command with a longer name then has.
func appendFiller(dst []byte, size int) []byte {
	for _, name := range []string{"ECHO", "EXISTS"} {
		room := size - len("*2\r\n$4\r\n\r\n$\r\n\r\n") - len(name)
		for n := room - 1; n >= 0 && room-n <= len(strconv.Itoa(room)); n-- {
			if n+len(strconv.Itoa(n)) == room {
				return resp.AppendCommand(dst, []byte(name), bytes.Repeat([]byte{' '}, n))
			}
		}
	}
	panic("bridge: no filler has " + strconv.Itoa(size) + " bytes")
}
