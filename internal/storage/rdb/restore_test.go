package rdb_test

import (
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/protocol/resp"
	"github.com/redstartdb/redstart/internal/storage/rdb"
	"github.com/redstartdb/redstart/internal/types/str"
)

func TestAStringIsRestoredWholeInEitherForm(t *testing.T) {
	var restorer rdb.Restorer
	for text, command := range map[string]string{
		"": "SET", strings.Repeat("a", 63): "SET", strings.Repeat("b", 64): "SET", strings.Repeat("c", 1<<14-1): "SET",
		strings.Repeat("d", 1<<14): "RESTORE", "-7": "RESTORE", "12345678901234": "SET",
	} {
		cell := scratch().Cell()
		str.Of(cell).Set([]byte(text), 99)
		args, _, _ := (&resp.Parser{MaxBulkBytes: 1 << 20}).Parse(restorer.Append(nil, cell), nil)
		if string(args[0]) != command {
			t.Fatalf("%d bytes travel by %s, want %s", len(text), args[0], command)
		}
		got, expireAt := args[2], args[4]
		if command == "RESTORE" {
			v, err := new(rdb.Dump).Open(args[3])
			check(t, err)
			got, expireAt = v.Text(), args[2]
		}
		if string(got) != text || string(expireAt) != "99" {
			t.Errorf("%d bytes arrive as %.20q, to expire at %s", len(text), got, expireAt)
		}
	}
}
