package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A period's figure is its floor, the lowest reading, which a leak raises and a burst does not.
// The two periods after the warm-up are compared with the last two.
const (
	periods       = 10
	warmUpPeriods = 2
	megabyte      = 1 << 20
)

// A gauge has grown if it has risen by more than a tenth, and by its slack.
type gauge struct {
	name        string
	unit, slack float64
	read        func(*server) (float64, error)
}

var gauges = []gauge{
	{"Resident MB", megabyte, 4, func(s *server) (float64, error) { return float64(s.Resident()), nil }},
	{"Used MB", megabyte, 0.5, func(s *server) (float64, error) { return s.number("used_memory") }},
	{"Go heap MB", megabyte, 2, func(s *server) (float64, error) { return s.number("used_memory_go_heap") }},
	{"Goroutines", 1, 3, (*server).goroutines},
	{"Descriptors", 1, 3, func(s *server) (float64, error) { return float64(s.Descriptors()), nil }},
	{"Disk MB", megabyte, 32, (*server).diskBytes},
}

func (s *server) sample(period int) error {
	for i, g := range gauges {
		value, err := g.read(s)
		if err != nil {
			return fmt.Errorf("%s: %s: %w", s.role, g.name, err)
		}
		if floor := &s.floors[i][period]; *floor == 0 || value/g.unit < *floor {
			*floor = value / g.unit
		}
	}
	return nil
}

func (s *server) checkGrowth() (err error) {
	for i, g := range gauges {
		early := max(s.floors[i][warmUpPeriods], s.floors[i][warmUpPeriods+1])
		late := min(s.floors[i][periods-2], s.floors[i][periods-1])
		if late-early > max(early/10, g.slack) {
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
	fmt.Printf("| %6d | %-7s |", period+1, s.role)
	for i, g := range gauges {
		fmt.Printf(" %*.4g |", len(g.name), s.floors[i][period])
	}
	fmt.Println()
}

// number reads a field of INFO.
func (s *server) number(field string) (float64, error) {
	text, err := s.Info("default", field)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(text, 64)
}

func (s *server) goroutines() (count float64, err error) {
	client := http.Client{Timeout: time.Minute}
	reply, err := client.Get("http://" + s.httpAddr + "/debug/pprof/goroutine?debug=1")
	if err != nil {
		return 0, err
	}
	_, err = fmt.Fscanf(reply.Body, "goroutine profile: total %g", &count)
	return count, errors.Join(err, reply.Body.Close())
}

func (s *server) diskBytes() (total float64, err error) {
	err = filepath.Walk(s.Dir, func(_ string, file fs.FileInfo, err error) error {
		if err == nil { // Or else it has just been removed.
			total += float64(file.Size())
		}
		return nil
	})
	return total, err
}
