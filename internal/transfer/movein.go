package transfer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
)

const (
	// pause is how long the source stays closed to writes once the target has taken over.
	pause = 24 * time.Hour
	// takeOverTimeout bounds how long writes wait for the target to have them all.
	takeOverTimeout = 10 * time.Second
	// linkPatience is how long a link may keep failing.
	linkPatience = 10 * time.Second
	pollInterval = 20 * time.Millisecond
)

// A Move has a target follow a live server or cluster. The target's servers do the work, so it goes on when the client leaves.
type Move struct {
	Source, Target Site
	// User and Password, if that is set, become the target's masteruser and masterauth.
	User, Password string
	// Replace lets a target that has data, and follows nobody yet, lose it.
	Replace bool
	// TakeOver then stops the source's writes, and opens the target to them once it has all.
	TakeOver bool
	Progress Progress

	from, to *fleet
	ordered  *deployment // the target, when it was told whom to follow
}

// Run returns once the target has caught up or, with TakeOver, has taken over.
func (m *Move) Run(ctx context.Context) (err error) {
	if m.from, err = openFleet(ctx, m.Source); err != nil {
		return err
	}
	defer m.from.close()
	if m.to, err = openFleet(ctx, m.Target); err != nil {
		return err
	}
	defer m.to.close()
	for _, step := range []func(context.Context) error{m.check, m.shareCredentials, m.follow} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	m.Progress.Begin("Copying")
	for range 2 { // The second time is for what was written during the copy.
		if err := m.catchUp(ctx); err != nil {
			return err
		}
	}
	if !m.TakeOver {
		return nil
	}
	if err := m.to.everywhere(ctx, requireRoom); err != nil {
		return fmt.Errorf("the target has not taken over: %w", err)
	}
	m.Progress.Begin("Taking over")
	return m.takeOver(ctx)
}

func (m *Move) check(ctx context.Context) error {
	if m.to.kind == Server && m.from.kind == Cluster {
		return errors.New("a single server can follow only one master: start the target with --group, which may list it alone")
	}
	dbs, sources := make([]int, len(m.from.shards)), make([]info, len(m.from.shards))
	err := m.from.onEach(ctx, func(i int, c *conn) error {
		fields, err := c.info()
		sources[i] = fields
		for db := range fields.databases() {
			dbs[i] = max(dbs[i], db)
		}
		if fields["role"] == "slave" && fields["group_role"] == "" && m.TakeOver {
			return errors.New("it is a replica, so its writes cannot be stopped there")
		}
		return err
	})
	if err != nil {
		return err
	}
	return m.to.everywhere(ctx, func(_ int, c *conn) error {
		h, err := c.holdings()
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(sources, h.feeds):
			return errors.New("the source is the target, or follows it")
		case !m.Replace && !h.followsMaster():
			err = h.refuseIfAny()
		}
		return errors.Join(err, c.requireDatabase(slices.Max(dbs)))
	})
}

// feeds reports whether a server is this one, in its group, or its replica. Addresses cannot tell, as a server has many.
func (h holdings) feeds(other info) bool {
	same := func(field string) bool { return h.info[field] != "" && h.info[field] == other[field] }
	return same("run_id") || same("group_id") || same("master_replid") && other["role"] == "slave" && !h.followsMaster()
}

func (m *Move) shareCredentials(ctx context.Context) error {
	if m.Password == "" {
		return nil
	}
	addresses := m.to.addresses()
	return inParallel(len(addresses), func(i int) error {
		return m.Target.with(ctx, addresses[i], func(c *conn) error {
			_, err := c.Do("CONFIG", "SET", "masteruser", m.User, "masterauth", m.Password)
			return err
		})
	})
}

// order is the command that has a shard of the target follow the masters of its slots.
func (m *Move) order(target shard) []string {
	if m.to.kind != Cluster && m.from.kind != Cluster {
		host, port, _ := net.SplitHostPort(m.Source.Address)
		return []string{"REPLICAOF", host, port}
	}
	order := []string{"GROUP", "FOLLOW"}
	for _, source := range m.from.shards {
		if slots := source.slots.And(target.slots); !slots.IsEmpty() {
			host, port, _ := net.SplitHostPort(source.leader())
			order = append(order, host, port, slots.String())
		}
	}
	return order
}

func (m *Move) follow(ctx context.Context) error {
	err := m.to.everywhere(ctx, func(i int, c *conn) error {
		_, err := c.Do(m.order(m.to.shards[i])...)
		return err
	})
	m.ordered = m.to.deployment
	return err
}

// offsets returns how far each master's stream has come, by address.
func (m *Move) offsets(ctx context.Context) (map[string]int64, error) {
	found := make([]int64, len(m.from.shards))
	err := m.from.onEach(ctx, func(i int, c *conn) error {
		fields, err := c.info("replication")
		found[i] = fields.number("master_repl_offset")
		if _, inGroup := fields["group_stream_offset"]; inGroup {
			found[i] = fields.number("group_stream_offset")
		}
		return err
	})
	offsets := map[string]int64{}
	for i, s := range m.from.shards {
		offsets[s.leader()] = found[i]
	}
	if m.from.kind != Cluster {
		offsets[m.Source.Address] = found[0]
	}
	return offsets, err
}

