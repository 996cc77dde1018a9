package rig

import "github.com/redstartdb/redstart/internal/protocol/client"

// Write sends commands in pipelines of a depth, over a connection of its own, and fails on an error reply.
// It calls send for 0, 1, 2 and so on, which queues one command or reports that there are no more.
func (s *Server) Write(depth int, send func(conn *client.Conn, i int) bool) error {
	conn, err := s.Dial()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }() // All has been answered.
	for i, count := 0, depth; count == depth && err == nil; i += count {
		count = 0
		for count < depth && send(conn, i+count) {
			count++
		}
		err = conn.Flush()
		for left := count; left > 0 && err == nil; left-- {
			var reply client.Value
			if reply, err = conn.Receive(); err == nil {
				err = reply.Err()
			}
		}
	}
	return err
}
