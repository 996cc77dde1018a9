package server

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

const alertsPath, dashboardPath = "../../packaging/monitoring/alerts.yml", "../../packaging/monitoring/dashboard.json"

func TestAlertsAndDashboardUseMetricsThatExist(t *testing.T) {
	s := start(t, "--http-addr", "127.0.0.1:0")
	v := visit(t, s)
	v.do("CONFIG", "SET", "appendonly", "yes")
	v.do("SET", "k", "v")
	v.fails("WRONGTYPE", "LLEN", "k")
	master, port, _ := strings.Cut(visit(t, start(t)).socket.RemoteAddr().String(), ":")
	scraped := httptest.NewRecorder()
	s.http.Handler.ServeHTTP(scraped, httptest.NewRequest("GET", "/metrics", nil))
	v.do("REPLICAOF", master, port)
	s.http.Handler.ServeHTTP(scraped, httptest.NewRequest("GET", "/metrics", nil))
	for _, path := range []string{alertsPath, dashboardPath} {
		text, err := os.ReadFile(path)
		check(t, err)
		for _, name := range regexp.MustCompile(`redstart_\w+`).FindAllString(string(text), -1) {
			if !regexp.MustCompile(`\n` + name + `[ {]`).Match(scraped.Body.Bytes()) {
				t.Errorf("%s uses %s, which is not served", filepath.Base(path), name)
			}
		}
	}
}

func TestPromtoolAcceptsAlertsAndDashboard(t *testing.T) {
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		testpeer.Missing(t, err.Error())
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	text, err := os.ReadFile(dashboardPath)
	check(t, err)
	check(t, json.Unmarshal(text, &dashboard))
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: 'panel:%d:%d', expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	queries := filepath.Join(t.TempDir(), "queries.yml")
	check(t, os.WriteFile(queries, []byte(rules), 0o600))
	if out, err := exec.Command(promtool, "check", "rules", alertsPath, queries).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
