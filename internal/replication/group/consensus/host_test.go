package consensus

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"math"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

var errDying = errors.New("the machine is going down")

// A host does for a Node what a server does. Its data is a text that each write appends to.
type host struct {
	*world
	address string
	fs      *vfs.Sim
	store   *Store
	node    *Node // nil while it is down
	paused  bool
	// stalled stops its clock, and readOnly its writers.
	stalled, readOnly bool
	writes            []*pb.Message
	// opsLeft, if positive, counts down the changes to files until the machine dies.
	opsLeft int
	remains *vfs.Sim // its disk at that moment

	data          string
	applied, last uint64 // the entries that the data and the assembler have
	assembler     Assembler
	leadership    *Leadership
	position      uint64
	unsubmitted   []byte
	replies       []reply
}

// A reply is held until its position is safe.
type reply struct {
	position uint64
	shows    string
	known    int // how much data other replies had shown when its request arrived
}

func (h *host) boot() {
	h.fs.SetFault(func(op, _ string) error {
		if slices.Contains([]string{"open", "readat", "size", "close", "list"}, op) {
			return nil
		}
		if h.opsLeft--; h.opsLeft == 0 {
			h.remains = h.fs.AfterKill()
		}
		if h.remains != nil {
			return errDying
		}
		return nil
	})
	var err error
	h.store, err = OpenStore(h.fs, "/", h.newID(), journal.Options{SegmentBytes: 1024, ReserveBytes: 256})
	h.must(err)
	h.node, err = NewNode(h.store, slog.New(slog.DiscardHandler))
	h.must(err)
	h.collect()
}

func (h *host) crash() {
	fs := cmp.Or(h.remains, h.fs).AfterKill()
	if h.chance(0.7) {
		fs = fs.AfterPowerCut(h.random.Uint64())
	}
	*h = host{world: h.world, address: h.address, fs: fs}
	h.counts["crashes"]++
}

func (h *host) running() bool { return h.node != nil && !h.paused }

// survives reports whether the host is still up after work that may have met its death.
func (h *host) survives(err error) bool {
	if h.remains != nil {
		h.crash()
		return false
	}
	h.must(err)
	return true
}

// collect carries out the Node's output, and lets safe replies go.
func (h *host) collect() {
	output := h.node.TakeOutput()
	if !h.survives(output.Err) {
		return
	}
	h.writes = append(h.writes, output.Writes...)
	for _, m := range output.Messages {
		h.post(h, proto.CloneOf(m))
	}
	for len(h.replies) > 0 && h.replies[0].position <= h.leadership.Safe {
		h.acknowledge(h.replies[0])
		h.replies = h.replies[1:]
	}
}

func (h *host) writeToDisk() {
	if len(h.writes) == 0 {
		return
	}
	writes := h.writes[:1+h.random.IntN(len(h.writes))]
	if h.writes = h.writes[len(writes):]; h.survives(h.store.Write(writes)) {
		h.node.Written(writes)
		h.collect()
	}
}

func (h *host) draft(data string) (Snapshot, bool) {
	draft, err := h.store.Draft(func(w io.Writer) error {
		_, err := io.WriteString(w, data)
		return err
	})
	return draft, h.survives(err)
}

func (h *host) read(_ Snapshot, f vfs.File, err error) string {
	h.must(err)
	data, err := io.ReadAll(vfs.NewReader(f))
	h.must(errors.Join(err, f.Close()))
	return string(data)
}

// keepData takes one step of following the log, starting a leadership or ending one.
func (h *host) keepData() {
	switch upTo := h.node.Status().Applicable; {
	case h.leadership != nil && h.leadership.Over:
		if h.applied = h.leadership.Index; len(h.unsubmitted) > 0 || !h.leadership.Committed() {
			h.applied = 0
			h.counts["rebuilds"]++
		}
		h.last, h.leadership, h.unsubmitted, h.replies = h.applied, nil, nil, nil
	case h.leadership != nil:
	case h.last < upTo:
		h.follow(upTo)
	default:
		if h.leadership = h.node.Claim(h.applied, h.position); h.leadership != nil {
			h.counts["leaderships"]++
		}
	}
}

func (h *host) follow(upTo uint64) {
	entries, err := h.store.Entries(h.last+1, upTo+1, uint64(h.random.IntN(4000)))
	if errors.Is(err, raft.ErrCompacted) {
		h.data, h.applied = h.read(h.store.OpenSnapshot()), h.store.SnapshotIndex()
		h.last, h.assembler = h.applied, Assembler{}
		h.agree(h.applied, h.data)
		return
	}
	h.must(err)
	for _, e := range entries {
		effects, whole := h.assembler.Add(e)
		if !h.submitted[string(effects)] {
			h.t.Fatalf("step %d: entry %d ends part of a round", h.now, e.GetIndex())
		}
		if h.last = e.GetIndex(); whole {
			h.data, h.applied = h.data+string(effects), h.last
			h.agree(h.applied, h.data)
		}
	}
}

// serve runs a read or a write. Like a server, it may not have noticed that its leadership is over.
func (h *host) serve() {
	if h.leadership == nil {
		return
	}
	if !h.readOnly && h.chance(0.4) {
		effect := binary.LittleEndian.AppendUint64(nil, h.random.Uint64())[:2+h.random.IntN(7)]
		h.data, h.unsubmitted = h.data+string(effect), append(h.unsubmitted, effect...)
	}
	h.replies = append(h.replies, reply{h.position + 1, h.data, len(h.shown)})
	if h.chance(0.7) {
		h.submit()
	}
}

func (h *host) submit() {
	h.position++
	h.submitted[string(h.unsubmitted)] = true
	h.node.Submit(h.leadership, h.position, h.unsubmitted)
	h.unsubmitted = nil
	h.collect()
}

func (h *host) compact() {
	index := h.applied
	if h.leadership != nil {
		if index = h.leadership.Index; len(h.unsubmitted) > 0 || !h.leadership.Committed() {
			return
		}
	}
	if index == 0 || index > h.node.Status().Applicable || !h.survives(h.store.Roll()) {
		return
	}
	if draft, ok := h.draft(h.data); ok {
		h.survives(h.store.Adopt(draft, index, []uint64{math.MaxUint64, index / 2}[h.random.IntN(2)]))
	}
}
