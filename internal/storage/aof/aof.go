// Package aof reads the append-only files of Redis and Valkey, for moving in.
//
// Before Redis 7 there is one file: an optional RDB preamble, then commands in
// RESP. Since then there is a folder with a manifest, whose lines name a base
// file and the incremental files that follow it:
//
//	file appendonly.aof.2.base.rdb seq 2 type b
//	file appendonly.aof.2.incr.aof seq 2 type i
package aof

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// Find returns the append-only files in dir, in the order of loading, or none.
// The names are the settings appenddirname and appendfilename.
func Find(fsys vfs.FS, dir, dirname, filename string) ([]string, error) {
	folder, single := filepath.Join(dir, dirname), filepath.Join(dir, filename)
	manifest := filepath.Join(folder, filename+".manifest")
	names, err := readManifest(fsys, manifest)
	if errors.Is(err, fs.ErrNotExist) {
		if found, err := vfs.Exists(fsys, single); found || err != nil {
			return []string{single}, err
		}
		if strays, _ := fsys.List(folder); slices.ContainsFunc(strays, isDataFile) {
			return nil, fmt.Errorf("%s holds append-only files, but not the manifest %s; check appendfilename", folder, filepath.Base(manifest))
		}
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifest, err)
	}
	for i, name := range names {
		names[i] = filepath.Join(folder, name)
	}
	return names, nil
}

func isDataFile(name string) bool {
	return filepath.Ext(name) == ".aof" || filepath.Ext(name) == ".rdb"
}

func readManifest(fsys vfs.FS, path string) (names []string, err error) {
	f, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	lines := bufio.NewScanner(vfs.NewReader(f))
	for n := 1; lines.Scan(); n++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		switch fields := manifestFields(line); {
		case fields["file"] == "" || fields["file"] != filepath.Base(fields["file"]):
			return nil, fmt.Errorf("line %d does not name a file in the folder", n)
		case fields["type"] == "b":
			names = slices.Insert(names, 0, fields["file"])
		case fields["type"] == "i":
			names = append(names, fields["file"])
		case fields["type"] != "h": // History awaits deletion.
			return nil, fmt.Errorf("line %d has the unknown file type %q", n, fields["type"])
		}
	}
	if lines.Err() == nil && len(names) == 0 {
		return nil, errors.New("it names no files")
	}
	return names, lines.Err()
}

func manifestFields(line string) map[string]string {
	fields := map[string]string{}
	words, _ := resp.SplitArgs([]byte(line)) // A malformed line has no fields.
	for i := 0; i+1 < len(words); i += 2 {
		fields[strings.ToLower(string(words[i]))] = string(words[i+1])
	}
	return fields
}
