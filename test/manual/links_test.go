package manual

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestLinksResolve(t *testing.T) {
	pages := readPages(t)
	anchors := map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors
	}
	for _, p := range pages {
		for _, link := range p.links {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := p.path
			if file != "" {
				target = path.Join(path.Dir(p.path), file)
			}
			if _, err := os.Stat(path.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.path, link)
			} else if anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s links to %s, but there is no such heading", p.path, link)
			}
		}
	}
}

func TestReadmeLeadsToEveryPage(t *testing.T) {
	readme := parse("README.md", read(t, "README.md"))
	for _, p := range readPages(t) {
		if p.path != readme.path && !slices.Contains(readme.links, p.path) {
			t.Errorf("the README does not link to %s", p.path)
		}
	}
}
