package listcmd

import (
	"testing"

	"github.com/redstartdb/redstart/internal/engine/enginetest"
)

func TestMovingManyElements(t *testing.T) {
	for _, test := range []struct{ args, reply, source, destination string }{
		{"d LEFT LEFT", "*1 1", "*3 2 3 4", "*2 1 x"},
		{"d LEFT LEFT COUNT 2 OBO", "*2 2 1", "*2 3 4", "*3 2 1 x"},
		{"d LEFT LEFT COUNT 2 BULK", "*2 1 2", "*2 3 4", "*3 1 2 x"},
		{"d LEFT RIGHT COUNT 2 OBO", "*2 1 2", "*2 3 4", "*3 x 1 2"},
		{"d LEFT RIGHT EXACTLY 2 BULK", "*2 1 2", "*2 3 4", "*3 x 1 2"},
		{"d RIGHT LEFT COUNT 2 OBO", "*2 3 4", "*2 1 2", "*3 3 4 x"},
		{"d RIGHT LEFT COUNT 2 BULK", "*2 3 4", "*2 1 2", "*3 3 4 x"},
		{"d RIGHT RIGHT COUNT 2 OBO", "*2 4 3", "*2 1 2", "*3 x 4 3"},
		{"d RIGHT RIGHT COUNT 9 BULK", "*4 1 2 3 4", "*0", "*5 x 1 2 3 4"},
		{"d LEFT LEFT EXACTLY 5 BULK", "*-1", "*4 1 2 3 4", "*1 x"},
		{"s LEFT LEFT EXACTLY 2 OBO", "*2 2 1", "*4 2 1 3 4", "*1 x"},
		{"s LEFT LEFT COUNT 4 BULK", "*4 1 2 3 4", "*4 1 2 3 4", "*1 x"},
		{"s LEFT RIGHT COUNT 3 BULK", "*3 1 2 3", "*4 4 1 2 3", "*1 x"},
		{"d LEFT LEFT COUNT 0 OBO", "-ERR count should be greater than 0", "*4 1 2 3 4", "*1 x"},
		{"d LEFT LEFT COUNT 2", "-ERR syntax error", "*4 1 2 3 4", "*1 x"},
	} {
		c := enginetest.New(t, Commands()).Client()
		c.Do("RPUSH s 1 2 3 4; RPUSH d x")
		c.Expect("LMOVEM s "+test.args+"; LRANGE s 0 -1; LRANGE d 0 -1", test.reply+" "+test.source+" "+test.destination)
	}
}

func TestWaitingForEnoughElements(t *testing.T) {
	e := enginetest.New(t, Commands())
	three, pusher := e.Client(), e.Client()
	pusher.Expect("LMOVEM s d LEFT LEFT; MULTI; BLMOVEM s d LEFT LEFT 0; EXEC", "*0 +OK +QUEUED *1 *-1")
	three.Expect("BLMOVEM s d LEFT RIGHT 0 EXACTLY 3 BULK", "")
	pusher.Expect("RPUSH s a b; LLEN s", ":2 :2")
	e.Effects()
	pusher.Expect("RPUSH s c e; LLEN s", ":4 :1")
	if got := enginetest.Words(three.Send(nil)); got != "*3 a b c" {
		t.Errorf("the waiter got %q", got)
	}
	if got, want := e.Effects(), "*4 RPUSH s c e *1 MULTI *3 lpop s 3 *5 rpush d a b c *1 EXEC"; got != want {
		t.Errorf("effects: got %q, want %q", got, want)
	}
}
