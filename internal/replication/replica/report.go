package replica

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

// WriteRole writes the reply to ROLE.
func (n *Node) WriteRole(w *resp.Writer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if l := n.link; l != nil {
		offset := int64(-1)
		if l.upstream != nil {
			offset = n.backlog.End()
		}
		w.Array(5)
		w.String("slave")
		w.String(l.master.Host)
		w.Int(l.master.Port)
		w.String(string(l.state))
		w.Int64(offset)
		return
	}
	var listed []*replica
	for _, r := range n.replicas {
		if r.state == online {
			listed = append(listed, r)
		}
	}
	w.Array(3)
	w.String("master")
	w.Int64(n.backlog.End())
	w.Array(len(listed))
	for _, r := range listed {
		w.Array(3)
		w.String(r.Address.Host)
		w.String(strconv.Itoa(r.Address.Port))
		w.String(strconv.FormatInt(max(r.acked, 0), 10))
	}
}

// Info fills INFO's section on replication.
func (n *Node) Info(c *engine.Call, info *engine.Info) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.link == nil {
		info.Text("role", "master")
	} else {
		info.Text("role", "slave")
		n.link.info(c.Settings, info)
	}
	info.Int("connected_slaves", len(n.replicas))
	if needsReplicas(c.Settings) {
		info.Int("min_slaves_good_slaves", n.conditions.Load().healthyReplicas)
	}
	for i, r := range n.replicas {
		info.Text("slave"+strconv.Itoa(i), r.describe())
	}
	info.Text("master_failover_state", n.failoverState())
	n.historyInfo(c.Settings, info)
}

func (r *replica) describe() string {
	return fmt.Sprintf("ip=%s,port=%d,state=%s,offset=%d,lag=%d", r.Address.Host, r.Address.Port, r.state, max(r.acked, 0), r.lag()/time.Second)
}

func (n *Node) failoverState() string {
	switch {
	case n.failover == nil:
		return "no-failover"
	case n.link == nil:
		return "waiting-for-sync"
	}
	return "failover-in-progress"
}

// historyInfo numbers bytes from one, as Redis does.
func (n *Node) historyInfo(settings *config.Settings, info *engine.Info) {
	start, end := n.backlog.span()
	first, firstOfOwn := int64(0), int64(-1)
	if n.active {
		first = start + 1
	}
	if n.parentID != "" {
		firstOfOwn = n.parentEnd + 1
	}
	info.Text("master_replid", n.id)
	info.Text("master_replid2", cmp.Or(n.parentID, strings.Repeat("0", idLength)))
	info.Int64("master_repl_offset", end)
	info.Int64("second_repl_offset", firstOfOwn)
	info.Flag("repl_backlog_active", n.active)
	info.Int64("repl_backlog_size", settings.ReplBacklogSize)
	info.Int64("repl_backlog_first_byte_offset", first)
	info.Int64("repl_backlog_histlen", end-start)
}

func (l *link) info(settings *config.Settings, info *engine.Info) {
	offset := l.node.backlog.End()
	status, silence, read := "down", int64(-1), offset
	if l.upstream != nil {
		status, silence, read = "up", secondsSince(time.Unix(0, l.heardAt.Load())), l.upstream.received.Load()
	}
	info.Text("master_host", l.master.Host)
	info.Int("master_port", l.master.Port)
	info.Text("master_link_status", status)
	info.Int64("master_last_io_seconds_ago", silence)
	info.Flag("master_sync_in_progress", l.state == syncing)
	info.Int64("slave_read_repl_offset", read)
	info.Int64("slave_repl_offset", offset)
	if l.state == syncing {
		info.Int64("master_sync_read_bytes", l.received.Load())
		info.Int64("master_sync_last_io_seconds_ago", secondsSince(time.Unix(0, l.heardAt.Load())))
	}
	info.Int64("master_link_"+status+"_since_seconds", secondsSince(l.changedAt))
	info.Flag("master_link_stopped", l.stopped)
	if l.lastError != nil {
		info.Text("master_link_error", strings.Join(strings.Fields(l.lastError.Error()), " "))
	}
	info.Int("slave_priority", settings.ReplicaPriority)
	info.Flag("slave_read_only", settings.ReplicaReadOnly)
	info.Flag("replica_announced", settings.ReplicaAnnounced)
}

// secondsSince is -1 for the zero time.
func secondsSince(t time.Time) int64 {
	if t.IsZero() {
		return -1
	}
	return int64(time.Since(t) / time.Second)
}

func (c *counts) info(_ *engine.Call, info *engine.Info) {
	info.Int64("total_net_repl_input_bytes", c.bytesIn.Load())
	info.Int64("total_net_repl_output_bytes", c.bytesOut.Load())
	info.Int64("sync_full", c.fullSyncs.Load())
	info.Int64("sync_partial_ok", c.resumed.Load())
	info.Int64("sync_partial_err", c.notResumed.Load())
}

func (c *counts) reset() {
	for _, count := range []*atomic.Int64{&c.bytesIn, &c.bytesOut, &c.fullSyncs, &c.resumed, &c.notResumed} {
		count.Store(0)
	}
}
