package server

import (
	"errors"

	"github.com/redstartdb/redstart/internal/commands"
	"github.com/redstartdb/redstart/internal/features/pubsub"
	"github.com/redstartdb/redstart/internal/replication/cluster"
	"github.com/redstartdb/redstart/internal/replication/group"
	"github.com/redstartdb/redstart/internal/replication/group/bridge"
	"github.com/redstartdb/redstart/internal/replication/group/groupcmd"
	"github.com/redstartdb/redstart/internal/replication/replica"
	"github.com/redstartdb/redstart/internal/replication/replica/replcmd"
	"github.com/redstartdb/redstart/internal/storage/vfs"
)

// assemble joins the parts that the server's mode needs, and builds its table of commands.
func (s *Server) assemble(fsys vfs.FS) error {
	e := s.Engine
	s.Replication = replica.New(e, s.Persistence)
	if err := s.openGroup(fsys); err != nil {
		return err
	}
	mode := commands.Mode{Hub: pubsub.New(e), Storage: s.Persistence, Shutdown: s.Shutdown}
	replication := replcmd.NodeHandlers(s.Replication, s.Persistence)
	if s.Group != nil {
		follower := bridge.Follow(e, s.Group)
		replication = groupcmd.ReplicationHandlers(s.Group, replication, follower.ReplicaOf)
		mode.More = groupcmd.Commands(e, s.Group, mode.Hub, follower.Subcommand())
		bridge.Serve(e, s.Group, s.Replication)
	} else {
		e.AddInfo("replication", s.Replication.Info)
	}
	if e.Config.Load().ClusterEnabled {
		node := cluster.Open(e, s.Group, mode.Hub)
		mode.Cluster, mode.Forward = node.Handlers(), node.Forward
	} else if s.Group != nil {
		cluster.RefuseState(s.Group, s.end)
	}
	mode.More = append(replcmd.Commands(s.Replication, s.Persistence, replication), mode.More...)
	return commands.Install(e, mode)
}

// openGroup makes the server a member of a group, if the settings name one.
func (s *Server) openGroup(fsys vfs.FS) (err error) {
	switch settings := s.Engine.Config.Load(); {
	case settings.Group != "":
		s.Group, err = group.Open(s.Engine, s.Persistence, group.Options{FS: fsys, Fatal: s.end})
		return err
	case settings.ClusterEnabled:
		return errors.New("cluster-enabled needs group, which may list this server alone: a cluster is made of groups, and Redstart cannot join a Redis Cluster")
	default:
		return group.RefuseMembersDirectory(fsys, settings.Dir, "start with --group")
	}
}

// recover loads the data, or starts the member that will.
func (s *Server) recover() error {
	if s.Group != nil {
		return s.Group.Start()
	}
	return s.Persistence.Recover()
}
