package infocmd

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/base/version"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/stats"
	"github.com/redstartdb/redstart/internal/keyspace"
)

func (m *meter) server(c *engine.Call, info *engine.Info) {
	now := c.Engine.Clock()
	uptime := int64(now.Sub(m.started).Seconds())
	var system unix.Utsname
	_ = unix.Uname(&system)          // On failure the fields are empty,
	executable, _ := os.Executable() // and so is this.
	info.Text("redis_version", version.Redis)
	info.Text("redstart_version", version.Number)
	commit, modified := sourceVersion()
	info.Text("redis_git_sha1", commit)
	info.Flag("redis_git_dirty", modified)
	info.Text("redis_build_id", "redstart-"+version.Number)
	info.Text("redis_mode", c.Mode())
	info.Text("os", unix.ByteSliceToString(system.Sysname[:])+" "+unix.ByteSliceToString(system.Release[:])+" "+unix.ByteSliceToString(system.Machine[:]))
	info.Int("arch_bits", bits.UintSize)
	info.Text("multiplexing_api", multiplexingAPI())
	info.Text("go_version", runtime.Version())
	info.Int("cores", runtime.GOMAXPROCS(0))
	info.Int("process_id", os.Getpid())
	info.Text("process_supervised", c.Settings.Supervisor())
	info.Text("run_id", m.runID)
	info.Int("tcp_port", cmp.Or(c.Settings.Port, c.Settings.TLSPort))
	info.Int64("server_time_usec", now.UnixMicro())
	info.Int64("uptime_in_seconds", uptime)
	info.Int64("uptime_in_days", uptime/(24*3600))
	info.Text("executable", executable)
	info.Text("config_file", c.Settings.File)
}

// sourceVersion returns the commit that the program was built from: zeros if that is unknown, as on Redis.
var sourceVersion = sync.OnceValues(func() (commit string, modified bool) {
	commit = "00000000"
	build, ok := debug.ReadBuildInfo()
	if !ok {
		return commit, false
	}
	for _, s := range build.Settings {
		switch s.Key {
		case "vcs.revision":
			commit = fmt.Sprintf("%.8s", s.Value)
		case "vcs.modified":
			modified = s.Value == "true"
		}
	}
	return commit, modified
})

func multiplexingAPI() string {
	if runtime.GOOS == "linux" {
		return "epoll"
	}
	return "kqueue"
}

// clientLoad sums up the connections.
type clientLoad struct {
	connected, postponed         int64
	bytes, mostInput, mostOutput int64
}

func measureClients(e *engine.Engine) (load clientLoad) {
	for s := range e.EachSession {
		input, output := s.InputBytes.Load(), s.Out.Queued()
		load.connected++
		load.bytes += s.HeldBytes()
		load.mostInput, load.mostOutput = max(load.mostInput, input), max(load.mostOutput, output)
		if s.Postponed() {
			load.postponed++
		}
	}
	return load
}

func clients(c *engine.Call, info *engine.Info) {
	load := measureClients(c.Engine)
	var blockingKeys, wakeIfGone int
	c.VisitAll(func(id keyspace.ShardID) {
		keys, gone := c.BlockingKeys(id)
		blockingKeys, wakeIfGone = blockingKeys+keys, wakeIfGone+gone
	})
	info.Int64("connected_clients", load.connected)
	info.Int("cluster_connections", 0) // There is no cluster bus.
	info.Int("maxclients", c.Settings.MaxClients)
	info.Int64("client_recent_max_input_buffer", load.mostInput)
	info.Int64("client_recent_max_output_buffer", load.mostOutput)
	info.Int64("blocked_clients", c.Engine.Counters.BlockedClients.Load()+load.postponed)
	info.Int64("watching_clients", c.Engine.Counters.WatchingClients.Load())
	info.Int("total_watched_keys", c.Engine.WatchedKeys())
	info.Int("total_blocking_keys", blockingKeys)
	info.Int("total_blocking_keys_on_nokey", wakeIfGone)
}

