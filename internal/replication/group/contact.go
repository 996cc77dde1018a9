package group

import (
	"cmp"
	"strings"

	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// A Contact is where clients are told to find a member.
type Contact struct {
	Host         string
	Port         int
	Hostname     string `json:",omitempty"`
	SentinelPort int    `json:",omitempty"`
}

// ContactAt is the Contact of a member that announces nothing. For the zero Peer's address it has "?" and 0.
func ContactAt(address string) Contact {
	host, port, err := link.SplitAddress(address)
	if err != nil {
		return Contact{Host: "?"}
	}
	return Contact{Host: host, Port: port}
}

// checkAnnounced refuses names that would break the lines of CLUSTER NODES, or of an event.
func checkAnnounced(s *config.Settings) error {
	for setting, name := range map[string]string{
		"cluster-announce-ip": s.ClusterAnnounceIP, "cluster-announce-hostname": s.ClusterAnnounceHostname, "replica-announce-ip": s.ReplicaAnnounceIP,
	} {
		if len(name) > 255 || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == ',' || r == '@' }) {
			return config.Refusal{Setting: setting, Reason: "it must be an address or a host name"}
		}
	}
	return nil
}

func (m *Member) ownContact(s *config.Settings) Contact {
	listed, announcedPort := ContactAt(m.plan.self), s.ClusterAnnouncePort
	if listed.Port == s.TLSPort {
		announcedPort = cmp.Or(s.ClusterAnnounceTLSPort, announcedPort)
	}
	return Contact{
		Host:     cmp.Or(s.ClusterAnnounceIP, s.ReplicaAnnounceIP, listed.Host),
		Port:     cmp.Or(announcedPort, s.ReplicaAnnouncePort, listed.Port),
		Hostname: s.ClusterAnnounceHostname, SentinelPort: s.SentinelPort,
	}
}

// Endpoint is the host to connect to, as cluster-preferred-endpoint-type has it. If it is empty, clients use the one that they have asked.
func (c Contact) Endpoint(s *config.Settings) string {
	switch s.ClusterPreferredEndpointType {
	case "hostname":
		return cmp.Or(c.Hostname, c.Host)
	case "unknown-endpoint":
		return ""
	}
	return c.Host
}
