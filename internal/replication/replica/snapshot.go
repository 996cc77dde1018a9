package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/storage/persist"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// A full sync is, after any number of bare newlines:
//
//	+FULLRESYNC id offset CRLF                  unless the request was SYNC
//	$length CRLF rdb   or   $EOF:mark CRLF rdb mark
//
// The mark is 40 random bytes. A replica finds it only at the end of what has
// arrived, so the stream is held back until the replica has acknowledged.
//
// A replica refuses a file whose header names a newer version than its own, and the
// oldest version that holds the data is known only at the end. So the file is
// sent when it is whole, unless the replica has said that any version will do.

// AnyVersion is the capability of a replica that reads every version up to rdb.MaxVersion.
var AnyVersion = fmt.Sprint("rdb-", rdb.MaxVersion)

const (
	markPrefix        = "EOF:"
	keepAliveInterval = time.Second
)

// sendSnapshot sends the data, and leaves the cursor where that ends. The snapshot goes
// through a spool, so that a slow replica holds up neither writes nor other snapshots.
func (r *replica) sendSnapshot(ctx context.Context) error {
	n := r.node
	if err := r.awaitTurn(ctx); err != nil {
		return err
	}
	defer func() { <-n.spools }()
	ctx, cancel := context.WithCancel(ctx)
	file := newSpool(ctx, n.engine.Config.Load().Dir, n.engine.Memory, r.takesUnfinished())
	defer file.close()
	var out io.Writer = revisable{file}
	if r.takesUnfinished() {
		out = file
	}
	var at streamPoint
	cut := make(chan struct{})
	go func() {
		file.finish(r.writeSnapshot(ctx, out, func(p streamPoint) {
			at = p
			close(cut)
		}))
	}()
	defer func() {
		cancel()
		<-file.finished
	}()
	if err := r.keepAliveUntil(ctx, cut, file); err != nil {
		return err
	}
	if !r.legacy {
		if err := r.write(fmt.Appendf(nil, "+FULLRESYNC %s %d\r\n", at.id, at.offset)); err != nil {
			return err
		}
	}
	if err := r.sendFile(ctx, file); err != nil {
		return err
	}
	return r.goOnline(ctx)
}

// awaitTurn takes one of the Node's spools, and keeps the link alive until there is one.
func (r *replica) awaitTurn(ctx context.Context) error {
	for {
		select {
		case r.node.spools <- struct{}{}:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(keepAliveInterval):
			if err := r.write([]byte("\n")); err != nil {
				return err
			}
		}
	}
}

// takesUnfinished reports whether a snapshot can be sent while it is being written.
func (r *replica) takesUnfinished() bool { return r.TakesMark && r.TakesAnyVersion }

func (r *replica) writeSnapshot(ctx context.Context, w io.Writer, atCut func(streamPoint)) (err error) {
	n := r.node
	cut := func(*engine.Call) ([]string, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		p, ok := n.here()
		if !r.SnapshotOnly {
			if !ok || ctx.Err() != nil {
				return nil, errNewHistory
			}
			r.cursor = n.backlog.open(p.offset, r.drop)
		}
		r.state = copying
		atCut(p)
		return nil, nil
	}
	if !r.NoKeys {
		return n.store.StreamWith(ctx, w, persist.StreamOptions{Dialect: r.Dialect}, cut)
	}
	var libraries [][]byte
	n.engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		if _, err = cut(c); !r.NoFunctions {
			libraries = c.SaveState(engine.FunctionState).Libraries
		}
	})
	if err == nil {
		_, err = w.Write(fileWithoutKeys(libraries))
	}
	return err
}

func fileWithoutKeys(libraries [][]byte) []byte {
	var body []byte
	for _, source := range libraries {
		body = rdb.AppendFunction(body, source)
	}
	var digest rdb.Digest
	digest.Add(body)
	return rdb.AppendTrailer(append(rdb.AppendHeader(nil, rdb.BaseVersion), body...), rdb.BaseVersion, digest)
}

// keepAliveUntil sends newlines until an event, which comes by the end of the file unless that fails.
func (r *replica) keepAliveUntil(ctx context.Context, event <-chan struct{}, file *spool) error {
	ticker := time.NewTicker(keepAliveInterval)
	defer ticker.Stop()
	for {
		select {
		case <-event:
			return nil
		case <-file.finished:
			return file.err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			if err := r.write([]byte("\n")); err != nil {
				return err
			}
		}
	}
}

func (r *replica) sendFile(ctx context.Context, file *spool) error {
	if !r.takesUnfinished() {
		if err := r.keepAliveUntil(ctx, nil, file); err != nil {
			return err
		}
	}
	var header, mark string
	if r.TakesMark {
		mark = engine.RandomID()
		header = "$" + markPrefix + mark + "\r\n"
	} else {
		header = fmt.Sprintf("$%d\r\n", file.size)
	}
	err := r.write([]byte(header))
	for buf := make([]byte, sendBytes); err == nil; {
		var n int
		if n, err = file.Read(buf); err == nil {
			err = r.write(buf[:n])
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return r.write([]byte(mark))
}

func (r *replica) goOnline(ctx context.Context) error {
	n := r.node
	if r.SnapshotOnly {
		return nil
	}
	n.locked(func() {
		r.state, r.heardAt = online, time.Now()
		n.announce()
	})
	n.refresh()
	if !r.TakesMark {
		return nil
	}
	select {
	case <-r.hasAcked:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
