package aclcmd

import (
	"errors"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// LoadConfiguredUsers creates the users that the settings declare. Call it once the engine has its commands.
func LoadConfiguredUsers(e *engine.Engine) error {
	settings := e.Config.Load()
	if settings.ACLFile != "" && len(settings.Users) > 0 {
		return errors.New("users are declared both in the configuration and by aclfile: choose one")
	}
	e.ACL.GrantChannelsByDefault(settings.ACLPubSubDefault == "allchannels")
	return loadUsers(e)
}

// loadUsers replaces all users by those of the ACL file, or if there is none by those of the configuration.
func loadUsers(e *engine.Engine) error {
	settings := e.Config.Load()
	var users []acl.Definition
	for _, d := range settings.Users {
		users = append(users, acl.Definition{Name: d.Args[0], Rules: d.Args[1:], File: d.File, Line: d.Line})
	}
	if path := settings.Path(settings.ACLFile); path != "" {
		text, err := config.ReadTextFile(path)
		if err != nil {
			return err
		}
		if users, err = acl.ParseFile(path, text.Lines); err != nil {
			return err
		}
	}
	return e.ACL.Replace(users, settings.RequirePass)
}
