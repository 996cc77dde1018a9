package rig

import "strconv"

// SyncFlags keep Redis and Valkey from waiting five seconds for more replicas, and from putting a snapshot on the replica's disk first.
var SyncFlags = []string{"--repl-diskless-sync-delay", "0", "--repl-diskless-load", "on-empty-db"}

// Follow makes the server a replica, and returns once it has loaded the master's data.
func (s *Server) Follow(master *Server) error {
	if _, err := s.Do("REPLICAOF", "127.0.0.1", strconv.Itoa(master.Port)); err != nil {
		return err
	}
	return Await("a full sync", func() (bool, error) {
		status, err := s.Info("replication", "master_link_status")
		return status == "up", err
	})
}
