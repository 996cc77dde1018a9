package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A period's figure is its floor, the lowest reading, which a leak raises and a burst does not.
// The two periods after the warm-up are compared with the last two.
const (
	periods       = 10
	warmUpPeriods = 2
	megabyte      = 1 << 20
)

// A reading has the numbers of INFO, each command's calls, each database's keys, and these fields.
type reading map[string]float64

const (
	residentField    = "resident"
	goroutinesField  = "goroutines"
	descriptorsField = "descriptors"
	pipesField       = "pipes"
	diskField        = "disk"
)

// A gauge has grown if it has risen by more than a tenth, and by its slack.
type gauge struct {
	name, field string
	unit, slack float64
}

var gauges = []gauge{
	{"Resident MB", residentField, megabyte, 8},
	{"Used MB", "used_memory", megabyte, 0.5},
	{"Go heap MB", "used_memory_go_heap", megabyte, 4},
	{"Goroutines", goroutinesField, 1, 3},
	{"Descriptors", descriptorsField, 1, 3},
	{"Disk MB", diskField, megabyte, 32},
}

// observe takes a reading within a period, which that may end.
func (s *server) observe(events *tally, period int, ends bool) error {
	now, err := s.read()
	if err != nil {
		return err
	}
	if s.last != nil && s.last["process_id"] == now["process_id"] {
		events.addChanges(s.last, now)
	}
	s.last = now
	s.lowerFloors(period, now)
	if !ends || s.restarted {
		return nil
	}
	s.printPeriod(period)
	if *profiles == "" {
		return nil
	}
	profile, err := s.profile("heap?gc=1")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(*profiles, fmt.Sprintf("%s-%d.pprof", strings.ReplaceAll(s.role, " ", ""), period+1)), profile, 0o644)
}

// lowerFloors passes over a server that is without its data for a moment, beside which any other reading would look like growth.
func (s *server) lowerFloors(period int, r reading) {
	if r["loading"] != 0 || r["db0"] == 0 {
		return
	}
	for i, g := range gauges {
		if floor, value := &s.floors[i][period], r[g.field]/g.unit; *floor == 0 || value < *floor {
			*floor = value
		}
	}
}

func (s *server) checkGrowth() (err error) {
	for i, g := range gauges {
		early := max(s.floors[i][warmUpPeriods], s.floors[i][warmUpPeriods+1])
		late := min(s.floors[i][periods-2], s.floors[i][periods-1])
		if !s.restarted && late-early > max(early/10, g.slack) {
			err = errors.Join(err, fmt.Errorf("%s: %s grew from %.1f to %.1f", s.role, g.name, early, late))
		}
	}
	return err
}

func printHeading() {
	fmt.Print("| Period | Server |")
	for _, g := range gauges {
		fmt.Print(" ", g.name, " |")
	}
	fmt.Print("\n|---|---|", strings.Repeat("--:|", len(gauges)), "\n")
}

func (s *server) printPeriod(period int) {
	row := fmt.Sprintf("| %6d | %-8s |", period+1, s.role)
	for i, g := range gauges {
		row += fmt.Sprintf(" %*.4g |", len(g.name), s.floors[i][period])
	}
	fmt.Println(row)
}

func (s *server) read() (reading, error) {
	info, err := s.control.ask("INFO", "default", "commandstats")
	if err != nil {
		return nil, err
	}
	r := parseInfo(info.Text)
	r[residentField], r[descriptorsField], r[pipesField] = float64(s.Resident()), float64(s.Descriptors()), float64(s.Pipes())
	r[diskField] = s.diskBytes()
	r[goroutinesField], err = s.goroutines()
	return r, err
}

func parseInfo(text string) reading {
	r := reading{}
	for line := range strings.SplitSeq(text, "\r\n") {
		field, value, _ := strings.Cut(line, ":")
		value, _, _ = strings.Cut(value, ",")
		value = value[strings.IndexByte(value, '=')+1:]
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			r[field] = number
		}
	}
	return r
}

func (s *server) profile(name string) ([]byte, error) {
	client := http.Client{Timeout: patience}
	reply, err := client.Get("http://" + s.httpAddr + "/debug/pprof/" + name)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(reply.Body)
	return body, errors.Join(err, reply.Body.Close())
}

func (s *server) collectGarbage() error {
	_, err := s.profile("heap?gc=1")
	return err
}

func (s *server) goroutines() (count float64, err error) {
	text, err := s.profile("goroutine?debug=1")
	if err == nil {
		_, err = fmt.Sscanf(string(text), "goroutine profile: total %g", &count)
	}
	return count, err
}

func (s *server) diskBytes() (total float64) {
	_ = filepath.Walk(s.Dir, func(_ string, file fs.FileInfo, err error) error { // It fails only if this does.
		if err == nil { // Or else it has just been removed.
			total += float64(file.Size())
		}
		return nil
	})
	return total
}
