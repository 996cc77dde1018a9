package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
	"github.com/redstartdb/redstart/internal/base/slot"
)

const movedSlots = slot.Count / 2

// moveSlots moves half the slots from one server to another, each in its own way: by CLUSTER MOVESLOTS, Redis's CLUSTER MIGRATION
// or Valkey's CLUSTER MIGRATESLOTS. It ends when the target serves them. Redstart syncs every step to the disk, and the peers once a second.
func (t *trial) moveSlots() (time.Duration, error) {
	ports, err := rig.MemberPorts(2)
	if err != nil {
		return 0, err
	}
	var nodes []*rig.Server
	for _, port := range ports {
		flags := slices.Concat(journalFlags, []string{"--cluster-enabled", "yes"})
		if t.isRedstart {
			flags = append(flags, rig.GroupFlags(port)...)
		}
		s, err := rig.Start(t.program, rig.Options{Port: port, Flags: flags})
		if err != nil {
			return 0, err
		}
		defer s.Stop()
		nodes = append(nodes, s)
	}
	source, target := nodes[0], nodes[1]
	if err := t.formCluster(source, target); err != nil {
		return 0, err
	}
	if err := t.data.fill(source); err != nil {
		return 0, err
	}
	took, err := timed(func() error { return t.beginMove(source, target) }, func() error {
		return rig.Await("the slots", func() (bool, error) {
			owned, err := ownSlots(target)
			return owned == movedSlots, err
		})
	})
	if err != nil {
		return 0, err
	}
	// Half is what to expect, give or take chance.
	if size, err := target.Do("DBSIZE"); err != nil || size.Int < t.keys*2/5 {
		return 0, errors.Join(err, fmt.Errorf("the target has %d keys of %d", size.Int, t.keys))
	}
	return took, nil
}

// formCluster gives all slots to the source.
func (t *trial) formCluster(source, target *rig.Server) error {
	commands := [][]string{{"CLUSTER", "ADDSLOTSRANGE", "0", strconv.Itoa(slot.Count - 1)}, {"CLUSTER", "MEET", "127.0.0.1", strconv.Itoa(target.Port)}}
	if t.isRedstart {
		commands = [][]string{{"CLUSTER", "CREATE", source.Addr}, {"CLUSTER", "ADDGROUP", target.Addr}}
	}
	for _, command := range commands {
		if _, err := source.Do(command...); err != nil {
			return err
		}
	}
	return rig.Await("the cluster to form", func() (bool, error) {
		for _, s := range []*rig.Server{source, target} {
			if info, err := s.Do("CLUSTER", "INFO"); !strings.Contains(info.Text, "cluster_state:ok") {
				return false, err
			}
		}
		return true, nil
	})
}

func (t *trial) beginMove(source, target *rig.Server) error {
	last := strconv.Itoa(movedSlots - 1)
	id, idErr := target.Do("CLUSTER", "MYID")
	name, err := source.Info("server", "server_name")
	switch {
	case err != nil || idErr != nil:
	case t.isRedstart:
		_, err = source.Do("CLUSTER", "MOVESLOTS", "0", last, target.Addr)
	case name == "valkey":
		_, err = source.Do("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", "0", last, "NODE", id.Text)
	default:
		_, err = target.Do("CLUSTER", "MIGRATION", "IMPORT", "0", last)
	}
	return errors.Join(idErr, err)
}

func ownSlots(s *rig.Server) (count int64, _ error) {
	ranges, err := s.Do("CLUSTER", "SLOTS")
	for _, r := range ranges.Elems {
		if r.At(2).At(1).Int == int64(s.Port) {
			count += r.At(1).Int - r.At(0).Int + 1
		}
	}
	return count, err
}
