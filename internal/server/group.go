package server

import (
	"errors"

	"github.com/redstartdb/redstart/internal/replication/cluster"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/groupcmd"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// openGroup makes the server a member of a group, if the settings name one.
func (s *Server) openGroup(fsys vfs.FS) (err error) {
	if settings := s.Engine.Config.Load(); settings.Group == "" && settings.ClusterEnabled {
		return errors.New("cluster-enabled needs group, which may list this server alone: a cluster is made of groups, and Redstart cannot join a Redis Cluster")
	} else if settings.Group == "" {
		return group.RefuseMembersDirectory(fsys, settings.Dir, "start with --group")
	}
	if s.Group, err = group.Open(s.Engine, s.Persistence, group.Options{FS: fsys, Fatal: s.end}); err != nil {
		return err
	}
	groupcmd.Install(s.Engine, s.Group)
	if s.Engine.Config.Load().ClusterEnabled {
		cluster.Open(s.Engine, s.Group)
	} else {
		cluster.RefuseState(s.Group, s.end)
	}
	return nil
}

// recover loads the data, or starts the member that will.
func (s *Server) recover() error {
	if s.Group != nil {
		return s.Group.Start()
	}
	return s.Persistence.Recover()
}
