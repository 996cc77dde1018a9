package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redstartdb/redstart/internal/base/pace"
	"github.com/redstartdb/redstart/internal/protocol/client"
)

const (
	reconnectPause    = 500 * time.Millisecond
	statRow           = "%-10v %-8v %-7v %-7v %-19v %v\n"
	statRowsPerHeader = 20
)

// poll runs a command that is safe to repeat, and waits for the server if it has gone away.
// The duration is that of the round trip that succeeded.
func (s *session) poll(ctx context.Context, args ...string) (client.Value, time.Duration, error) {
	for warned := false; ; warned = true {
		err := s.connect(ctx)
		if err == nil {
			start := time.Now()
			var reply client.Value
			if reply, err = s.do(args...); s.conn != nil && !strings.HasPrefix(reply.Text, "LOADING ") {
				return reply, time.Since(start), err
			}
		}
		if !warned {
			warn("\nWaiting for the server: " + err.Error())
		}
		if err := pace.Sleep(ctx, reconnectPause); err != nil {
			return client.Value{}, 0, err
		}
	}
}

// stat prints a row from INFO at each interval.
func (s *session) stat(ctx context.Context) error {
	var previous int
	for row := 0; row != s.opts.times(forever); row++ {
		if row > 0 {
			if err := pace.Sleep(ctx, cmp.Or(s.opts.interval, time.Second)); err != nil {
				return err
			}
		}
		reply, _, err := s.poll(ctx, "INFO")
		if err != nil {
			return err
		}
		info, keys := parseInfo(reply.Text)
		requests, _ := strconv.Atoi(info["total_commands_processed"])
		if row == 0 || requests < previous { // The count starts again with the server.
			previous = requests
		}
		if row%statRowsPerHeader == 0 {
			s.out.printf(statRow, "keys", "mem", "clients", "blocked", "requests", "connections")
		}
		s.out.printf(statRow, keys, info["used_memory_human"], info["connected_clients"], info["blocked_clients"],
			fmt.Sprintf("%d (+%d)", requests, requests-previous), info["total_connections_received"])
		if err := s.out.flush(); err != nil {
			return err
		}
		previous = requests
	}
	return nil
}

// parseInfo returns the fields of INFO, and the number of keys in all databases.
func parseInfo(text string) (fields map[string]string, keys int) {
	fields = map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
		var db, count int
		if _, err := fmt.Sscanf(line, "db%d:keys=%d", &db, &count); err == nil {
			keys += count
		}
	}
	return fields, keys
}
