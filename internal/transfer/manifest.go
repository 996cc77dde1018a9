package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	manifestName   = "manifest.json"
	manifestFormat = 1
)

// A Manifest lists the files of a backup. It is written last, so a backup without one is unfinished.
type Manifest struct {
	Format  int       `json:"format"`
	Kind    Kind      `json:"kind"`
	Started time.Time `json:"started"`
	Files   []File    `json:"files"`
}

// A File is an RDB file with all the keys of some slots, and no others.
type File struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	Slots  string `json:"slots"`
	Keys   int64  `json:"keys"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
}

// Totals adds the files up.
func (m *Manifest) Totals() (keys, bytes int64) {
	for _, f := range m.Files {
		keys, bytes = keys+f.Keys, bytes+f.Bytes
	}
	return keys, bytes
}

func (m *Manifest) write(dir string) error {
	return vfs.Publish(vfs.OS, filepath.Join(dir, manifestName), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(m)
	})
}

func readManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, manifestName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s, so it is not a backup, or an unfinished one", dir, manifestName)
	} else if err != nil {
		return nil, err
	}
	m, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func parseManifest(text []byte) (*Manifest, error) {
	var m Manifest
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &m); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if m.Format != manifestFormat {
		return nil, fmt.Errorf("it has format %d, and this release reads only format %d", m.Format, manifestFormat)
	}
	missing := slot.All()
	for _, f := range m.Files {
		slots, ok := slot.ParseSet(f.Slots)
		switch {
		case !filepath.IsLocal(f.Name) || filepath.Base(f.Name) != f.Name:
			return nil, fmt.Errorf("it names the file %q, which is not beside it", f.Name)
		case !ok || !slots.Without(missing).IsEmpty():
			return nil, fmt.Errorf("the slots of %s are damaged, or another file's too", f.Name)
		case f.SHA256 == "":
			return nil, fmt.Errorf("%s has no checksum", f.Name)
		}
		missing = missing.Without(slots)
	}
	if !missing.IsEmpty() {
		return nil, fmt.Errorf("the backup is partial: no file has the slots %v", missing)
	}
	return &m, nil
}
