package engine_test

import (
	"testing"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/engine/enginetest"
	"github.com/redstartdb/redstart/internal/types/str/stringcmd"
)

func TestAccessChecksDoNotAllocate(t *testing.T) {
	if mem.Checked {
		t.Skip("the race detector makes sync.Pool drop items")
	}
	e := enginetest.New(t, stringcmd.Commands())
	user, err := e.ACL.SetUser("reader", "+@read", "~a*")
	if err != nil {
		t.Fatal(err)
	}
	c := e.Client()
	c.User = user
	c.Expect("MGET a b", "-NOPERM No permissions to access a key")
	requests := enginetest.Requests("GET a; MGET a ab")
	if n := testing.AllocsPerRun(10, func() { c.Send(requests) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
