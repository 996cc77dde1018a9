package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/resp"
)

const (
	connections, depth = 32, 32
	rounds             = 5
)

// load stores the most wanted keys last, which starts a cache near where it will end.
func (s *subject) load() error {
	for end := s.data.keys; end > 0; end -= depth {
		var keys []int
		for key := max(end-depth, 0); key < end; key++ {
			keys = append(keys, key)
		}
		if err := s.store(keys); err != nil {
			return err
		}
	}
	return nil
}

func (s *subject) store(keys []int) error {
	for _, key := range keys {
		s.SendBytes([]byte("SET"), keyName(key), s.data.value(key))
	}
	if err := s.Flush(); err != nil {
		return err
	}
	for range keys {
		if reply, err := s.Receive(); err != nil || reply.Text != "OK" {
			return errors.Join(err, fmt.Errorf("%s replies to SET with %q", s.Name, reply.Text))
		}
	}
	return nil
}

// A batch is GETs that are sent together. It is made beforehand, so that the client costs less than the server.
type batch struct {
	requests   []byte
	replyBytes int
}

func (d *dataSet) batches() []batch {
	random, all := newRandom(), make([]batch, 1<<16)
	for i := range all {
		for range depth {
			key := d.draw(random)
			all[i].requests = resp.AppendCommand(all[i].requests, []byte("GET"), keyName(key))
			all[i].replyBytes += len(fmt.Sprintf("$%d\r\n\r\n", len(d.value(key)))) + len(d.value(key))
		}
	}
	return all
}

// readRates returns each server's GETs a CPU second, round by round. They take turns, and what one does during the others' turns counts too.
func readRates(field []*subject) (map[*subject][]float64, error) {
	batches, rates := field[0].data.batches(), map[*subject][]float64{}
	next := make([]atomic.Int64, len(field))
	for range rounds {
		cpu, sent := make([]time.Duration, len(field)), make([]int64, len(field))
		for i, s := range field {
			cpu[i], sent[i] = s.CPU(), next[i].Load()
			if err := s.read(batches, &next[i]); err != nil {
				return nil, err
			}
		}
		for i, s := range field {
			rates[s] = append(rates[s], float64((next[i].Load()-sent[i])*depth)/(s.CPU()-cpu[i]).Seconds())
		}
	}
	return rates, nil
}

func (s *subject) read(batches []batch, next *atomic.Int64) error {
	errs, end := make([]error, connections), time.Now().Add(*roundTime)
	var clients sync.WaitGroup
	for i := range errs {
		clients.Go(func() { errs[i] = s.readUntil(end, batches, next) })
	}
	clients.Wait()
	return errors.Join(errs...)
}

func (s *subject) readUntil(end time.Time, batches []batch, next *atomic.Int64) (err error) {
	conn, err := s.Dial()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, conn.Close()) }()
	// A reply of another length than expected would leave it waiting.
	if err := conn.SetDeadline(end.Add(time.Minute)); err != nil {
		return err
	}
	var replies []byte
	for err == nil && time.Now().Before(end) {
		b := batches[next.Add(1)%int64(len(batches))]
		replies = slices.Grow(replies[:0], b.replyBytes)[:b.replyBytes]
		if _, err = conn.Write(b.requests); err == nil {
			_, err = io.ReadFull(conn, replies)
		}
	}
	return err
}
