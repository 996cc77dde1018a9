package transfer

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// ErrHasData is the refusal to overwrite a target unasked.
var ErrHasData = errors.New("the target has data")

// holdings is what a shard holds.
type holdings struct {
	info
	keys      int64
	libraries int
	indexes   int
	hasSearch bool
}

func (c *conn) holdings() (h holdings, err error) {
	if h.info, err = c.info(); err != nil {
		return h, err
	}
	if h.info["group_role"] != "" && h.info["group_leader"] == "" || h.info["loading"] == "1" {
		return h, passing{errors.New("it has no leader, or is loading its data")}
	}
	if h.followsMaster() {
		return h, nil // Its data is not its own, and a group refuses to count a copy that is not whole.
	}
	for _, keys := range h.databases() {
		h.keys += keys
	}
	// In a group the first is linearizable, unlike INFO.
	replies, err := c.Pipeline([]string{"DBSIZE"}, []string{"FUNCTION", "LIST"}, []string{"FT._LIST"})
	if err != nil {
		return h, err
	}
	h.keys, h.libraries, h.indexes = max(h.keys, replies[0].Int), len(replies[1].Elems), len(replies[2].Elems)
	h.hasSearch = !strings.HasPrefix(replies[2].Text, "ERR unknown command")
	return h, replies[0].Err()
}

func (h holdings) followsMaster() bool {
	return h.number("group_masters") > 0 || h.info["role"] == "slave" && h.info["group_role"] == ""
}

func (h holdings) refuseIfAny() error {
	dictionaries := h.number("search_number_of_dictionaries")
	if h.keys == 0 && h.libraries == 0 && h.indexes == 0 && dictionaries == 0 {
		return nil
	}
	return fmt.Errorf("%w (keys: %d, function libraries: %d, indexes: %d, dictionaries: %d)", ErrHasData, h.keys, h.libraries, h.indexes, dictionaries)
}

func (c *conn) erase() error {
	var err error
	for _, command := range [][]string{{"SELECT", "0"}, {"FLUSHALL"}, {"FUNCTION", "FLUSH"}} { // FLUSHALL drops the indexes and dictionaries too.
		if err == nil {
			_, err = c.Do(command...)
		}
	}
	return err
}

// requireDatabase fails unless a database exists.
func (c *conn) requireDatabase(db int) error {
	if db == 0 {
		return nil
	}
	_, err := c.Do("SELECT", strconv.Itoa(db))
	if _, refused := errors.AsType[client.ReplyError](err); refused {
		return fmt.Errorf("the data uses database %d: %w", db, err)
	}
	return err
}

// raisedLimits lets servers take one argument of a given size, for a while.
type raisedLimits struct {
	bytes int

	mu  sync.Mutex
	old []oldLimit
}

type oldLimit struct{ address, name, value string }

func (l *raisedLimits) raise(c *conn, address string) error {
	const leastLimitBytes = 1 << 20
	// A request also holds a key, which may be as long.
	for name, needed := range map[string]int{"proto-max-bulk-len": l.bytes, "client-query-buffer-limit": 2*l.bytes + batchBytes} {
		if l.bytes < leastLimitBytes/2 {
			break
		}
		reply, err := c.Do("CONFIG", "GET", name)
		if _, refused := errors.AsType[client.ReplyError](err); refused {
			continue // It may well be enough.
		} else if err != nil {
			return err
		}
		if limit, err := strconv.Atoi(reply.At(1).Text); err != nil || limit >= needed {
			continue
		}
		if _, err := c.Do("CONFIG", "SET", name, strconv.Itoa(needed)); err != nil {
			return fmt.Errorf("the largest value needs %s %d: %w", name, needed, err)
		}
		l.mu.Lock()
		l.old = append(l.old, oldLimit{address, name, reply.At(1).Text})
		l.mu.Unlock()
	}
	return nil
}

func (l *raisedLimits) putBack(ctx context.Context, site Site) (err error) {
	for _, old := range l.old {
		failure := site.with(context.WithoutCancel(ctx), old.address, func(c *conn) error {
			_, err := c.Do("CONFIG", "SET", old.name, old.value)
			return err
		})
		if failure != nil && !errors.Is(failure, syscall.ECONNREFUSED) { // A server that has stopped has forgotten.
			err = errors.Join(err, fmt.Errorf("cannot set %s back to %s: %w", old.name, old.value, failure))
		}
	}
	return err
}
