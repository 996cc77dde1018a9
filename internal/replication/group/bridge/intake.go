package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/storage/apply"
)

const ackInterval = time.Second

var (
	errCannotResume = errors.New("the master cannot resume, so its data is copied again")
	errFlushed      = errors.New("the master was flushed, so the data is copied again")
	errOwnStream    = final{errors.New("it is a member of this group, or follows one")}
	errOtherDB      = final{errors.New("it has keys outside database 0, which have no slot")}
)

// A linkError ends a connection, and leaves the data as it was at the committed offset.
type linkError struct{ error }

// An intake applies the data and the stream of one master.
type intake struct {
	*attempt
	master
	slots   slot.Set // those of the master, unless all of its keys are wanted
	applier *apply.Applier

	up        atomic.Bool
	stalled   atomic.Bool  // for lack of memory or disk
	committed atomic.Int64 // offset

	id      string // of the stream, once the data has been copied
	otherDB bool   // whether the stream has selected one that is not 0
	keys    []int
}

func (a *attempt) newIntake(m master) *intake {
	in := &intake{attempt: a, master: m, slots: slot.SetOf(m.Slots...)}
	wait := func(reason error, _ time.Duration) bool {
		in.stalled.Store(true)
		a.report(reason)
		return true
	}
	in.applier = apply.New(a.engine, apply.Options{AdmitWrite: a.member.AdmitWrite, Wait: wait})
	return in
}

// bySlot reports whether only some of the master's keys are wanted.
func (in *intake) bySlot() bool { return in.Slots != nil }

// isFirst reports whether this master is the one that supplies what has no key, such as functions.
func (in *intake) isFirst() bool { return in == in.intakes[0] }

// run connects again and again, until the attempt must end.
func (in *intake) run(ctx context.Context) error {
	for {
		err := in.connect(ctx)
		in.up.Store(false)
		if _, passing := err.(linkError); !passing || ctx.Err() != nil {
			return err
		}
		in.report(fmt.Errorf("%s: %w", in.Address(), err))
		if !engine.Sleep(ctx, retryDelay) {
			return ctx.Err()
		}
	}
}

func (in *intake) connect(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	pull, err := replica.OpenPull(ctx, in.engine, in.HostPort, in.id, in.committed.Load())
	switch {
	case err != nil:
		return linkError{err}
	case pull.ID == in.member.Status().Roster.History():
		return errOwnStream
	case pull.Full && in.id != "":
		return errCannotResume
	case pull.Full:
		in.report(nil)
		if err := in.copyData(ctx, pull); err != nil {
			return err
		}
	}
	in.id = pull.ID
	in.committed.Store(pull.Offset)
	in.up.Store(true)
	in.report(nil)
	in.applier.SetLive(true)
	in.engine.Log.Info("the group is following a master", "master", in.Address(), "resumed", !pull.Full)

	acks := make(chan struct{}, 1)
	var acknowledging sync.WaitGroup
	acknowledging.Go(func() { in.acknowledge(ctx, pull, acks) })
	err = in.stream(ctx, pull, acks)
	hangUp()
	acknowledging.Wait()
	return err
}

func (in *intake) acknowledge(ctx context.Context, pull *replica.Pull, asked <-chan struct{}) {
	for pull.Acknowledge(in.committed.Load()) == nil { // The reader meets a broken link too.
		select {
		case <-asked:
		case <-time.After(ackInterval):
		case <-ctx.Done():
			return
		}
	}
}

// commit applies whole commands and transactions, and waits until a majority has them.
func (in *intake) commit(ctx context.Context, commands []byte) error {
	if len(commands) == 0 {
		return nil
	}
	err := in.applier.Apply(ctx, commands)
	if err == nil && in.stalled.Load() {
		in.stalled.Store(false)
		in.report(nil)
	}
	if _, failed := errors.AsType[*apply.Failure](err); failed {
		return final{fmt.Errorf("cannot apply the master's %w", err)}
	} else if err != nil {
		return err
	}
	return in.leadership.Barrier()
}

// A batch is what has been parsed of the stream, and not yet applied.
type batch struct {
	wanted []byte
	bytes  int64 // of the stream
	// These say the same of the part that ends outside a transaction.
	whole        int
	wholeBytes   int64
	wholeOtherDB bool
	inMulti      bool
}

