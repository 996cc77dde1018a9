package admin

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redstartdb/redstart/internal/protocol/client"
	"github.com/redstartdb/redstart/internal/protocol/client/clienttest"
	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/testpeer"
	"github.com/redstartdb/redstart/redstarttest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type conn struct {
	*client.Conn
	t *testing.T
}

func dial(t *testing.T, addr string) conn {
	c := clienttest.Dial(t, addr)
	check(t, c.SetDeadline(time.Now().Add(time.Minute)))
	return conn{c, t}
}

// send takes commands in the form of inline requests, separated by semicolons.
func (c conn) send(commands string) {
	for command := range strings.SplitSeq(commands, ";") {
		args, _ := resp.SplitArgs([]byte(command))
		c.SendBytes(args...)
	}
	check(c.t, c.Flush())
}

// next returns the next reply with its types, or "closed".
func (c conn) next() string {
	v, err := c.Receive()
	if os.IsTimeout(err) {
		c.t.Fatal(err)
	} else if err != nil {
		return "closed"
	}
	return show(v)
}

func show(v client.Value) string {
	if !v.IsAggregate() {
		return string(v.Kind) + v.Text
	}
	var parts []string
	for _, elem := range v.Elems {
		parts = append(parts, show(elem))
	}
	return fmt.Sprintf("%c%v", v.Kind, parts)
}

// do returns the reply to the last of the commands.
func (c conn) do(commands string) (reply string) {
	c.send(commands)
	for range strings.SplitSeq(commands, ";") {
		reply = c.next()
	}
	return reply
}

func (c conn) expect(commands string, parts ...string) {
	c.t.Helper()
	got := c.do(commands)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			c.t.Errorf("%s: %q lacks %q", commands, got, part)
		}
	}
}

// await repeats a command until its reply has the part.
func (c conn) await(command, part string) {
	for !strings.Contains(c.do(command), part) {
		time.Sleep(time.Millisecond)
	}
}

func TestRepliesAgainstRedis(t *testing.T) {
	script, err := os.ReadFile("testdata/requests.txt")
	check(t, err)
	for _, hello := range []string{"HELLO 2", "HELLO 3"} {
		flags := []string{"--enable-debug-command", "yes"}
		ours, redis := dial(t, redstarttest.Run(t, flags...).Addr()), dial(t, testpeer.Redis.Start(t, flags...).Addr)
		ours.do(hello)
		redis.do(hello)
		for line := range strings.Lines(string(script)) {
			if line[0] == '#' || line[0] == '\n' {
				continue
			}
			for command := range strings.SplitSeq(strings.TrimSpace(line), "; ") {
				if got, want := ours.do(command), redis.do(command); got != want {
					t.Errorf("%s, %s:\n got %s\nwant %s", hello, command, got, want)
				}
			}
		}
	}
}
