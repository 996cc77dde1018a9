package main

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/redstarttest"
)

func TestFormsAreAccepted(t *testing.T) {
	c := &session{deployment: new(deployment), addr: redstarttest.Run(t).Addr()}
	defer c.close()
	forms := slices.Concat([]string{setUp}, lines(writes), lines(rareWrites), lines(reads), lines(strings.ReplaceAll(largeValues, "|", ";")))
	for _, form := range forms {
		if err := c.run(form); err != nil {
			t.Error(err)
		}
	}
	for _, step := range []func(*session) error{(*session).readCursor, (*session).abandonReply, episodes(), samples()} {
		if err := step(c); err != nil {
			t.Error(err)
		}
	}
}

func TestEventsAreCountedFromInfo(t *testing.T) {
	var events tally
	before := parseInfo("# Memory\r\ncompression_dictionaries:3\r\n")
	events.addChanges(before, parseInfo("compression_dictionaries:1\r\ncmdstat_ft.create:calls=7,usec=90\r\nrole:master\r\n"))
	if want := map[string]float64{"-compression_dictionaries": 2, "+cmdstat_ft.create": 7}; !maps.Equal(events.counts, want) {
		t.Errorf("counted %v, want %v", events.counts, want)
	}
}

func TestAServerThatReloadsLowersNoFloor(t *testing.T) {
	s := server{floors: make([][periods]float64, len(gauges))}
	for _, info := range []string{"resident:9437184\r\ndb0:keys=7,expires=1", "resident:1", "resident:1\r\nloading:1\r\ndb0:keys=2"} {
		s.lowerFloors(0, parseInfo(info))
	}
	if got := s.floors[0][0]; got != 9 {
		t.Errorf("the floor is %v MB, want 9", got)
	}
}

func TestOnlyLastingGrowthFails(t *testing.T) {
	for floors, grows := range map[[periods]float64]bool{
		{50, 50, 50, 50, 50, 50, 50, 50, 50, 50}:           false,
		{10, 30, 50, 51, 50, 52, 51, 50, 52, 52}:           false,
		{50, 50, 50, 50, 99, 50, 50, 50, 50, 99}:           false,
		{100, 110, 120, 130, 140, 150, 160, 170, 180, 190}: true,
	} {
		for i, g := range gauges {
			s := server{floors: make([][periods]float64, len(gauges))}
			s.floors[i] = floors
			if err := s.checkGrowth(); (err != nil) != grows {
				t.Errorf("%s at %v: %v", g.name, floors, err)
			}
		}
	}
}
