package replica

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/engine"
)

// A Source keeps the stream in a Node's place, as a group does in its log. It gives out only what is committed.
type Source interface {
	// Resume returns the stream after an offset, or nil if it does not have that.
	Resume(ctx context.Context, id string, offset int64) (Feed, error)
	// Snapshot writes the data and, if wanted, returns the stream that follows.
	Snapshot(ctx context.Context, w io.Writer, withFeed bool) (Feed, error)
	// Libraries returns the sources of the functions.
	Libraries() ([][]byte, error)
}

// A Feed is a Source's stream for one replica.
type Feed interface {
	// Start says where the feed begins.
	Start() (id string, offset int64)
	// Next waits for more of the stream, which is valid until the next call.
	Next(ctx context.Context) ([]byte, error)
	// Behind is how many bytes are kept that Next has yet to return. Any goroutine may call it.
	Behind() int64
	Close()
}

// SetSource has replicas served from s. It is for a Node that is never started.
func (n *Node) SetSource(s Source) { n.source = s }

// SourceInfo lists in INFO the replicas that the Source serves.
func (n *Node) SourceInfo(_ *engine.Call, info *engine.Info) {
	n.mu.Lock()
	defer n.mu.Unlock()
	info.Int("group_replicas", len(n.replicas))
	for i, r := range n.replicas {
		info.Text("group_replica"+strconv.Itoa(i), r.describe())
	}
}

// relay is send for a Source.
func (r *replica) relay(ctx context.Context, request Request) error {
	r.socket = r.session.Out.Handover()
	r.node.engine.Go(func(context.Context) { r.limitSilence(ctx) })
	feed, err := r.openFeed(ctx, request)
	if feed != nil {
		defer feed.Close()
	}
	if err != nil || feed == nil {
		return cmp.Or(err, errDisconnected)
	}
	for {
		data, err := feed.Next(ctx)
		if err == nil {
			err = r.write(data)
		}
		if err != nil {
			return err
		}
	}
}

func (r *replica) limitSilence(ctx context.Context) {
	for engine.Sleep(ctx, keepAliveInterval) {
		r.node.locked(func() { r.checkSilence(r.node.engine.Config.Load().ReplTimeout) })
	}
}

func (r *replica) limitLag(ctx context.Context, feed Feed) {
	e := r.node.engine
	e.Go(func(context.Context) {
		for engine.Sleep(ctx, keepAliveInterval) {
			if limit := e.Config.Load().ReplJournalLimit; limit > 0 && feed.Behind() > limit {
				r.drop(errOverDiskLimit)
			}
		}
	})
}

// openFeed answers the request, and sends any snapshot. It may return both a feed and an error.
func (r *replica) openFeed(ctx context.Context, request Request) (feed Feed, err error) {
	n := r.node
	if !request.Legacy && !r.SnapshotOnly && request.ID != "?" {
		feed, err = n.source.Resume(ctx, request.ID, request.Offset)
		if err != nil {
			return nil, r.refuse(err)
		}
	}
	n.locked(func() { r.countStart(request, feed != nil) })
	if feed == nil {
		return r.relaySnapshot(ctx)
	}
	r.limitLag(ctx, feed)
	id, _ := feed.Start()
	return feed, r.write([]byte(r.continuation(id)))
}

// relaySnapshot sends nothing of the file until it is whole, as only then is it known to be committed.
func (r *replica) relaySnapshot(ctx context.Context) (feed Feed, _ error) {
	n := r.node
	if err := r.awaitTurn(ctx); err != nil {
		return nil, err
	}
	defer func() { <-n.spools }()
	writing, cancel := context.WithCancel(ctx)
	file := newSpool(writing, n.engine.Config.Load().Dir, n.engine.Memory, false)
	defer file.close()
	go func() {
		var err error
		feed, err = r.writeSourceSnapshot(writing, revisable{file})
		file.finish(err)
	}()
	err := r.keepAliveUntil(ctx, nil, file)
	cancel()
	<-file.finished
	if err != nil {
		return feed, r.refuse(err)
	}
	id, offset := engine.RandomID(), int64(0)
	if feed != nil {
		id, offset = feed.Start()
		r.limitLag(ctx, feed)
	}
	n.locked(func() { r.state, r.heardAt = copying, time.Now() })
	if !r.legacy {
		err = r.write(fmt.Appendf(nil, "+FULLRESYNC %s %d\r\n", id, offset))
	}
	if err == nil {
		err = r.sendFile(ctx, file)
	}
	if err == nil {
		err = r.goOnline(ctx)
	}
	return feed, err
}

func (r *replica) writeSourceSnapshot(ctx context.Context, w io.Writer) (Feed, error) {
	if !r.NoKeys {
		return r.node.source.Snapshot(ctx, w, !r.SnapshotOnly)
	}
	libraries, err := r.node.source.Libraries()
	if r.NoFunctions {
		libraries = nil
	}
	if err == nil {
		_, err = w.Write(fileWithoutKeys(libraries))
	}
	return nil, err
}

// refuse tells the replica why it gets nothing, and returns the reason.
func (r *replica) refuse(reason error) error {
	_ = r.write([]byte("-NOMASTERLINK Can't SYNC: " + strings.Join(strings.Fields(reason.Error()), " ") + "\r\n")) // The link ends anyway.
	return reason
}
