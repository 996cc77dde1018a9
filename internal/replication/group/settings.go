package group

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/config/tlsconf"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

const minSecretBytes = 16

// A plan is what the settings say of the group.
type plan struct {
	self     string
	listed   []string // sorted; they matter only until the member has joined
	security *link.Security
}

func readPlan(s *config.Settings) (p plan, err error) {
	if s.ReplicaOf.Host != "" {
		return p, errors.New("a member of a group cannot be a replica too: remove replicaof")
	}
	if err := checkAnnounced(s); err != nil {
		return p, err
	}
	if p.listed, err = parseList(s.Group); err != nil {
		return p, fmt.Errorf("group: %w", err)
	}
	if p.self, err = findSelf(s, p.listed); err != nil {
		return p, err
	}
	p.security, err = chooseSecurity(s, p.listed)
	return p, err
}

func parseList(text string) ([]string, error) {
	listed := strings.Fields(strings.ReplaceAll(text, ",", " "))
	slices.Sort(listed)
	for i, address := range listed {
		if _, _, err := link.SplitAddress(address); err != nil {
			return nil, err
		}
		if i > 0 && address == listed[i-1] {
			return nil, fmt.Errorf("%s is listed twice", address)
		}
	}
	return listed, nil
}

func findSelf(s *config.Settings, listed []string) (string, error) {
	if s.GroupAddress != "" {
		if !slices.Contains(listed, s.GroupAddress) {
			return "", fmt.Errorf("group-address %q is not in the list of the setting group", s.GroupAddress)
		}
		return s.GroupAddress, nil
	}
	own := slices.DeleteFunc(slices.Clone(listed), func(address string) bool {
		_, port, _ := link.SplitAddress(address)
		return port != s.Port && port != s.TLSPort
	})
	if len(own) > 1 {
		own = slices.DeleteFunc(own, func(address string) bool { return !listensAt(s, address) })
	}
	if len(own) != 1 {
		return "", fmt.Errorf("cannot tell which of %s is this server, whose port is %d: list it in group, or name it with group-address",
			strings.Join(listed, ", "), cmp.Or(s.Port, s.TLSPort))
	}
	return own[0], nil
}

// listensAt reports whether the server's bind addresses include the host of a member's address.
func listensAt(s *config.Settings, address string) bool {
	host, _, _ := link.SplitAddress(address)
	ips, _ := net.LookupIP(host) // A name that does not resolve is not this server's.
	interfaces, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(ips, func(ip net.IP) bool {
		local := slices.ContainsFunc(interfaces, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
		return slices.ContainsFunc(s.Bind, func(bind string) bool {
			host := bindHost(bind)
			bound := net.ParseIP(host)
			return ip.Equal(bound) || local && (host == "" || bound.IsUnspecified())
		})
	})
}

func bindHost(bind string) string { return strings.TrimSuffix(strings.TrimPrefix(bind, "-"), "*") }

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func chooseSecurity(s *config.Settings, listed []string) (*link.Security, error) {
	switch {
	case s.GroupTLS && s.GroupSecret != "":
		return nil, errors.New("both group-secret and group-tls are set: choose one")
	case s.GroupTLS:
		return readCertificates(s)
	case len(s.GroupSecret) >= minSecretBytes:
		return link.SharedSecret(s.GroupSecret)
	case s.GroupSecret != "":
		return nil, fmt.Errorf("group-secret must have at least %d characters", minSecretBytes)
	}
	for _, address := range listed {
		if host, _, _ := link.SplitAddress(address); !isLoopback(host) {
			return nil, fmt.Errorf("%s is not a loopback address, so members must prove who they are: set group-secret or group-tls", address)
		}
	}
	return nil, nil
}

func readCertificates(s *config.Settings) (*link.Security, error) {
	incoming, outgoing, err := tlsconf.Mutual(s)
	return &link.Security{Incoming: incoming, Outgoing: outgoing}, err
}

// renewCertificates reads them again when any tls-* setting is set, even to the value that it had.
func (m *Member) renewCertificates(_, next *config.Settings) error {
	if !next.GroupTLS || !m.engine.Config.IsSetting("tls-") {
		return nil
	}
	security, err := readCertificates(next)
	if err != nil {
		m.engine.Log.Warn("cannot change the TLS settings", "error", err)
		return errors.New("the members' certificates cannot be loaded; see the log")
	}
	m.Port.SetSecurity(security)
	return nil
}

// listen opens the member port: on the bind addresses or, if anyone who reaches it is trusted, on loopback alone.
func (p *plan) listen(s *config.Settings) (listeners []net.Listener, err error) {
	host, port, _ := link.SplitAddress(p.self)
	binds := s.Bind
	if p.security == nil {
		binds = []string{host}
	}
	for _, bind := range binds {
		network := "tcp4"
		if strings.Contains(bind, ":") {
			network = "tcp6"
		}
		l, err := net.Listen(network, net.JoinHostPort(bindHost(bind), strconv.Itoa(cmp.Or(s.GroupListenPort, port+link.PortOffset))))
		if err == nil {
			listeners = append(listeners, l)
		} else if !strings.HasPrefix(bind, "-") {
			return listeners, fmt.Errorf("cannot listen for the other members: %w", err)
		}
	}
	return listeners, nil
}
