package main

import (
	"math"
	"testing"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/redstarttest"
)

func TestDataIsAccepted(t *testing.T) {
	*scale = 0.002
	for _, data := range dataSets {
		t.Run(data.name, func(t *testing.T) {
			s := &rig.Server{Addr: redstarttest.Run(t).Addr()}
			var err error
			if s.Conn, err = s.Dial(); err != nil {
				t.Fatal(err)
			}
			defer func() { _ = s.Close() }()
			trial := &trial{data: data, source: s}
			if err := trial.fillSource(); err != nil || trial.keys == 0 {
				t.Fatalf("%d keys: %v", trial.keys, err)
			}
			if data.index == nil {
				return
			}
			if _, err := trial.buildIndex(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRatioIsToTheBetterPeerThatTookPart(t *testing.T) {
	r := row{times: [][]time.Duration{{9, 2, 1}, {8}, nil, {6}}}
	if got := r.ratio(); math.Abs(got-3) > 1e-9 {
		t.Errorf("the ratio is %v, want 3", got)
	}
}
