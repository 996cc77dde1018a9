package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// root is the repository's.
const root = "../.."

// A page is a Markdown file of the manual.
type page struct {
	path    string // from the root
	source  []byte
	anchors []string
	links   []string
	blocks  []*block
}

// A block is an example.
type block struct {
	kind       string // the word after the opening fence
	text       string
	section    string // the anchor of the heading above it
	place      string // file and line
	start, end int    // in the page's source
}

func check(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	check(t, err)
	return string(data)
}

func readPages(t *testing.T) (pages []*page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "packaging/*.md"} {
		files, err := filepath.Glob(filepath.Join(root, pattern))
		check(t, err)
		for _, file := range files {
			path := strings.TrimPrefix(file, root+"/")
			pages = append(pages, parse(path, read(t, path)))
		}
	}
	return pages
}

func parse(path, source string) *page {
	p := &page{path: path, source: []byte(source)}
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table))
	_ = ast.Walk(markdown.Parser().Parse(text.NewReader(p.source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			p.add(node)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func (p *page) add(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		p.anchors = append(p.anchors, anchorOf(string(node.Lines().Value(p.source))))
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.FencedCodeBlock:
		p.addBlock(string(node.Language(p.source)), node.Lines())
	case *ast.CodeBlock:
		p.addBlock("sh", node.Lines())
	}
}

func (p *page) addBlock(kind string, lines *text.Segments) {
	start, end := lines.At(0).Start, lines.At(lines.Len()-1).Stop
	p.blocks = append(p.blocks, &block{
		kind:    kind,
		text:    string(lines.Value(p.source)),
		section: p.anchors[len(p.anchors)-1],
		place:   fmt.Sprintf("%s:%d", p.path, 1+bytes.Count(p.source[:start], []byte("\n"))),
		start:   start,
		end:     end,
	})
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// anchorOf names a heading as GitHub does.
func anchorOf(heading string) string {
	return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}
