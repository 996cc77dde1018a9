package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/redstartdb/redstart/bench/internal/rig"
)

const (
	handedOver = "Leaders that handed over"
	paused     = "Leaders paused until another was elected"
	killed     = "Leaders killed"
)

// newGroup returns a group of three, which loses its leader once in each cycle. Only the third member
// is ever killed, as a new process shows no leak. The others lead in turn, and reload their data after a pause.
func newGroup() *deployment {
	d := &deployment{
		name: "group", fragile: true, pace: 300 * time.Millisecond,
		excuses: []string{"LOADING", "CLUSTERDOWN", "READONLY", "UNBLOCKED", "TRYAGAIN"},
		events:  []event{falls("Bytes trimmed from the log, at least", "group_log_bytes"), counted(handedOver), counted(paused), counted(killed)},
	}
	d.start = func() error {
		ports, err := rig.MemberPorts(3)
		if err != nil {
			return err
		}
		for i, port := range ports {
			// The longer timeout spares a busy machine elections of its own.
			flags := append(rig.GroupFlags(ports...), "--group-election-timeout", "1500")
			if err := d.add(fmt.Sprint("member ", i+1), port, flags...); err != nil {
				return err
			}
		}
		_, err = awaitLeader(d.servers)
		return err
	}
	d.chore = func(second int) error {
		if second%cycleSeconds != 12 {
			return nil
		}
		switch cycle := second / cycleSeconds; cycle % 3 {
		case 0:
			return d.pause(d.servers[cycle%2])
		case 1:
			return d.kill(d.servers[2])
		default:
			return d.handOver(d.servers[cycle%2])
		}
	}
	return d
}

func awaitLeader(members []*server) (leader *server, err error) {
	err = rig.Await("a leader", func() (bool, error) {
		for _, leader = range members {
			if info, err := leader.control.ask("INFO", "replication"); strings.Contains(info.Text, "\nrole:master") || err != nil {
				return true, err
			}
		}
		return false, nil
	})
	return leader, err
}

// handOver makes a member the leader. A refusal, as while that is behind, is tried again.
func (d *deployment) handOver(to *server) error {
	return rig.Await("a handover", func() (bool, error) {
		leader, err := awaitLeader(d.servers)
		if leader == to || err != nil {
			return true, err
		}
		if replies, err := leader.control.try(pick("GROUP HANDOVER " + to.Addr)); err == nil && replies[0].Err() == nil {
			d.tally.add(handedOver, 1)
		}
		return false, nil
	})
}

// pause holds a member still, as the leader, until another has been elected.
func (d *deployment) pause(victim *server) error {
	if err := d.handOver(victim); err != nil {
		return err
	}
	if err := victim.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	_, err := awaitLeader(slices.DeleteFunc(slices.Clone(d.servers), func(s *server) bool { return s == victim }))
	d.tally.add(paused, 1)
	return errors.Join(err, victim.Signal(syscall.SIGCONT))
}

// kill ends a member as the leader. It starts again at once, before anything else takes its ports.
func (d *deployment) kill(victim *server) error {
	if err := d.handOver(victim); err != nil {
		return err
	}
	victim.Stop()
	victim.earlierLogs += victim.Output()
	process, err := rig.Start(*program, victim.options)
	if err != nil {
		return err
	}
	victim.Server, victim.restarted = process, true
	_, err = awaitLeader(d.servers)
	d.tally.add(killed, 1)
	return err
}
