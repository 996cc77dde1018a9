package server

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestHTTPListener(t *testing.T) {
	address := loopback(testpeer.FreePort(t))
	s := start(t, "--http-addr", address)
	get := func(path string, want int) string {
		t.Helper()
		response, err := http.Get("http://" + address + path)
		check(t, err)
		body, err := io.ReadAll(response.Body)
		check(t, err)
		if check(t, response.Body.Close()); response.StatusCode != want {
			t.Errorf("%s gave %s, want %d", path, response.Status, want)
		}
		return string(body)
	}
	v := visit(t, s)
	v.do("SET", "k", "v")
	v.fails(`A"B\`, "EVAL", `return {err = 'A"B\\ text'}`, "0")

	metrics := get("/metrics", http.StatusOK)
	for _, want := range []string{
		`redstart_command_calls_total{command="set"} 1`, `redstart_db_keys{db="0"} 1`, `redstart_errors_total{code="A\"B\\"} 1`,
		`redstart_command_duration_seconds_bucket{command="set",le="4.294967296"} 1`, "# HELP redstart_db_keys Keys in a database.",
		"# TYPE redstart_used_memory_vm_total gauge", "# TYPE redstart_current_save_keys_total gauge", "# TYPE redstart_rdb_saves counter",
		"redstart_connected_clients 1", "# TYPE redstart_commands_processed_total counter", `redstart_role_info{role="master"} 1`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}

	get("/debug/pprof/heap", http.StatusForbidden)
	check(t, s.Engine.Config.Set("http-pprof", "yes"))
	get("/debug/pprof/heap", http.StatusOK)
	get("/debug/pprof/profile?seconds=0.01", http.StatusOK)
	get("/readyz", http.StatusOK)
	check(t, s.Shutdown(t.Context(), config.ShutdownFlags{}))
	get("/readyz", http.StatusServiceUnavailable)
	get("/healthz", http.StatusOK)
}
