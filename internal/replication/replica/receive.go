package replica

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

// copyData replaces the data with the master's snapshot, and returns the database that the stream has selected there.
func (l *link) copyData(ctx context.Context, conn *client.Conn) (db int, err error) {
	n := l.node
	l.setState(syncing)
	header, err := readLine(conn)
	if err != nil {
		return 0, err
	}
	in, err := newTransfer(header, conn.Reader)
	if err != nil {
		return 0, err
	}
	l.received.Store(0)
	in.count = l.received.Add
	defer keepAlive(ctx, conn)()
	n.engine.Log.Info("copying the master's data", "master", l.master.Address())

	// Data that could be lost to a broken transfer stays, and is served, until all of the new has arrived, if there is room for both.
	var source io.Reader = in
	if n.holdsData() {
		file := newSpool(ctx, n.engine.Config.Load().Dir, n.engine.Memory, false)
		defer file.close()
		rest, err := fill(file, in)
		if err != nil {
			return 0, err
		}
		source = io.MultiReader(file, rest)
	}
	if err := n.store.Replace(ctx, source); err != nil {
		if _, local := errors.AsType[*fs.PathError](err); !local && in.err == nil && ctx.Err() == nil && !errors.Is(err, context.Canceled) {
			n.locked(func() { l.stop(fmt.Errorf("cannot load the master's data: %w", err)) })
		}
		return 0, err
	}
	n.locked(func() { db = n.found.db })
	_, err = io.Copy(io.Discard, in)
	return db, err
}

// fill copies as much to a spool as that has room for, and returns a reader of the rest.
func fill(file *spool, in io.Reader) (rest io.Reader, _ error) {
	defer file.finish(nil)
	for buf := make([]byte, sendBytes); ; {
		n, err := in.Read(buf)
		if err != nil && err != io.EOF {
			return nil, err
		}
		if written, full := file.Write(buf[:n]); full != nil || err != nil {
			return io.MultiReader(bytes.NewReader(buf[written:n]), in), nil
		}
	}
}

// keepAlive sends newlines until stop returns, so that the master does not take a long load for a dead link.
func keepAlive(ctx context.Context, w io.Writer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() {
		for engine.Sleep(ctx, keepAliveInterval) {
			_, _ = w.Write([]byte("\n")) // The reader meets a broken link too.
		}
	})
	return func() {
		cancel()
		sending.Wait()
	}
}

func (n *Node) holdsData() (found bool) {
	n.engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		found = c.HasData()
	})
	return found
}

// A transfer reads a snapshot, and nothing of the stream behind it. See snapshot.go for the framing.
type transfer struct {
	in    *bufio.Reader
	mark  []byte // nil if the length is known
	left  int64  // if it is
	count func(int64) int64
	ended bool
	err   error // of the connection
}

func newTransfer(header string, in *bufio.Reader) (*transfer, error) {
	t := &transfer{in: in, count: func(int64) int64 { return 0 }}
	if mark, ok := strings.CutPrefix(header, "$"+markPrefix); ok && len(mark) == idLength {
		t.mark = []byte(mark)
		return t, nil
	}
	length, ok := strings.CutPrefix(header, "$")
	var err error
	if t.left, err = strconv.ParseInt(length, 10, 64); !ok || err != nil || t.left <= 0 {
		return nil, fmt.Errorf("the master sent %s instead of its data", describeLine(header))
	}
	return t, nil
}

func (t *transfer) Read(p []byte) (n int, err error) {
	switch {
	case t.ended:
		return 0, io.EOF
	case t.mark != nil:
		n, err = t.readToMark(p)
	default:
		n, err = t.in.Read(p[:min(int64(len(p)), t.left)])
		t.left -= int64(n)
		t.ended = t.left == 0
	}
	t.count(int64(n))
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		t.err = err
	}
	return n, err
}

// readToMark leaves unread as many bytes as could be the start of the mark. Nothing follows the mark until it is acknowledged.
func (t *transfer) readToMark(p []byte) (int, error) {
	if _, err := t.in.Peek(len(t.mark)); err != nil {
		return 0, err
	}
	arrived, _ := t.in.Peek(t.in.Buffered())
	data, marked := bytes.CutSuffix(arrived, t.mark)
	if !marked {
		data = arrived[:len(arrived)-len(t.mark)+1]
	}
	n := copy(p, data)
	t.ended = marked && n == len(data)
	skip := n
	if t.ended {
		skip += len(t.mark)
	}
	_, err := t.in.Discard(skip)
	return n, err
}
