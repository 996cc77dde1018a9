package replica

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/storage/journal"
)

var (
	errJournalGone   = errors.New("the journal that it was being sent has been turned off")
	errOverDiskLimit = errors.New("it is further behind than repl-journal-limit allows")
	errOverMemory    = errors.New("it is further behind than client-output-buffer-limit allows")
	errOverBudget    = errors.New("it is further behind than there is memory for")
)

// A cursor reads the stream for one replica, on one goroutine.
type cursor struct {
	backlog *backlog
	grown   chan struct{}
	abort   func(error) // must not block

	// The backlog's lock guards these.
	offset        int64
	err           error
	overSoftSince time.Time

	// While the offset is no longer in memory:
	reader *journal.Reader
	entry  []byte // what is left of the reader's last entry
	keeps  bool   // whether the reader stays open between reads
}

// open returns a cursor at an offset, or nil if the stream from there on is not to be had.
// If the backlog gives up on the cursor, it calls abort.
func (b *backlog) open(offset int64, abort func(error)) *cursor {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := &cursor{backlog: b, grown: make(chan struct{}, 1), abort: abort, offset: offset}
	b.cursors = append(b.cursors, c)
	b.pin()
	if b.disk.log != nil { // Once pinned, what the log still has will stay.
		b.disk.from = max(b.disk.from, int64(b.disk.log.Start().Offset)-b.disk.shift)
	}
	if offset > b.end || offset < b.start && !b.disk.holds(offset) {
		b.remove(c)
		return nil
	}
	return c
}

func (b *backlog) remove(c *cursor) {
	b.cursors = slices.DeleteFunc(b.cursors, func(other *cursor) bool { return other == c })
	b.pin()
}

func (c *cursor) close() {
	c.closeReader()
	c.backlog.mu.Lock()
	defer c.backlog.mu.Unlock()
	c.backlog.remove(c)
}

func (c *cursor) fail(err error) {
	c.err = err
	c.abort(err)
	signal(c.grown)
}

// checkLag says why the cursor may not be as far behind as it is, if so.
func (c *cursor) checkLag(settings *config.Settings) error {
	lag, limit := c.backlog.end-c.offset, settings.ClientOutputBufferLimit.Replica
	over := func(bytes int64) bool { return bytes > 0 && lag > max(bytes, settings.ReplBacklogSize) }
	switch {
	case c.backlog.disk.holds(c.offset):
		if over(settings.ReplJournalLimit) {
			return errOverDiskLimit
		}
	case over(limit.HardBytes):
		return errOverMemory
	case !over(limit.SoftBytes):
		c.overSoftSince = time.Time{}
	case c.overSoftSince.IsZero():
		c.overSoftSince = time.Now()
	case time.Since(c.overSoftSince) > limit.SoftFor:
		return errOverMemory
	}
	return nil
}

// read waits for more of the stream, and copies some to p.
func (c *cursor) read(ctx context.Context, p []byte) (int, error) {
	for {
		if n, err := c.readReady(p); n > 0 || err != nil {
			return n, err
		}
		select {
		case <-c.grown:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

func (c *cursor) readReady(p []byte) (n int, err error) {
	b := c.backlog
	b.mu.Lock()
	offset, missing, disk, err := c.offset, b.start-c.offset, b.disk, c.err
	if err == nil && missing <= 0 {
		n = b.copyFrom(offset, p)
		c.advance(n)
	}
	b.mu.Unlock()
	if err != nil || missing <= 0 {
		c.closeReader()
		return n, err
	}
	n, err = c.readArchive(disk.log, uint64(offset+disk.shift), p[:min(int64(len(p)), missing)])
	b.mu.Lock()
	defer b.mu.Unlock()
	c.advance(n)
	return n, err
}

func (c *cursor) advance(n int) {
	c.offset += int64(n)
	if c.backlog.end-c.offset < chunkBytes {
		c.overSoftSince = time.Time{}
	}
	c.backlog.pin()
}

// readArchive fills p from an offset in the log.
func (c *cursor) readArchive(log *journal.Log, offset uint64, p []byte) (n int, err error) {
	if !c.keepReader() {
		c.backlog.briefReader.Lock()
		defer c.backlog.briefReader.Unlock()
		defer c.closeReader()
	}
	if c.reader == nil {
		if c.reader, err = log.ReadOffset(offset); err != nil {
			return 0, err
		}
	}
	for n < len(p) {
		if len(c.entry) == 0 {
			entry, err := c.reader.Next()
			if err == io.EOF {
				return n, io.ErrUnexpectedEOF
			} else if err != nil {
				return n, err
			} else if entry.Kind == journal.Effects {
				c.entry = entry.Data[offset+uint64(n)-entry.Offset:]
			}
		}
		copied := copy(p[n:], c.entry)
		c.entry, n = c.entry[copied:], n+copied
	}
	return n, nil
}

// keepReader reports whether the cursor is one of those that may keep a file open.
func (c *cursor) keepReader() bool {
	if kept := &c.backlog.keptReaders; !c.keeps {
		n := kept.Load()
		c.keeps = n < maxKeptReaders && kept.CompareAndSwap(n, n+1)
	}
	return c.keeps
}

func (c *cursor) closeReader() {
	if c.reader != nil {
		_ = c.reader.Close() // It has only read.
		c.reader, c.entry = nil, nil
	}
	if c.keeps {
		c.keeps = false
		c.backlog.keptReaders.Add(-1)
	}
}
