package status

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/redstartdb/redstart/internal/engine/stats"
)

// The metrics are INFO in Prometheus's text format, so a new field needs no work here.

var metricSections = strings.Fields("server clients memory persistence stats replication cpu commandstats errorstats latencystats keyspace")

func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	sections, err := s.info(r.Context(), metricSections...)
	if err != nil {
		answer(w, err)
		return
	}
	all := families{}
	for _, section := range metricSections {
		for _, field := range sections[section] {
			all.addField(section, field)
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(all.text()) // The client may have left.
}

// families holds the samples of each metric, by its name. That of a counter ends in _total.
type families map[string][]string

var (
	validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+$`) })
	// counts matches the fields of the stats section that only ever grow.
	counts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(total|rejected|expired|evicted|keyspace|acl|sync)_|_disconnections$`)
	})
	flags        = map[string]float64{"ok": 1, "err": 0, "up": 1, "down": 0}
	labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
)

func label(name, value string) string {
	return name + `="` + labelEscaper.Replace(strings.ToValidUTF8(value, "?")) + `"`
}

func (f families) add(name string, value float64, labels ...string) {
	sample := "redstart_" + name
	if len(labels) > 0 {
		sample += "{" + strings.Join(labels, ",") + "}"
	}
	f[name] = append(f[name], sample+" "+strconv.FormatFloat(value, 'f', -1, 64))
}

func (f families) addField(section string, field stats.InfoField) {
	_, subject, _ := strings.Cut(field.Name, "_")
	for part := range strings.SplitSeq(field.Value, ",") {
		key, text, _ := strings.Cut(part, "=")
		value, _ := strconv.ParseFloat(text, 64)
		switch {
		case section == "commandstats" && key == "usec":
			f.add("command_seconds_total", value/1e6, label("command", subject))
		case section == "commandstats" && strings.HasSuffix(key, "calls"):
			f.add("command_"+key+"_total", value, label("command", subject))
		case section == "latencystats":
			command := strings.TrimPrefix(subject, "percentiles_usec_")
			f.add("command_latency_seconds", value/1e6, label("command", command), label("percentile", strings.TrimPrefix(key, "p")))
		case section == "errorstats":
			f.add("errors_total", value, label("code", subject))
		case section == "keyspace":
			f.add("db_"+key, value, label("db", strings.TrimPrefix(field.Name, "db")))
		}
	}
	f.addPlain(section, field)
}

func (f families) addPlain(section string, field stats.InfoField) {
	name := field.Name
	value, isNumber := flags[field.Value]
	if n, err := strconv.ParseFloat(field.Value, 64); err == nil && len(field.Value) < idDigits {
		value, isNumber = n, true
	}
	switch {
	case name == "redstart_version" || name == "role":
		name = strings.TrimPrefix(name, "redstart_")
		f.add(name+"_info", 1, label(name, field.Value))
	case !isNumber || !validName().MatchString(name):
	case section == "cpu":
		f.add(name+"_seconds_total", value)
	case section == "stats" && counts().MatchString(name):
		f.add(strings.TrimPrefix(name, "total_")+"_total", value)
	default:
		f.add(name, value)
	}
}

// idDigits is the length of run and replication IDs, which may happen to look like numbers.
const idDigits = 40

func (f families) text() []byte {
	var b bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(f)) {
		kind := "gauge"
		if strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		fmt.Fprintf(&b, "# TYPE redstart_%s %s\n%s\n", name, kind, strings.Join(f[name], "\n"))
	}
	return b.Bytes()
}
