package engine

import (
	"errors"
	"fmt"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/config"
)

// Seal applies the settings that refer to commands: rename-command and the
// users. Call it once the Table is complete, and before any client connects.
func (e *Engine) Seal() (err error) {
	settings := e.Config.Load()
	for _, d := range settings.Renames {
		if e.Visible, err = e.Visible.Renamed(d.Args[0], d.Args[1]); err != nil {
			return fmt.Errorf("%s:%d: rename-command: %w", d.File, d.Line, err)
		}
	}
	if settings.ACLFile != "" && len(settings.Users) > 0 {
		return errors.New("users are declared both in the configuration and by aclfile: choose one")
	}
	e.ACL.GrantChannelsByDefault(settings.ACLPubSubDefault == "allchannels")
	return e.LoadUsers()
}

// LoadUsers replaces all users by those of the ACL file, or if there is none by those of the configuration.
func (e *Engine) LoadUsers() error {
	settings := e.Config.Load()
	var users []acl.Definition
	for _, d := range settings.Users {
		users = append(users, acl.Definition{Name: d.Args[0], Rules: d.Args[1:], File: d.File, Line: d.Line})
	}
	if path := settings.Path(settings.ACLFile); path != "" {
		lines, err := config.ReadLines(path)
		if err != nil {
			return err
		}
		if users, err = acl.ParseFile(path, lines); err != nil {
			return err
		}
	}
	return e.ACL.Replace(users, settings.RequirePass)
}
