package transfer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/base/slot"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	dialTimeout = 5 * time.Second
	// infoTimeout tells a server that hangs from one that works, before it is given anything long to do.
	infoTimeout = 15 * time.Second
	// idleTimeout is how long a server may be silent, as it is while it stores one huge value.
	idleTimeout = 2 * time.Minute
)

// A Kind is how a data set is served.
type Kind string

// The kinds.
const (
	Server  Kind = "server"
	Group   Kind = "group"
	Cluster Kind = "cluster"
)

// A deployment is who serves a data set at one moment.
type deployment struct {
	kind   Kind
	shards []shard
	// migrating means that the server which was asked is part of a move of slots, in Redis's way.
	migrating bool
}

// A shard is a server, a group, or a master with its replicas.
type shard struct {
	addresses []string // the leader first
	slots     slot.Set
}

func (s *shard) leader() string { return s.addresses[0] }

// A conn is a connection that ends with a context, and when the server falls silent.
type conn struct {
	*client.Conn
	socket  *client.IdleConn
	release func() bool
}

func (s Site) connect(ctx context.Context, address string) (*conn, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	opened, err := s.Dial(dialing, address)
	if err != nil {
		return nil, err
	}
	socket := &client.IdleConn{Conn: opened}
	socket.SetIdleTimeout(idleTimeout)
	return &conn{client.New(socket), socket, context.AfterFunc(ctx, func() { _ = opened.Close() })}, nil
}

func (c *conn) close() {
	c.release()
	_ = c.Close() // Every reply that matters has been read.
}

// with runs work on a connection of its own. Its errors name the server.
func (s Site) with(ctx context.Context, address string, work func(*conn) error) error {
	c, err := s.connect(ctx, address)
	if err != nil {
		return err
	}
	defer c.close()
	if err := work(c); err != nil {
		return fmt.Errorf("%s: %w", address, err)
	}
	return nil
}

// An info is the fields of INFO.
type info map[string]string

func (c *conn) info(section ...string) (info, error) {
	c.socket.SetIdleTimeout(infoTimeout)
	defer c.socket.SetIdleTimeout(idleTimeout)
	reply, err := c.Do(append([]string{"INFO"}, section...)...)
	return parseFields(reply.Text, "\r\n", ":"), err
}

func parseFields(text, between, within string) info {
	fields := info{}
	for field := range strings.SplitSeq(text, between) {
		if name, value, ok := strings.Cut(field, within); ok {
			fields[name] = value
		}
	}
	return fields
}

// parts splits a field such as keys=1,expires=0.
func (i info) parts(name string) info { return parseFields(i[name], ",", "=") }

// number is zero for a field that is missing.
func (i info) number(name string) int64 {
	n, _ := strconv.ParseInt(i[name], 10, 64)
	return n
}

// databases counts the keys in each database that has any.
func (i info) databases() map[int]int64 {
	keys := map[int]int64{}
	for name := range i {
		number, isDB := strings.CutPrefix(name, "db")
		if db, err := strconv.Atoi(number); isDB && err == nil {
			keys[db] = i.parts(name).number("keys")
		}
	}
	return keys
}

// discover asks the site's own address or, failing that, any server of an earlier deployment, which may be nil.
func (s Site) discover(ctx context.Context, earlier *deployment) (d *deployment, first error) {
	addresses := []string{s.Address}
	if earlier != nil {
		addresses = append(addresses, earlier.addresses()...)
	}
	for _, address := range addresses {
		err := s.with(ctx, address, func(c *conn) (err error) {
			d, err = describe(c, address)
			return err
		})
		if err == nil {
			return d, nil
		} else if first == nil {
			first = err
		}
	}
	return nil, first
}

func (d *deployment) addresses() (all []string) {
	for _, s := range d.shards {
		all = append(all, s.addresses...)
	}
	return all
}

func describe(c *conn, address string) (*deployment, error) {
	fields, err := c.info()
	switch _, inGroup := fields["group_id"]; {
	case err != nil:
		return nil, err
	case fields["cluster_enabled"] == "1":
		nodes, err := c.Do("CLUSTER", "NODES")
		if err != nil {
			return nil, err
		}
		return parseNodes(nodes.Text, address)
	case !inGroup:
		return &deployment{kind: Server, shards: []shard{{[]string{address}, slot.All()}}}, nil
	}
	// The address that was given may be the only one that can be reached from here.
	addresses := []string{address}
	if leader := fields["group_leader"]; leader != "" && fields["group_role"] != "leader" {
		addresses = []string{leader, address}
	}
	members, err := c.Do("GROUP", "MEMBERS")
	for _, m := range members.Elems {
		if other := m.Get("address").Text; !slices.Contains(addresses, other) {
			addresses = append(addresses, other)
		}
	}
	if _, refused := errors.AsType[client.ReplyError](err); refused {
		err = nil // The others are only for when this one fails.
	}
	return &deployment{kind: Group, shards: []shard{{addresses, slot.All()}}}, err
}

// parseNodes reads the reply of the server at an address to CLUSTER NODES.
func parseNodes(text, asked string) (*deployment, error) {
	const firstSlotWord = 8
	d, byMaster := &deployment{kind: Cluster}, map[string]int{}
	var served slot.Set
	for _, role := range []string{"master", "slave"} {
		for line := range strings.Lines(text) {
			words := strings.Fields(line)
			if len(words) < firstSlotWord || !slices.Contains(strings.Split(words[2], ","), role) {
				continue
			}
			s := shard{addresses: []string{nodeAddress(words[1], asked)}}
			if i, known := byMaster[words[3]]; role == "slave" && known {
				d.shards[i].addresses = append(d.shards[i].addresses, s.leader())
			}
			for _, word := range words[firstSlotWord:] {
				slots, isRange := slot.ParseSet(word)
				s.slots, d.migrating = s.slots.Or(slots), d.migrating || !isRange
			}
			if gone := s.slots.IsEmpty() && strings.Contains(words[2], "fail"); role == "master" && !gone {
				byMaster[words[0]], served = len(d.shards), served.Or(s.slots)
				d.shards = append(d.shards, s)
			}
		}
	}
	if missing := slot.All().Without(served); !missing.IsEmpty() {
		return nil, fmt.Errorf("nobody in the cluster serves the slots %v", missing)
	}
	slices.SortStableFunc(d.shards, func(a, b shard) int { return a.firstSlot() - b.firstSlot() })
	return d, nil
}

func (s *shard) firstSlot() int {
	if ranges := s.slots.Ranges(); len(ranges) > 0 {
		return ranges[0].First
	}
	return slot.Count
}

// nodeAddress reads ip:port@busport. A lone node does not know its own ip.
func nodeAddress(word, asked string) string {
	endpoint, _, _ := strings.Cut(word, "@")
	colon := strings.LastIndexByte(endpoint, ':')
	if colon <= 0 {
		return asked
	}
	return net.JoinHostPort(endpoint[:colon], endpoint[colon+1:])
}

// sameSlots reports whether two deployments share the slots out in the same way.
func (d *deployment) sameSlots(other *deployment) bool {
	return slices.EqualFunc(d.shards, other.shards, func(a, b shard) bool { return a.slots == b.slots })
}
