package bridge

import (
	"context"
	"errors"
	"io"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/link"
	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/storage/journal"
	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// commitService tells how far the log is committed. If its request is true, it first adds a PING.
const commitService = "bridge-commit"

// A source is the replica.Source of a member.
type source struct {
	engine *engine.Engine
	member *group.Member
}

// Serve has a Node serve its replicas from the member's log. Call it before the member starts.
func Serve(e *engine.Engine, m *group.Member, node *replica.Node) {
	s := source{e, m}
	link.HandleCall(m.Port, commitService, s.tellCommit)
	node.SetSource(s)
	e.AddInfo("replication", node.SourceInfo)
	e.AddInfo("replication", s.info)
}

func (s source) info(_ *engine.Call, info *engine.Info) {
	if log := s.member.Log(); log != nil {
		info.Int64("group_stream_offset", int64(log.End().Offset))
	}
}

// askLeader calls a service of whichever member leads. This one answers without the network.
func askLeader[Request, Answer any](ctx context.Context, m *group.Member, service string,
	answer func(context.Context, Request) (Answer, error), request Request) (Answer, error) {
	if m.Leadership() != nil {
		return answer(ctx, request)
	}
	view := m.View()
	var addresses []string
	if view.Leader.ID != 0 {
		addresses = append(addresses, view.Leader.Address)
	}
	for _, p := range view.Members {
		if p.ID != view.Leader.ID {
			addresses = append(addresses, p.Address)
		}
	}
	return group.Ask[Answer](ctx, m, addresses, service, request)
}

func (s source) tellCommit(_ context.Context, ping bool) (index uint64, _ error) {
	var leadership *group.Leadership
	s.engine.System(engine.ShardByShard, func(c *engine.Call) {
		leadership = s.member.Leadership()
		if leadership != nil && ping {
			c.Effect("PING")
		}
	})
	if leadership == nil {
		return 0, group.ErrNotLeader
	}
	err := leadership.Barrier()
	return s.member.Status().Commit, err
}

// catchUp returns once the member has every write that was acknowledged before.
func (s source) catchUp(ctx context.Context) error {
	index, err := askLeader(ctx, s.member, commitService, s.tellCommit, false)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*group.LeaderTimeout)
	defer cancel()
	if !s.member.AwaitApplied(ctx, index) {
		return errors.New("this member is far behind its group")
	}
	return nil
}

func (s source) Resume(ctx context.Context, id string, offset int64) (replica.Feed, error) {
	if id != s.member.Status().Roster.History() || offset < 0 {
		return nil, nil
	}
	if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	log := s.member.Log()
	reader, err := log.ReadOffset(uint64(offset))
	if errors.Is(err, journal.ErrGone) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s.newFeed(log, reader, offset), nil
}

// Snapshot does without a leader only for a file, which may be the last chance to save the data. The file then says so.
func (s source) Snapshot(ctx context.Context, w io.Writer, withFeed bool) (replica.Feed, error) {
	var fields []string
	if err := s.catchUp(ctx); err != nil && withFeed {
		return nil, err
	} else if err != nil {
		s.engine.Log.Warn("sending a snapshot that may lack the group's latest writes", "reason", err)
		fields = []string{rdb.BehindField, "yes"}
	}
	index, err := s.member.Snapshot(ctx, w, fields...)
	if err != nil || !withFeed {
		return nil, err
	}
	log := s.member.Log()
	reader, err := log.ReadAfter(index)
	if err != nil {
		return nil, err
	}
	return s.newFeed(log, reader, int64(reader.Point().Offset)), nil
}

func (s source) Libraries() (libraries [][]byte, err error) {
	var leadership *group.Leadership
	s.engine.System(engine.WholeKeyspace, func(c *engine.Call) {
		libraries, leadership = c.SaveState(engine.FunctionState).Libraries, s.member.Leadership()
		if leadership == nil && s.member.Leading() {
			err = group.ErrOutcomeUnknown
		}
	})
	if leadership != nil {
		err = leadership.Barrier()
	}
	return libraries, err
}
