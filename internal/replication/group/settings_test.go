package group

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/config"
)

func TestSettings(t *testing.T) {
	const local, remote = "--group 127.0.0.1:7001,127.0.0.1:7002", "--group 127.0.0.1:7001,192.0.2.1:7001"
	for flags, want := range map[string]string{
		"--port 7002 " + local:                                     "127.0.0.1:7002 <nil>",
		"--port 7003 " + local:                                     "cannot tell which",
		"--port 7003 --group-address 127.0.0.1:7001 " + local:      "127.0.0.1:7001 <nil>",
		"--group-address 127.0.0.1:7009 " + local:                  "is not in the list",
		"--port 7001 --replicaof 127.0.0.1 1 " + local:             "cannot be a replica",
		"--port 7001 " + remote:                                    "set group-secret or group-tls",
		"--port 7001 --group-secret sixteen-letters! " + remote:    "127.0.0.1:7001 <nil>",
		"--port 7001 --group-secret short " + remote:               "at least 16",
		"--port 7001 --group-tls yes " + remote:                    "needs tls-cert-file",
		"--port 7001 --group-tls yes --group-secret some " + local: "choose one",
		"--group 127.0.0.1:7001,127.0.0.1:7001":                    "listed twice",
		"--group 127.0.0.1":                                        "is not host:port",
		"--group 127.0.0.1:60000":                                  "from 1 to 55535",
		"--group ,":                                                "cannot tell which",
	} {
		store, err := config.Parse(strings.Fields(flags))
		if err != nil {
			t.Fatal(err)
		}
		if p, err := readPlan(store.Load()); !strings.Contains(fmt.Sprint(p.self, " ", err), want) {
			t.Errorf("%s: got %q and %v, want %q", flags, p.self, err, want)
		}
	}
}

func FuzzParseList(f *testing.F) {
	f.Add("a:1, [::1]:2 b:3,")
	f.Fuzz(func(t *testing.T, text string) {
		listed, err := parseList(text)
		if again, _ := parseList(strings.Join(listed, ",")); err == nil && len(again) != len(listed) {
			t.Errorf("%q became %q", listed, again)
		}
	})
}
