package main

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

const (
	pagePath  = "docs/performance.md"
	chartPath = "docs/performance.svg"
)

// A table's first line is its heading.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// String gives Markdown, or nothing if the table has only its heading.
func (t table) String() string {
	if len(t) < 2 {
		return ""
	}
	var text strings.Builder
	for i, cells := range t {
		text.WriteString("| " + strings.Join(cells, " | ") + " |\n")
		if i == 0 {
			text.WriteString("|---" + strings.Repeat("|--:", len(cells)-1) + "|\n")
		}
	}
	return text.String() + "\n"
}

// newTable returns a table with a column for each contender.
func (b *bench) newTable(heading string) table {
	cells := []string{heading}
	for _, c := range b.contenders {
		cells = append(cells, c.name)
	}
	return table{cells}
}

func (b *bench) resultTable(heading string, results []result) table {
	t := b.newTable(heading)
	t[0] = append(t[0], "Ratio")
	for _, r := range results {
		t.add(r.cells()...)
	}
	return t
}

func (t table) withMean(results []result) table {
	if len(results) > 1 {
		cells := make([]string, len(t[0]))
		cells[0], cells[len(cells)-1] = "**Geometric mean**", "**"+times(meanRatio(results))+"**"
		t.add(cells...)
	}
	return t
}

func meanRatio(results []result) float64 {
	sum := 0.0
	for _, r := range results {
		sum += math.Log(r.ratio())
	}
	return math.Exp(sum / float64(len(results)))
}

func (r result) cells() []string {
	cells := []string{r.name}
	for _, x := range r.figures {
		cells = append(cells, figure(x))
	}
	return append(cells, times(r.ratio()))
}

// announce shows a result as soon as it is known.
func announce(r result) result {
	fmt.Printf("%7s  %-56s", times(r.ratio()), r.kind+"/"+r.name)
	for _, x := range r.figures {
		fmt.Printf(" %10s", figure(x))
	}
	fmt.Println()
	return r
}

// figure rounds to three digits, and groups the thousands.
func figure(x float64) string {
	if math.IsNaN(x) {
		return "–"
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64)
	text := strconv.FormatFloat(rounded, 'f', -1, 64)
	for at := len(text) - 3; rounded >= 1000 && at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func times(ratio float64) string {
	switch {
	case math.IsNaN(ratio):
		return "–"
	case ratio >= 10:
		return fmt.Sprintf("%.0fx", ratio)
	}
	return fmt.Sprintf("%.2fx", ratio)
}

var processorName = regexp.MustCompile(`model name\s*: (.*)`)

// describeMachine must be called before this process is pinned.
func (b *bench) describeMachine() string {
	processor := "an unnamed processor"
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every system has the file, or names the model in it.
	if match := processorName.FindSubmatch(info); match != nil {
		processor = string(match[1])
	}
	pinning := "Nothing was pinned."
	if rig.CanPin() {
		pinning = fmt.Sprintf("The servers had core %s.", b.serverCPUs)
	}
	return fmt.Sprintf("Measured on %s, %d cores, %s/%s, %s. %s\n", processor, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), pinning)
}

func rewritePage(section, text string) error {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	rewritten, err := replaceMarked(string(page), section, text)
	if err != nil {
		return err
	}
	return os.WriteFile(pagePath, []byte(rewritten), 0o644)
}

func replaceMarked(page, section, text string) (string, error) {
	begin, end := "<!-- begin "+section+" -->", "<!-- end "+section+" -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("%s lacks %s and %s", pagePath, begin, end)
	}
	return before + begin + "\n" + text + end + after, nil
}
