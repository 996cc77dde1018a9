package status

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/engine/stats"
)

// The metrics are the numbers of INFO, so a new field needs no work here, but for its line in help.go.

var metricSections = strings.Fields("server clients memory persistence stats replication cpu modules commandstats errorstats latencystats keyspace")

func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	var all reading
	err := s.visit(r.Context(), func(c *engine.Call) {
		for _, section := range metricSections {
			for _, field := range c.Info(section) {
				all.addField(section, field)
			}
		}
		for id, figures := range c.Engine.Stats.ByID() {
			all.addDurations(c.Engine.Table.All()[id].FullName, figures)
		}
	})
	registry := prometheus.NewRegistry()
	if err == nil {
		err = registry.Register(all)
	}
	if err != nil {
		answer(w, err)
		return
	}
	// Error codes come from scripts, and two that are not UTF-8 may get one label. That must not lose the rest.
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}

// A reading is the metrics at one moment.
type reading []prometheus.Metric

// Describe implements prometheus.Collector. Which metrics there are depends on the moment.
func (reading) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (r reading) Collect(out chan<- prometheus.Metric) {
	for _, m := range r {
		out <- m
	}
}

var (
	validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+$`) })
	// counts matches the fields of the stats section that only ever grow.
	counts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(total|rejected|expired|evicted|keyspace|acl|sync)_|_disconnections$`)
	})
	// otherCounts only grow too, but keep the names of their fields.
	otherCounts = map[string]bool{"rdb_saves": true, "aof_rewrites": true, "aof_delayed_fsync": true, "lazyfreed_objects": true}
	flags       = map[string]float64{"ok": 1, "err": 0, "up": 1, "down": 0, "full": 0, "slow": 0, "save-failed": 0}
)

const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue

// describe takes labels as names and values in turn.
func describe(name string, labels ...string) *prometheus.Desc {
	named := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		named[labels[i]] = strings.ToValidUTF8(labels[i+1], "?")
	}
	return prometheus.NewDesc("redstart_"+name, helpOf(name), nil, named)
}

func (r *reading) add(kind prometheus.ValueType, name string, value float64, labels ...string) {
	*r = append(*r, prometheus.MustNewConstMetric(describe(name, labels...), kind, value))
}

func (r *reading) addField(section string, field stats.InfoField) {
	_, subject, _ := strings.Cut(field.Name, "_")
	for part := range strings.SplitSeq(field.Value, ",") {
		key, text, _ := strings.Cut(part, "=")
		value, _ := strconv.ParseFloat(text, 64)
		switch {
		case section == "commandstats" && key == "usec":
			r.add(counter, "command_seconds_total", value/1e6, "command", subject)
		case section == "commandstats" && strings.HasSuffix(key, "calls"):
			r.add(counter, "command_"+key+"_total", value, "command", subject)
		case section == "latencystats":
			command := strings.TrimPrefix(subject, "percentiles_usec_")
			r.add(gauge, "command_latency_seconds", value/1e6, "command", command, "percentile", strings.TrimPrefix(key, "p"))
		case section == "errorstats":
			r.add(counter, "errors_total", value, "code", subject)
		case section == "keyspace":
			r.add(gauge, "db_"+key, value, "db", strings.TrimPrefix(field.Name, "db"))
		}
	}
	r.addPlain(section, field)
}

// idDigits is the length of run and replication IDs, which may happen to look like numbers.
const idDigits = 40

func (r *reading) addPlain(section string, field stats.InfoField) {
	name := field.Name
	value, isNumber := flags[field.Value]
	if n, err := strconv.ParseFloat(field.Value, 64); err == nil && len(field.Value) < idDigits {
		value, isNumber = n, true
	}
	switch {
	case name == "redstart_version" || name == "role":
		name = strings.TrimPrefix(name, "redstart_")
		r.add(gauge, name+"_info", 1, name, field.Value)
	case !isNumber || !validName().MatchString(name):
	case section == "cpu":
		r.add(counter, name+"_seconds_total", value)
	case section == "stats" && counts().MatchString(name):
		r.add(counter, strings.TrimPrefix(name, "total_")+"_total", value)
	case otherCounts[name]:
		r.add(counter, name, value)
	default:
		r.add(gauge, name, value)
	}
}

// addDurations has the same bounds on every server, so that histograms can be summed. Each is also a bound of the engine's.
func (r *reading) addDurations(command string, figures *stats.Command) {
	const first, factor, last = 1024 * time.Nanosecond, 4, 5 * time.Second
	if figures.Calls == 0 {
		return
	}
	buckets, next, count := map[float64]uint64{}, first, uint64(0)
	for i, n := range &figures.Latencies {
		count += uint64(n)
		if figures.Latencies.Bound(i) == next && next < last {
			buckets[next.Seconds()], next = count, next*factor
		}
	}
	*r = append(*r, prometheus.MustNewConstHistogram(describe("command_duration_seconds", "command", command), count, figures.Elapsed.Seconds(), buckets))
}
