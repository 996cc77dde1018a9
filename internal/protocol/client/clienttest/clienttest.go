// Package clienttest has what tests that talk to a server share.
package clienttest

import (
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// Dial returns a connection that is closed when the test ends.
func Dial(t testing.TB, addr string) *client.Conn {
	t.Helper()
	conn, err := client.Dial(t.Context(), "tcp", addr, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// Show writes a reply on one line, as in [a 1 [nil]].
func Show(v client.Value) string {
	if v.Kind == client.Null {
		return "nil"
	} else if !v.IsAggregate() {
		return v.Text
	}
	parts := make([]string, len(v.Elems))
	for i, element := range v.Elems {
		parts[i] = Show(element)
	}
	return "[" + strings.Join(parts, " ") + "]"
}
