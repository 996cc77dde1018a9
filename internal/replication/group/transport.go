package group

import (
	"context"
	"errors"
	"io"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group/consensus"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

const (
	// messageService takes frames of Raft's messages. It sends back a byte now and then, to show that it is there and whether it has room.
	messageService = "raft"
	// snapshotService takes a frame with a MsgSnap, a frame with the file's size, and the file. It answers with an empty frame.
	snapshotService = "snapshot"

	laneMessages   = 512
	laneWriteBytes = 256 << 10
	// maxMessageBytes is well beyond what the protocol puts in one.
	maxMessageBytes = 16 << 20
	snapshotSilence = 30 * time.Second
	// A connection is given up after this many election timeouts without a sign of life.
	silentTimeouts = 4
)

// A lane is a connection to a member. Entries have one of their own, so that a backlog of them holds up no heartbeat.
type lane struct {
	laneID
	queue chan *pb.Message
}

type laneID struct {
	address string
	entries bool
}

// send queues a message, or drops it. It needs mu.
func (m *Member) send(message *pb.Message) {
	id := laneID{m.status.Roster.ByID(message.GetTo()).Address, message.GetType() == pb.MsgApp}
	if id.address == "" {
		id.address = m.callers[message.GetTo()]
	}
	if message.GetType() == pb.MsgSnap {
		m.engine.Go(func(ctx context.Context) { m.offerSnapshot(ctx, id.address, message) })
		return
	}
	l := m.lanes[id]
	if l == nil {
		l = &lane{id, make(chan *pb.Message, laneMessages)}
		m.lanes[id] = l
		m.engine.Go(func(ctx context.Context) { m.keepLane(ctx, l) })
	}
	select {
	case l.queue <- message:
	default: // Raft sends again what matters.
	}
}

// keepLane connects whenever there is something to send.
func (m *Member) keepLane(ctx context.Context, l *lane) {
	for reachable := true; ; {
		var first *pb.Message
		select {
		case first = <-l.queue:
		case <-ctx.Done():
			return
		}
		c, err := m.Port.Dial(ctx, l.address, messageService)
		if err == nil {
			m.feedLane(ctx, c, l, first)
		} else if reachable && !l.entries && ctx.Err() == nil {
			m.engine.Log.Warn("cannot reach a member", "address", l.address, "error", err)
		}
		for reachable = err == nil; len(l.queue) > 0; {
			<-l.queue // They are stale by now.
		}
		m.drive(func(n *consensus.Node) { n.ReportUnreachable(first.GetTo()) })
	}
}

// feedLane sends messages until the connection fails.
func (m *Member) feedLane(ctx context.Context, c *link.Conn, l *lane, message *pb.Message) {
	defer c.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	m.engine.Go(func(context.Context) {
		defer hangUp()
		m.readSigns(c, l.laneID)
	})
	for buf := []byte(nil); ; {
		buf = appendMessage(buf[:0], message)
		for len(l.queue) > 0 && len(buf) < laneWriteBytes {
			buf = appendMessage(buf, <-l.queue)
		}
		if _, err := c.Write(buf); err != nil {
			return
		}
		select {
		case message = <-l.queue:
		case <-ctx.Done():
			return
		}
	}
}

func (m *Member) readSigns(c *link.Conn, id laneID) {
	var sign [1]byte
	for connected := true; connected; {
		c.SetTimeout(silentTimeouts * m.timeout)
		_, err := io.ReadFull(c, sign[:])
		connected = err == nil
		m.noteSign(id, sign[0], connected)
	}
}

// sendSigns sends one at once, then now and then, and whenever changed is raised.
func (m *Member) sendSigns(ctx context.Context, c *link.Conn, changed signal) {
	defer c.Close()
	ticker := time.NewTicker(m.timeout)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if _, err := c.Write([]byte{m.sign()}); err != nil {
			return
		}
		select {
		case <-ticker.C:
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func appendMessage(dst []byte, message *pb.Message) []byte {
	dst = link.AppendFrameHeader(dst, proto.Size(message))
	dst, _ = proto.MarshalOptions{}.MarshalAppend(dst, message) // It has no required field, and no text to be invalid.
	return dst
}

func readMessage(c *link.Conn) (*pb.Message, error) {
	frame, err := c.ReadFrame(maxMessageBytes)
	if err != nil {
		return nil, err
	}
	message := new(pb.Message)
	return message, proto.Unmarshal(frame, message)
}

func (m *Member) receiveMessages(ctx context.Context, c *link.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	signChanged := make(signal, 1)
	m.engine.Go(func(context.Context) {
		defer hangUp()
		m.sendSigns(ctx, c, signChanged)
	})
	for sign := signHasRoom; ; {
		message, err := readMessage(c)
		if err != nil {
			return
		}
		if now := m.sign(); now != sign {
			sign = now
			signChanged.raise()
		}
		if message.GetType() == pb.MsgApp {
			ready := m.await(ctx, m.takesEntries) && m.awaitDiskRoom(ctx, message)
			if !ready {
				return
			}
		}
		m.drive(func(n *consensus.Node) {
			m.callers[message.GetFrom()] = c.Caller
			n.Step(message)
		})
	}
}

func (m *Member) offerSnapshot(ctx context.Context, address string, offer *pb.Message) {
	err := m.sendSnapshot(ctx, address, offer)
	if err == nil {
		m.engine.Log.Info("sent the snapshot to a member", "address", address)
	} else if engine.Sleep(ctx, m.timeout) {
		m.engine.Log.Warn("cannot send the snapshot to a member", "address", address, "error", err)
	}
	m.drive(func(n *consensus.Node) { n.ReportSnapshot(offer.GetTo(), err == nil) })
}

func (m *Member) sendSnapshot(ctx context.Context, address string, offer *pb.Message) (err error) {
	snapshot, f, err := m.store.OpenOffered(offer)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	c, err := m.Port.Dial(ctx, address, snapshotService)
	if err != nil {
		return err
	}
	defer c.Close()
	c.SetIdleTimeout(snapshotSilence)
	if _, err := c.Write(appendMessage(nil, offer)); err != nil {
		return err
	}
	if err := c.WriteJSON(snapshot.Bytes); err != nil {
		return err
	}
	if _, err := io.CopyN(c, vfs.NewReader(f), snapshot.Bytes); err != nil {
		return err
	}
	_, err = c.ReadFrame(0)
	return err
}

func (m *Member) receiveSnapshot(ctx context.Context, c *link.Conn) {
	c.SetIdleTimeout(snapshotSilence)
	var bytes int64
	offer, err := readMessage(c)
	if err != nil || offer.GetType() != pb.MsgSnap || offer.GetTo() != m.Status().ID || c.ReadJSON(&bytes) != nil {
		return
	}
	draft, err := m.store.Draft(func(w io.Writer) error {
		_, err := io.CopyN(w, c, bytes)
		return err
	})
	if err != nil {
		if ctx.Err() == nil {
			m.engine.Log.Warn("cannot receive the leader's snapshot", "error", err)
		}
		return
	}
	m.drive(func(n *consensus.Node) {
		m.callers[offer.GetFrom()] = c.Caller
		n.StepSnapshot(offer, draft)
	})
	_ = c.WriteFrame(nil) // Otherwise the leader offers it again.
}
