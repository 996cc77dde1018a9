package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// A stall is something that might hold up other clients. Its run prepares a server, then has watch observe the event.
type stall struct {
	name  string // with a verb for the count
	count int
	run   func(s *server, count int, watch func(event func() error) error) error
}

var stallEvents = []stall{
	{"Nothing happens, with %s keys", 100_000, rest},
	{"The keyspace grows to %s keys", 30 * million, grow},
	{"%s keys expire at once", 5 * million, expireAtOnce},
	{"DEL of a set of %s members", 10 * million, deleteHugeSet},
	{"A script runs for %s ms", 2000, longScript},
}

func stalls(b *bench) (string, error) {
	var results []result
	for _, event := range stallEvents {
		count := b.scaled(event.count)
		r := result{kind: "stalls", name: fmt.Sprintf(event.name, figure(float64(count))), lowerIsBest: true}
		if !b.wanted.MatchString(r.name) {
			continue
		}
		for _, c := range b.contenders {
			worst, err := b.worstWait(c, event, count)
			if err != nil {
				return "", fmt.Errorf("%s: %s: %w", r.name, c.name, err)
			}
			r.figures = append(r.figures, worst.Seconds()*1000)
		}
		results = append(results, announce(r))
	}
	return b.resultTable("A second client's worst GET, in milliseconds, while", results).String(), nil
}

func (b *bench) worstWait(c contender, event stall, count int) (worst time.Duration, err error) {
	s, err := b.start(c)
	if err != nil {
		return 0, err
	}
	defer s.Stop()
	err = event.run(s, count, func(event func() error) (err error) {
		worst, err = s.WorstWait(func(i int) []string { return []string{"GET", "key:" + strconv.Itoa(i)} }, event)
		return err
	})
	return worst, err
}

const setKeys = "SET key:{i} {text:16}"

// rest shows what the machine itself adds.
func rest(s *server, keys int, watch func(func() error) error) error {
	if err := (field{s}).load(fill{keys, setKeys}); err != nil {
		return err
	}
	return watch(func() error {
		time.Sleep(time.Second)
		return nil
	})
}

func grow(s *server, keys int, watch func(func() error) error) error {
	g, err := newGenerator(setKeys, shape{conns: 2, depth: 100})
	if err != nil {
		return err
	}
	work := g.encode(keys)
	return watch(func() error {
		_, err := s.send(work)
		return err
	})
}

func expireAtOnce(s *server, keys int, watch func(func() error) error) error {
	began := time.Now()
	if err := (field{s}).load(fill{keys, setKeys}); err != nil {
		return err
	}
	due := time.Now().Add(2*time.Since(began) + 200*time.Millisecond)
	if err := (field{s}).load(fill{keys, fmt.Sprint("PEXPIREAT key:{i} ", due.UnixMilli())}); err != nil {
		return err
	}
	if time.Now().After(due) {
		return errors.New("the keys were due before all had their expiry")
	}
	time.Sleep(time.Until(due) - 50*time.Millisecond)
	return watch(func() error {
		for ; ; time.Sleep(20 * time.Millisecond) {
			if left, err := s.Do("DBSIZE"); err != nil || left.Int <= int64(keys/100) {
				return err
			}
		}
	})
}

// deleteHugeSet keeps watching after the reply, as the set may be freed in the background.
func deleteHugeSet(s *server, members int, watch func(func() error) error) error {
	if err := (field{s}).load(fill{members, "SADD huge member:{i}"}); err != nil {
		return err
	}
	return watch(func() error {
		_, err := s.Do("DEL", "huge")
		time.Sleep(time.Duration(members) * time.Second / (2 * million))
		return err
	})
}

// longScript computes between looks at os.clock, as Redis stops TIME for a script. It uses no key, so that every GET is on another shard.
func longScript(s *server, millis int, watch func(func() error) error) error {
	const script = `local deadline = os.clock() + ARGV[1] / 1000
		while os.clock() < deadline do for i = 1, 1e6 do end end`
	return watch(func() error {
		_, err := s.Do("EVAL", script, "0", strconv.Itoa(millis))
		return err
	})
}
