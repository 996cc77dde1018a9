package jsoncmd_test

import (
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/redstarttest"
)

func TestWideningArraysAsksForMemory(t *testing.T) {
	s := redstarttest.Run(t)
	c, err := client.Dial(t.Context(), "tcp", s.Addr(), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = c.Close() }()
	expect := func(command, want string) {
		t.Helper()
		if reply, _ := c.Do(strings.Fields(command)...); !strings.HasPrefix(reply.Text, want) {
			t.Errorf("%.40s gives %.40v, want %s", command, reply, want)
		}
	}
	floats := func(n int) string { return "[" + strings.Repeat("0.1,", n) + "2.5]" }
	expect("JSON.SET one $ "+floats(1e6)+" FPHA FP16", "OK")
	expect("JSON.SET many $ ["+strings.Repeat(floats(999)+",", 999)+"[]] FPHA FP16", "OK")
	expect("CONFIG SET maxmemory 6mb", "OK")
	for _, command := range []string{
		"JSON.SET one $[7] 1e300", "JSON.MERGE one $[7] true", "JSON.MSET one $[7] null", "JSON.NUMMULTBY one $[7] 1e30", "JSON.CLEAR one $[7]",
		"JSON.ARRAPPEND one $ 2.5 []", "JSON.ARRINSERT one $ 0 1", "JSON.SET many $[*][0] 1e300", "JSON.ARRAPPEND many $[*] null",
	} {
		expect(command, "OOM")
	}
	expect("JSON.SET one $[7] 2.5", "OK")
	expect("JSON.NUMINCRBY one $[7] 1", "[3.5]")
}