func (in *intake) stream(ctx context.Context, r io.Reader, acks chan<- struct{}) error {
	b := batch{wholeOtherDB: in.otherDB}
	defer func() { in.otherDB = b.wholeOtherDB }()
	parser := resp.Parser{MaxBulkBytes: math.MaxInt - 1}
	var unparsed []byte
	for {
		if cap(unparsed)-len(unparsed) < apply.BatchBytes/4 {
			growth := max(len(unparsed), apply.BatchBytes)
			if !in.engine.Memory.Admit(sysmem.Brief, int64(2*growth+len(b.wanted))) {
				return linkError{apply.ErrNoMemory}
			}
			unparsed = slices.Grow(unparsed, growth)
		}
		n, err := r.Read(unparsed[len(unparsed):cap(unparsed)])
		if n == 0 && err != nil {
			return linkError{err}
		}
		unparsed = unparsed[:len(unparsed)+n]
		parsed, ackWanted, err := in.parse(&parser, unparsed, &b)
		if err == nil {
			err = in.commit(ctx, b.wanted[:b.whole])
		}
		if err != nil {
			return err
		}
		in.committed.Add(b.wholeBytes)
		unparsed, b.wanted = dropStart(unparsed, parsed), dropStart(b.wanted, b.whole)
		b.bytes, b.whole, b.wholeBytes = b.bytes-b.wholeBytes, 0, 0
		if ackWanted && len(acks) == 0 {
			acks <- struct{}{}
		}
	}
}

// dropStart removes n bytes, and lets go of a buffer that a huge value has grown.
func dropStart(buf []byte, n int) []byte {
	switch {
	case n == 0:
		return buf
	case cap(buf) > 8*apply.BatchBytes:
		return slices.Clone(buf[n:])
	}
	return append(buf[:0], buf[n:]...)
}

// parse moves the complete commands at the start of data into a batch.
func (in *intake) parse(parser *resp.Parser, data []byte, b *batch) (parsed int, ackWanted bool, _ error) {
	var args [][]byte
	for parsed < len(data) {
		var size int
		var err error
		if args, size, err = parser.Parse(data[parsed:], args[:0]); err != nil {
			return 0, false, final{errors.New("its stream is malformed")}
		} else if size == 0 {
			break
		}
		wanted := true
		switch {
		case len(args) == 0, engine.Is(args[0], "ping"), engine.Is(args[0], "group"):
			wanted = false
		case engine.Is(args[0], "replconf"):
			wanted, ackWanted = false, true
		case engine.Is(args[0], "multi"), engine.Is(args[0], "exec"):
			b.inMulti = engine.Is(args[0], "multi")
		case in.bySlot():
			if wanted, err = in.wants(args); err != nil {
				return 0, false, err
			}
		}
		if wanted {
			b.wanted = append(b.wanted, data[parsed:parsed+size]...)
		}
		parsed, b.bytes = parsed+size, b.bytes+int64(size)
		if !b.inMulti {
			b.whole, b.wholeBytes, b.wholeOtherDB = len(b.wanted), b.bytes, in.otherDB
		}
	}
	return parsed, ackWanted, nil
}

// wants judges a command by the slots of its keys.
func (in *intake) wants(args [][]byte) (bool, error) {
	cmd, err := in.engine.Table.Resolve(args)
	if err != nil {
		return true, nil // The applier says what is wrong with it.
	}
	switch cmd.Name {
	case "select":
		in.otherDB = string(args[1]) != "0"
		return false, nil
	case "flushall", "flushdb", "swapdb":
		return false, errFlushed
	}
	in.keys, _ = cmd.KeyIndexes(args, in.keys[:0])
	if len(in.keys) == 0 {
		return in.isFirst(), nil
	}
	if in.otherDB || cmd.Name == "move" {
		return false, errOtherDB
	}
	wanted := 0
	for _, i := range in.keys {
		if in.slots.Has(slot.Of(args[i])) {
			wanted++
		}
	}
	if wanted > 0 && wanted < len(in.keys) {
		return false, final{fmt.Errorf("its %s has keys that belong to different groups", cmd.FullName)}
	}
	return wanted > 0, nil
}
