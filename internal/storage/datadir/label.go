package datadir

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"io"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// formatVersion is that of the directory's layout and of labels.
const formatVersion = 1

const (
	auxFormat     = "redstart-format"
	auxLineage    = "redstart-lineage"
	auxSupersedes = "redstart-supersedes"
	auxSerial     = "redstart-serial"
	auxJournal    = "redstart-journal"
)

// A Label is what an RDB file says of its place in a data directory, in
// auxiliary fields that Redis ignores. Other servers' files have the zero Label.
type Label struct {
	// Lineage is random, and shared by the files of one line of servers.
	Lineage string
	// Supersedes holds the fingerprints of files that were in the directory when this line took it over.
	Supersedes []string
	// Serial counts the dump files of a line. Those of release 0.1.0 have none.
	Serial uint64
	// Generation and Point say which log continues a journal's snapshot, and where.
	Generation uint64
	Point      journal.Point
}

// Append appends the label's fields to an RDB file.
func (l Label) Append(dst []byte) []byte {
	dst = rdb.AppendAux(dst, auxFormat, strconv.Itoa(formatVersion))
	dst = rdb.AppendAux(dst, auxLineage, l.Lineage)
	dst = rdb.AppendAux(dst, auxSupersedes, strings.Join(l.Supersedes, " "))
	if l.Generation == 0 {
		return rdb.AppendAux(dst, auxSerial, strconv.FormatUint(l.Serial, 10))
	}
	return rdb.AppendAux(dst, auxJournal, fmt.Sprintf("%d %d %d %d", l.Generation, l.Point.Index, l.Point.Term, l.Point.Offset))
}

// logID tells the log of a generation from all others.
func (l Label) logID() uint32 {
	return crc32.ChecksumIEEE(fmt.Append(nil, l.Lineage, l.Generation)) | 1
}

func (l *Label) set(name, text string) (err error) {
	switch name {
	case auxFormat:
		if text != strconv.Itoa(formatVersion) {
			err = fmt.Errorf("it has format version %q, and this release reads only version %d", text, formatVersion)
		}
	case auxLineage:
		l.Lineage = text
	case auxSupersedes:
		l.Supersedes = strings.Fields(text)
	case auxSerial:
		l.Serial, err = strconv.ParseUint(text, 10, 64)
	case auxJournal:
		_, err = fmt.Sscan(text, &l.Generation, &l.Point.Index, &l.Point.Term, &l.Point.Offset)
	}
	return err
}

// readLabel reads the fields at the start of an RDB file. They are checksummed only with the rest of it.
func readLabel(fsys vfs.FS, path string) (label Label, err error) {
	err = Read(fsys, path, func(f vfs.File, size int64) error {
		r, err := rdb.NewReader(bufio.NewReader(vfs.NewReader(f)), size)
		for err == nil {
			var record *rdb.Record
			if record, err = r.Next(); err == io.EOF || err == nil && record.Kind != rdb.KindAux {
				return nil
			} else if err == nil {
				err = label.set(string(record.Key), string(record.Data))
			}
		}
		return err
	})
	return label, err
}

// Read calls read with an open file. Its errors name the file.
func Read(fsys vfs.FS, path string, read func(f vfs.File, size int64) error) error {
	f, err := fsys.Open(path)
	if err != nil {
		return err
	}
	size, err := f.Size()
	if err == nil {
		if err = read(f, size); err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}
	return errors.Join(err, f.Close())
}

// fingerprint identifies files by their sizes and both ends, where an RDB file has its time and checksum.
// It also returns their total size.
func fingerprint(fsys vfs.FS, paths []string) (_ string, total int64, _ error) {
	const endBytes = 4096
	sum := fnv.New64a()
	for _, path := range paths {
		err := Read(fsys, path, func(f vfs.File, size int64) error {
			total += size
			_, err := io.Copy(sum, io.MultiReader(strings.NewReader(strconv.FormatInt(size, 10)),
				io.NewSectionReader(f, 0, endBytes), io.NewSectionReader(f, max(0, size-endBytes), endBytes)))
			return err
		})
		if err != nil {
			return "", 0, err
		}
	}
	return strconv.FormatUint(sum.Sum64(), 16), total, nil
}

// isOfFirstRelease reports whether a dump file was written by release 0.1.0, which kept no ledger.
func (l Label) isOfFirstRelease() bool { return l.Lineage != "" && l.Serial == 0 }
