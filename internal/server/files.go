package server

import (
	"fmt"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/openfiles"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/replication/replica"
)

// reservedFiles is how many open files are not for clients.
func reservedFiles(settings *config.Settings) int {
	files := openfiles.Own + openfiles.Refused + openfiles.Migrate
	if settings.HTTPAddr != "" {
		files += openfiles.HTTP
	}
	if settings.Group != "" {
		return files + 2*openfiles.Members()
	}
	return files + replica.MaxOpenFiles
}

// fitMaxClients keeps maxclients within the limit on open files.
func (s *Server) fitMaxClients() error {
	settings, limit := s.Engine.Config, openfiles.Limit()
	s.clientFiles, s.refusing = limit-reservedFiles(settings.Load()), openfiles.NewShare(openfiles.Refused)
	if s.clientFiles < 1 {
		return fmt.Errorf("the limit of %d open files is too low; raise it with ulimit -n", limit)
	}
	most := strconv.Itoa(s.clientFiles)
	settings.OnChange(func(_, next *config.Settings) error {
		if next.MaxClients <= s.clientFiles {
			return nil
		}
		return config.Refusal{Setting: "maxclients", Reason: "The operating system is not able to handle the specified number of clients, try with " + most}
	})
	if settings.Load().MaxClients <= s.clientFiles {
		return nil
	}
	s.log.Warn("maxclients is lowered to fit the limit on open files; raise that with ulimit -n", "maxclients", most, "files", limit)
	return settings.Set("maxclients", most)
}
