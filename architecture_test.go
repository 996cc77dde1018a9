package redstart_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// layers returns the row of docs/architecture.md that names each directory of internal.
func layers(t *testing.T) map[string]int {
	page, err := os.ReadFile("docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "\n## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	rows, name := map[string]int{}, regexp.MustCompile("`(\\w+)`")
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		for _, match := range name.FindAllStringSubmatch(cell, -1) {
			rows[match[1]] = row
		}
	}
	return rows
}

// belowInternal returns the directory of internal that a path is in, or nothing.
func belowInternal(path string) string {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(path, "github.com/redstartdb/redstart/"), "internal/")
	if !ok {
		return ""
	}
	dir, _, _ := strings.Cut(rest, "/")
	return dir
}

// TestImports reads the files themselves, and so covers every platform. Tests may import from any layer.
func TestImports(t *testing.T) {
	rows := layers(t)
	err := fs.WalkDir(os.DirFS("."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := belowInternal(path)
		if _, listed := rows[from]; from != "" && !listed {
			t.Errorf("%s: docs/architecture.md does not list %s", path, from)
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if imported == "unsafe" && from != "mem" {
				t.Errorf("%s imports unsafe, which only internal/mem may", path)
			}
			if to := belowInternal(imported); to != "" && rows[to] < rows[from] && !strings.HasSuffix(path, "_test.go") {
				t.Errorf("%s imports %s, which is above it in docs/architecture.md", path, to)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
