package main

import (
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/redstarttest"
)

func TestFormsAreAccepted(t *testing.T) {
	conn, err := client.Dial(t.Context(), "tcp", redstarttest.Run(t).Addr(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	for range 300 {
		if err := do(conn, append(pick(writes), pick(reads)...)...); err != nil {
			t.Fatal(err)
		}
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
