package apply

import (
	"bytes"
	"strconv"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

const (
	// Copying a larger value for each transaction that changes it would leave a replica behind its master.
	maxUndoValueBytes = 4 << 10
	maxUndoBytes      = 8 << 20
)

// An undoLog keeps what the keys of a session's running transaction held before it.
type undoLog struct {
	session   *engine.Session
	unobserve func()

	recording bool // a transaction is running, and all that it has done can be taken back
	keys      []savedKey
	byHash    map[uint64]int // the latest of keys
	data      []byte
}

// A savedKey's name is data[start:payload], and its DUMP data[payload:end], which is empty if it was missing.
type savedKey struct {
	db                  int
	start, payload, end int
	expireAt            int64
}

func (u *undoLog) setEnabled(on bool) {
	if on && u.unobserve == nil {
		u.byHash = map[uint64]int{}
		u.unobserve = u.session.Engine.Observe(&engine.Observer{Starting: u.starting, Changing: u.changing})
	} else if !on && u.unobserve != nil {
		u.unobserve()
		u.unobserve, u.keys, u.byHash, u.data = nil, nil, nil, nil
	}
}

func (u *undoLog) starting(c *engine.Call) {
	switch {
	case c.Session != u.session:
	case c.Origin == engine.FromClient:
		u.recording = c.Command.Name == "exec"
		u.keys, u.data = u.keys[:0], u.data[:0]
		clear(u.byHash)
	case c.Flags.Has(engine.Write) && len(c.KeyIndexes()) == 0:
		u.recording = false // It changes a whole database, or what is not a key.
	}
}

func (u *undoLog) changing(k *engine.Key) {
	if k.Call.Session != u.session || !u.recording || u.has(k) {
		return
	}
	if k.Object() != nil && k.ExpandedSize() > maxUndoValueBytes || len(u.data) > maxUndoBytes {
		u.recording = false
		return
	}
	saved := savedKey{db: k.DB, start: len(u.data)}
	u.data = append(u.data, k.Name()...)
	saved.payload = len(u.data)
	if k.Exists() {
		u.data, saved.expireAt = rdb.AppendDump(u.data, &k.Cell), k.ExpireAt()
	}
	saved.end = len(u.data)
	u.byHash[k.Hash()] = len(u.keys)
	u.keys = append(u.keys, saved)
}

func (u *undoLog) has(k *engine.Key) bool {
	i, ok := u.byHash[k.Hash()]
	return ok && u.keys[i].db == k.DB && bytes.Equal(u.data[u.keys[i].start:u.keys[i].payload], k.Name())
}

// takeBack is engine.ReplayOptions.TakeBack. It uses commands, so that the journal, indexes and caches follow.
func (u *undoLog) takeBack(c *engine.Call) bool {
	if !u.recording {
		return false
	}
	u.recording = false
	defer func(db int) { c.DB = db }(c.DB)
	for i := len(u.keys) - 1; i >= 0; i-- {
		saved := u.keys[i]
		name, payload := u.data[saved.start:saved.payload], u.data[saved.payload:saved.end]
		args := [][]byte{[]byte("del"), name}
		if len(payload) > 0 {
			args = [][]byte{[]byte("restore"), name, strconv.AppendInt(nil, saved.expireAt, 10), payload, []byte("replace"), []byte("absttl")}
		}
		c.DB = saved.db
		if _, err := c.RunForScript(c.Engine.Table.Lookup(args[0]), args, 0, new(resp.Writer)); err != nil {
			return false
		}
	}
	return true
}
