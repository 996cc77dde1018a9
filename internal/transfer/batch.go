package transfer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const (
	// A batch is sent whole before its replies are read, so those must fit into the socket's buffer.
	batchBytes = 512 << 10
	batchKeys  = 4096
	// With several batches on their way, the target uses more cores, and commits while the file is read.
	batchesAtOnce = 4
	// A batch of more, which has a large key, travels alone, so that neither side needs memory for several.
	loneBatchBytes = 8 << 20
)

// A batch is keys on their way, over connections of its own. It is filled again once they have arrived.
type batch struct {
	*fleet
	commands []byte
	keys     []queued
	arrival  chan error // nil unless it is on its way
}

// queued is one key's command.
type queued struct {
	slot, db   int
	typ        value.Type
	start, end int
	done       bool
}

// batches take turns, the first being filled.
type batches [batchesAtOnce]*batch

func (j *restoreJob) loadKeys(ctx context.Context) (err error) {
	var all batches
	for i := range all {
		all[i] = &batch{fleet: &fleet{Site: j.Site, deployment: j.deployment, conns: make([]*conn, len(j.shards)), prepare: j.prepare}}
	}
	defer func() { err = cmp.Or(err, all.finish(0)) }()
	for _, path := range j.backup.paths {
		err := readFile(ctx, path, meter{j.progress}, func(r *rdb.Reader, record *rdb.Record) error {
			if record.Kind != rdb.KindKey {
				return nil
			}
			r.Reserve(j.backup.longest)
			key, err := r.Raw()
			if err != nil {
				return damaged(path, err)
			}
			if full := all[0].add(key); full {
				return all.dispatch(ctx)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return all.dispatch(ctx)
}

// dispatch sends the first batch off, and waits until the next is free to take its place.
func (all *batches) dispatch(ctx context.Context) error {
	b := all[0]
	if len(b.commands) > loneBatchBytes {
		if err := all.finish(1); err != nil {
			return err
		}
		return b.deliver(ctx)
	}
	arrival := make(chan error, 1)
	b.arrival = arrival
	go func() { arrival <- b.deliver(ctx) }()
	copy(all[:], all[1:])
	all[len(all)-1] = b
	return all[0].await()
}

// finish waits for the batches from one on, and closes their connections.
func (all *batches) finish(from int) (err error) {
	for _, b := range all[from:] {
		err = cmp.Or(err, b.await())
		b.close()
	}
	return err
}

func (b *batch) add(key rdb.Raw) (full bool) {
	if b.commands == nil {
		b.commands = make([]byte, 0, batchBytes+batchBytes/4)
	}
	q := queued{db: key.DB, typ: key.Value.Type, start: len(b.commands)}
	b.commands = key.AppendRestore(b.commands)
	q.slot, q.end = slot.Of(key.Key), len(b.commands)
	b.keys = append(b.keys, q)
	return len(b.commands) >= batchBytes || len(b.keys) >= batchKeys
}

func (b *batch) await() (err error) {
	if b.arrival != nil {
		err, b.arrival = <-b.arrival, nil
	}
	return err
}

// deliver gets every key to its owner, and empties the batch.
func (b *batch) deliver(ctx context.Context) error {
	err := b.everywhere(ctx, func(i int, c *conn) error {
		own := make([]*queued, 0, len(b.keys)/len(b.shards))
		for k := range b.keys {
			if q := &b.keys[k]; b.shards[i].slots.Has(q.slot) && !q.done {
				own = append(own, q)
			}
		}
		return b.send(c, own)
	})
	if b.commands, b.keys = b.commands[:0], b.keys[:0]; cap(b.commands) > loneBatchBytes {
		b.commands = nil
	}
	return err
}

// send marks the keys that the server has taken, and returns the gravest refusal.
func (b *batch) send(c *conn, keys []*queued) error {
	selects := func(i int) bool { return b.kind != Cluster && (i == 0 || keys[i].db != keys[i-1].db) }
	if err := b.write(c, keys, selects); err != nil {
		return err
	}
	var refusal error
	for i, q := range keys {
		if selects(i) {
			if reply, err := c.Receive(); err != nil || reply.Kind == client.Error {
				return cmp.Or(err, reply.Err())
			}
		}
		if q.done = skipOK(c); q.done {
			continue
		}
		reply, err := c.Receive()
		switch q.done = err == nil && reply.Kind != client.Error; {
		case err != nil:
			return cmp.Or(refusal, err)
		case !q.done && (refusal == nil || mayPass(refusal)):
			text, _, _ := strings.Cut(reply.Text, ", with args beginning with")
			refusal = fmt.Errorf("it refuses a key of type %v: %w", q.typ, client.ReplyError(text))
		}
	}
	return refusal
}

// write sends the commands of some keys. A long stretch of them goes from where it lies.
func (b *batch) write(w io.Writer, keys []*queued, selects func(i int) bool) error {
	const longBytes = 32 << 10
	var gathered []byte
	for i, end := 0, 0; i < len(keys); i = end {
		if selects(i) {
			gathered = resp.AppendCommand(gathered, "SELECT", strconv.Itoa(keys[i].db))
		}
		end = i + 1
		for end < len(keys) && keys[end].start == keys[end-1].end && !selects(end) {
			end++
		}
		stretch := b.commands[keys[i].start:keys[end-1].end]
		if len(stretch) < longBytes {
			gathered = append(gathered, stretch...)
			stretch = nil
		}
		if stretch != nil || len(gathered) >= longBytes || end == len(keys) {
			if _, err := (&net.Buffers{gathered, stretch}).WriteTo(w); err != nil {
				return err
			}
			gathered = gathered[:0]
		}
	}
	return nil
}

// skipOK passes over the usual reply, if that has arrived.
func skipOK(c *conn) bool {
	const ok = "+OK\r\n"
	next, _ := c.Reader.Peek(min(len(ok), c.Reader.Buffered())) // Buffered bytes cannot fail.
	if string(next) != ok {
		return false
	}
	_, _ = c.Reader.Discard(len(ok))
	return true
}