// catchUp waits until the target has what the source has now.
func (m *Move) catchUp(ctx context.Context) error {
	offsets, err := m.offsets(ctx)
	for failingSince := time.Now(); err == nil; err = pace.Sleep(ctx, pollInterval) {
		var behind atomic.Bool
		problem := m.to.everywhere(ctx, func(i int, c *conn) error {
			if m.to.shards[i].slots.IsEmpty() {
				return nil
			}
			fields, err := c.info("replication")
			if err != nil {
				return err
			}
			reached, err := m.hasReached(fields, offsets)
			if !reached {
				behind.Store(true)
			}
			return err
		})
		_, linkFails := errors.AsType[linkProblem](problem)
		switch {
		case problem != nil && (!linkFails || time.Since(failingSince) > linkPatience):
			return problem
		case !behind.Load():
			return nil
		case problem == nil:
			failingSince = time.Now()
		}
	}
	return err
}

// A linkProblem is why a link is down for now.
type linkProblem string

func (p linkProblem) Error() string { return "it goes on trying to follow, but: " + string(p) }

func (m *Move) hasReached(fields info, offsets map[string]int64) (bool, error) {
	switch problem := fields["master_link_error"]; {
	case fields["group_role"] != "" && fields["group_role"] != "leader":
		return false, passing{errors.New("it does not lead its group")}
	case fields["master_link_stopped"] == "1":
		return false, fmt.Errorf("it has stopped following: %s", problem)
	case fields["master_link_status"] == "":
		return false, errors.New("it no longer follows a master")
	// A single server keeps its last problem through a copy. A group has one only while it is stuck.
	case fields["master_link_status"] != "up" && problem != "" && (m.to.kind != Server || fields["master_sync_in_progress"] != "1"):
		return false, linkProblem(problem)
	case fields["master_link_status"] != "up":
		return false, nil
	case m.to.kind == Server:
		return fields.number("slave_repl_offset") >= offsets[m.Source.Address], nil
	}
	for i := range int(fields.number("group_masters")) {
		link := fields.parts("group_master" + strconv.Itoa(i))
		wanted, known := offsets[net.JoinHostPort(link["host"], link["port"])]
		if !known {
			return false, errors.New("it follows another master now")
		} else if link.number("offset") < wanted {
			return false, nil
		}
	}
	return true, nil
}

// requireRoom fails if a server would refuse writes once it takes them. While it follows, it ignores maxmemory.
func requireRoom(_ int, c *conn) error {
	fields, err := c.info("memory")
	if limit := fields.number("maxmemory"); limit > 0 && fields.number("used_memory") > limit && fields["maxmemory_policy"] == "noeviction" {
		return fmt.Errorf("the data takes %d bytes, which is over its maxmemory", fields.number("used_memory"))
	}
	return err
}

func (m *Move) takeOver(ctx context.Context) error {
	if err := m.stopSource(ctx); err != nil {
		ctx := context.WithoutCancel(ctx)
		m.from.close()
		resumed := m.from.onEach(ctx, func(_ int, c *conn) error {
			_, err := c.Do("CLIENT", "UNPAUSE")
			return err
		})
		return errors.Join(fmt.Errorf("the target has not taken over: %w", err), resumed)
	}
	ctx = context.WithoutCancel(ctx)
	m.to.close()
	err := m.to.everywhere(ctx, func(_ int, c *conn) error {
		_, err := c.Do("REPLICAOF", "NO", "ONE")
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\nThe source's writes stay paused. Send REPLICAOF NO ONE to each group that still follows it", err)
	}
	return nil
}

// stopSource pauses the source's writes, and returns once the target has them all.
func (m *Move) stopSource(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, takeOverTimeout, errors.New("it did not catch up in time"))
	defer cancel()
	from, to := m.from.deployment, m.to.deployment
	err := m.from.onEach(ctx, func(_ int, c *conn) error {
		_, err := c.Do("CLIENT", "PAUSE", strconv.FormatInt(pause.Milliseconds(), 10), "WRITE")
		return err
	})
	if err == nil {
		err = m.catchUp(ctx)
	}
	if err != nil {
		return err
	}
	for _, s := range from.shards {
		now, err := Site{s.leader(), m.Source.Dial}.discover(ctx, nil)
		if err != nil {
			return err
		}
		if now.migrating || !now.sameSlots(from) || !slices.EqualFunc(now.shards, from.shards, func(a, b shard) bool { return a.leader() == b.leader() }) {
			return errors.New("the source's slots or masters are changing")
		}
	}
	now, err := m.Target.discover(ctx, to)
	if err == nil && !now.sameSlots(m.ordered) {
		return errors.New("the target's slots have moved")
	}
	return err
}
