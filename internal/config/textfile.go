package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxFileBytes = 16 << 20

// A TextFile is the content of a configuration or ACL file.
type TextFile struct {
	// Lines have neither their endings nor a byte order mark.
	Lines []string
	crlf  bool
}

// ReadTextFile reads a configuration or ACL file.
func ReadTextFile(path string) (TextFile, error) {
	f, err := os.Open(path)
	if err != nil {
		return TextFile{}, err
	}
	defer func() { _ = f.Close() }()
	return readText(path, f)
}

func readText(name string, r io.Reader) (TextFile, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileBytes+1))
	switch {
	case err != nil:
		return TextFile{}, err
	case len(data) > maxFileBytes:
		return TextFile{}, fmt.Errorf("%s is larger than %d MB", name, maxFileBytes>>20)
	case bytes.IndexByte(data, 0) >= 0:
		return TextFile{}, fmt.Errorf("%s holds zero bytes: save it as UTF-8 text, not UTF-16", name)
	}
	text := TextFile{crlf: bytes.Contains(data, []byte("\r\n"))}
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\uFEFF")) {
		line = strings.TrimRight(line, "\r\n")
		// A lone CR would let a comment swallow the settings after it.
		if strings.Contains(line, "\r") {
			return TextFile{}, fmt.Errorf("%s:%d: a line ends in CR alone: save the file with LF or CRLF", name, len(text.Lines)+1)
		}
		text.Lines = append(text.Lines, line)
	}
	return text, nil
}

// EditTextFile replaces a file's lines by what edit makes of them, so that a crash leaves either
// the old or the new. It keeps the file's line endings and permissions and follows a symbolic
// link. A missing file counts as empty, and is created private to its owner.
func EditTextFile(path string, edit func(lines []string) []string) error {
	old, err := ReadTextFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ending := "\n"
	if old.crlf {
		ending = "\r\n"
	}
	var text strings.Builder
	for _, line := range edit(old.Lines) {
		text.WriteString(line + ending)
	}
	return replaceFile(path, text.String())
}

func replaceFile(path, text string) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	err = errors.Join(err, f.Chmod(mode), f.Sync(), f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	err = dir.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		err = nil // Some file systems cannot sync a directory.
	}
	return errors.Join(err, dir.Close())
}
