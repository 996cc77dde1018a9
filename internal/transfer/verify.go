package transfer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const readBytes = 256 << 10

// readFile visits the records of an RDB file, while its bytes go to tee. The file must end where they do.
func readFile(ctx context.Context, path string, tee io.Writer, visit func(*rdb.Reader, *rdb.Record) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	stat, err := file.Stat()
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(io.TeeReader(file, tee), readBytes)
	r, err := rdb.NewReader(in, stat.Size())
	if err == nil {
		r.Meter(func(int) error { return context.Cause(ctx) })
	}
	for err == nil {
		var record *rdb.Record
		if record, err = r.Next(); err == nil {
			if err := visit(r, record); err != nil {
				return err
			}
		}
	}
	if err != io.EOF {
		return damaged(path, err)
	}
	if _, err := in.Peek(1); err != io.EOF {
		return errors.Join(fmt.Errorf("%s goes on after its end", path), err)
	}
	return nil
}

// damaged hides the cause's type, as a file that is cut short is not a connection that may come back.
func damaged(path string, cause error) error {
	return fmt.Errorf("%s cannot be read: %s", path, rdb.WithoutKey(cause).Error())
}

// contents is what must be known of a file before it is loaded.
type contents struct {
	keys, bytes int64
	sha256      string
	slots       slot.Set // that have keys
	lastDB      int
	// longest is the size of the longest argument that restoring it takes.
	longest   int
	libraries []string
	// search has the commands that make the indexes and dictionaries. With searchHidden, a server without search may do without.
	search       [][]string
	searchHidden bool
}

// inspect goes through a file's records, while another core sums its bytes.
func inspect(ctx context.Context, path string, progress Progress) (contents, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var sum string
	summed := make(chan error, 1)
	go func() {
		var err error
		sum, err = sumOf(ctx, path)
		summed <- err
	}()
	c, err := readContents(ctx, path, progress)
	if err != nil {
		return c, err
	}
	err = <-summed
	c.sha256 = sum
	return c, err
}

func sumOf(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }() // It was only read.
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return hex.EncodeToString(sum.Sum(nil)), cmp.Or(context.Cause(ctx), err)
}

func readContents(ctx context.Context, path string, progress Progress) (c contents, _ error) {
	var used [slot.Count]bool
	err := readFile(ctx, path, meter{progress}, func(r *rdb.Reader, record *rdb.Record) (err error) {
		switch record.Kind {
		case rdb.KindKey:
			payloadBytes, err := r.Skip()
			if err != nil {
				return damaged(path, err)
			}
			c.keys, c.lastDB, c.longest = c.keys+1, max(c.lastDB, record.DB), max(c.longest, len(record.Key), payloadBytes)
			used[slot.Of(record.Key)] = true
		case rdb.KindFunction:
			c.libraries = append(c.libraries, string(record.Data))
		default:
			commands, err := schema.CommandsIn(record)
			if err != nil {
				return damaged(path, err)
			}
			c.search, c.searchHidden = append(c.search, commands...), c.searchHidden || record.Hidden
		}
		return nil
	})
	if err != nil {
		return c, err
	}
	var ranges []slot.Range
	for s, isUsed := range used {
		if isUsed {
			ranges = append(ranges, slot.Range{First: s, Last: s})
		}
	}
	c.slots = slot.SetOf(ranges...)
	c.bytes, err = sizeOf(path)
	return c, err
}

func sizeOf(path string) (int64, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return stat.Size(), nil
}

// A Backup is a set of files that has been read through, and found whole.
type Backup struct {
	paths []string
	contents
}

// Totals says how much the backup holds.
func (b *Backup) Totals() (keys, bytes int64, libraries, indexes int) {
	names := map[string]bool{}
	for _, command := range b.search {
		if command[0] == schema.CreateCommand {
			names[command[1]] = true
		}
	}
	return b.keys, b.bytes, len(b.libraries), len(names)
}

// Open verifies a backup's directory, or a lone RDB file.
func Open(ctx context.Context, path string, progress Progress) (*Backup, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	progress.Begin("Verifying")
	if !stat.IsDir() {
		progress.Expect(stat.Size())
		c, err := inspect(ctx, path, progress)
		return &Backup{[]string{path}, c}, err
	}
	m, err := readManifest(path)
	if err != nil {
		return nil, err
	}
	_, total := m.Totals()
	progress.Expect(total)
	b := new(Backup)
	for _, f := range m.Files {
		if err := b.add(ctx, filepath.Join(path, f.Name), f, progress); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *Backup) add(ctx context.Context, path string, f File, progress Progress) error {
	if size, err := sizeOf(path); err != nil {
		return fmt.Errorf("the backup is partial: %w", err)
	} else if size != f.Bytes {
		return fmt.Errorf("%s has %d bytes, and the manifest says %d", path, size, f.Bytes)
	}
	c, err := inspect(ctx, path, progress)
	switch slots, _ := slot.ParseSet(f.Slots); {
	case err != nil:
		return err
	case !strings.EqualFold(c.sha256, f.SHA256):
		return fmt.Errorf("%s does not have the checksum that the manifest gives", path)
	case c.keys != f.Keys || !c.slots.Without(slots).IsEmpty():
		return fmt.Errorf("%s does not have the keys that the manifest says", path)
	}
	b.paths, b.keys, b.bytes = append(b.paths, path), b.keys+c.keys, b.bytes+c.bytes
	b.lastDB, b.longest = max(b.lastDB, c.lastDB), max(b.longest, c.longest)
	b.searchHidden = b.searchHidden || c.searchHidden
	for _, command := range c.search { // Each group of a cluster has them all.
		if !slices.ContainsFunc(b.search, func(known []string) bool { return slices.Equal(known, command) }) {
			b.search = append(b.search, command)
		}
	}
	for _, library := range c.libraries {
		if !slices.Contains(b.libraries, library) {
			b.libraries = append(b.libraries, library)
		}
	}
	return nil
}
