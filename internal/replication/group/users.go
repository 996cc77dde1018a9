package group

import (
	"strings"

	"github.com/redstartdb/redstart/internal/acl"
	"github.com/redstartdb/redstart/internal/commands/aclcmd"
	"github.com/redstartdb/redstart/internal/engine"
)

// Each user that a command has changed is a piece of the group's state, which holds its rules, one
// on each line. That overrides what the member's own configuration says of the user.

const (
	userPrefix  = "user:"
	deletedUser = "deleted"
)

// users changes with the gate held exclusively.
type users struct {
	// configured has the rules from before the state overrode them.
	configured map[string]string
	// withdrawn lists the users whose state is gone. As a rule the data is being loaded and it
	// comes back, so they are left as they are until the member has caught up.
	withdrawn map[string]bool
}

func (m *Member) registerUsers() {
	m.users.withdrawn = map[string]bool{}
	m.engine.UsersChanged = m.recordUsers
	m.OnState(m.userChanged)
	m.OnView(func(c *engine.Call, _, _ *View) {
		if m.current.Load() {
			m.restoreWithdrawnUsers(c)
		}
	})
}

// noteConfiguredUsers comes before the state can change any.
func (m *Member) noteConfiguredUsers() {
	m.users.configured = map[string]string{}
	for _, user := range m.engine.ACL.Users() {
		m.users.configured[user.Name()] = rulesOf(user)
	}
}

func rulesOf(user *acl.User) string {
	if user == nil {
		return deletedUser
	}
	return strings.Join(user.Rules(), "\n")
}

// recordUsers gives the log the users that an exclusive call on the leader has changed or deleted.
func (m *Member) recordUsers(c *engine.Call, names []string) {
	for _, name := range names {
		rules := rulesOf(m.engine.ACL.User(name))
		if _, configured := m.users.configured[name]; rules == deletedUser && !configured && m.State(userPrefix+name) == "" {
			continue
		}
		m.SetState(c, userPrefix+name, rules)
	}
}

func (m *Member) userChanged(c *engine.Call, stateName, rules string) {
	name, isUser := strings.CutPrefix(stateName, userPrefix)
	switch {
	case !isUser:
	case rules == "":
		m.users.withdrawn[name] = true
	default:
		delete(m.users.withdrawn, name)
		m.setUser(c, name, rules)
	}
}

func (m *Member) restoreWithdrawnUsers(c *engine.Call) {
	for name := range m.users.withdrawn {
		rules, configured := m.users.configured[name]
		if !configured {
			rules = deletedUser
		}
		m.setUser(c, name, rules)
	}
	clear(m.users.withdrawn)
}

func (m *Member) setUser(c *engine.Call, name, rules string) {
	registry := m.engine.ACL
	var err error
	switch rules {
	case rulesOf(registry.User(name)):
		return
	case deletedUser:
		_, err = registry.Remove(name)
	default:
		_, err = registry.SetUser(name, strings.Split("reset\n"+rules, "\n")...)
	}
	if err != nil { // Its text may hold a password's hash.
		m.engine.Log.Error("this member does not understand the rules of one of the group's users, and turns the user off", "user", name)
		_, _ = registry.SetUser(name, "reset") // That rule is always valid.
	}
	aclcmd.DisconnectUnentitled(c)
}