func (m *meter) stats(c *engine.Call, info *engine.Info) {
	e := c.Engine
	c.FlushStats()
	lookups := e.Stats.Lookups()
	total, perSecond := m.rates()
	info.Int64("total_connections_received", e.Counters.Connections.Load())
	info.Int64("total_commands_processed", total.commands)
	info.Int64("instantaneous_ops_per_sec", perSecond.commands)
	info.Int64("total_net_input_bytes", total.bytesIn)
	info.Int64("total_net_output_bytes", total.bytesOut)
	info.Float("instantaneous_input_kbps", float64(perSecond.bytesIn)/1024)
	info.Float("instantaneous_output_kbps", float64(perSecond.bytesOut)/1024)
	info.Int64("rejected_connections", e.Counters.RejectedConnections.Load())
	info.Int64("expired_subkeys", e.Counters.ExpiredFields.Load())
	info.Int64("expired_keys", e.Counters.ExpiredKeys.Load())
	info.Int64("evicted_keys", e.Counters.EvictedKeys.Load())
	info.Int64("evicted_clients", e.Counters.EvictedClients.Load())
	info.Int64("client_query_buffer_limit_disconnections", e.Counters.InputOverruns.Load())
	info.Int64("client_output_buffer_limit_disconnections", e.Counters.OutputOverruns.Load())
	info.Int64("keyspace_hits", lookups.Hits)
	info.Int64("keyspace_misses", lookups.Misses)
	info.Int("latest_fork_usec", 0) // The server never forks.
	info.Int("total_forks", 0)
	info.Int64("total_error_replies", e.Counters.ErrorReplies.Load())
	info.Int64("acl_access_denied_auth", e.ACL.Log.Total(acl.DeniedAuth))
	info.Int64("acl_access_denied_cmd", e.ACL.Log.Total(acl.DeniedCommand))
	info.Int64("acl_access_denied_key", e.ACL.Log.Total(acl.DeniedKey))
	info.Int64("acl_access_denied_channel", e.ACL.Log.Total(acl.DeniedChannel))
	info.Int64("acl_access_denied_db", e.ACL.Log.Total(acl.DeniedDatabase))
}

func cpu(_ *engine.Call, info *engine.Info) {
	for i, who := range []int{unix.RUSAGE_SELF, unix.RUSAGE_CHILDREN} {
		var usage unix.Rusage
		if suffix := []string{"", "_children"}[i]; unix.Getrusage(who, &usage) == nil {
			info.Text("used_cpu_sys"+suffix, fmt.Sprintf("%d.%06d", usage.Stime.Sec, usage.Stime.Usec))
			info.Text("used_cpu_user"+suffix, fmt.Sprintf("%d.%06d", usage.Utime.Sec, usage.Utime.Usec))
		}
	}
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func commandStats(c *engine.Call, info *engine.Info) {
	c.FlushStats()
	all := c.Engine.Stats.ByID()
	for _, id := range slices.Sorted(maps.Keys(all)) {
		s := all[id]
		info.Text("cmdstat_"+c.Engine.Table.All()[id].FullName, fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			s.Calls, s.Elapsed.Microseconds(), micros(s.Elapsed)/float64(max(s.Calls, 1)), s.Rejected, s.Failed))
	}
}

func errorStats(c *engine.Call, info *engine.Info) {
	counts := c.Engine.Counters.ErrorCounts()
	for _, code := range slices.Sorted(maps.Keys(counts)) {
		info.Text("errorstat_"+strings.ReplaceAll(code, ":", "_"), fmt.Sprint("count=", counts[code]))
	}
}

func latencyStats(c *engine.Call, info *engine.Info) {
	c.FlushStats()
	all := c.Engine.Stats.ByID()
	for _, id := range slices.Sorted(maps.Keys(all)) {
		if all[id].Calls == 0 || !c.Settings.LatencyTracking {
			continue
		}
		var figures []string
		for _, p := range c.Settings.LatencyTrackingInfoPercentiles {
			figures = append(figures, fmt.Sprintf("p%s=%.3f", strconv.FormatFloat(p, 'f', -1, 64), micros(percentile(all[id], p))))
		}
		info.Text("latency_percentiles_usec_"+c.Engine.Table.All()[id].FullName, strings.Join(figures, ","))
	}
}

// percentile returns a time that p percent of the calls stayed under.
func percentile(s *stats.Command, p float64) time.Duration {
	seen := int64(0)
	for i, n := range s.Latencies {
		if seen += n; n > 0 && float64(seen)*100 >= p*float64(s.Calls) {
			return s.Latencies.Bound(i)
		}
	}
	return 0
}

// databaseLoad sums up a database.
type databaseLoad struct {
	db, keys, expiring, tableBytes int
	expirySeconds                  int64 // the sum of the Unix times of expiry
	expiringHashes                 int
}

// measureDatabases returns the databases that have keys.
func measureDatabases(c *engine.Call) (loads []databaseLoad) {
	for db := range c.Engine.Keyspace.Databases() {
		if c.Engine.Keyspace.Existing(db) == nil {
			continue
		}
		load := databaseLoad{db: db}
		c.VisitAll(func(id keyspace.ShardID) {
			if part := c.Part(db, id); part != nil {
				expiring, seconds := part.Expiring()
				load.keys += part.Len()
				load.tableBytes += part.TableSize()
				load.expiring += expiring
				load.expiringHashes += part.ExpiringHashes()
				load.expirySeconds += seconds
			}
		})
		if load.keys > 0 {
			loads = append(loads, load)
		}
	}
	return loads
}

func keyspaceInfo(c *engine.Call, info *engine.Info) {
	for _, d := range measureDatabases(c) {
		averageTTL := max(d.expirySeconds/int64(max(d.expiring, 1))*1000-c.Now, 0)
		info.Text("db"+strconv.Itoa(d.db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d,subexpiry=%d", d.keys, d.expiring, averageTTL, d.expiringHashes))
	}
}
