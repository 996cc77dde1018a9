package rig

import (
	"net"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/replication/group/link"
)

// MemberPorts returns n free ports for members of a group or cluster, who also listen at an offset from them.
func MemberPorts(n int) (ports []int, _ error) {
	for len(ports) < n {
		port, err := FreePort()
		if err != nil {
			return nil, err
		}
		l, err := net.Listen("tcp", loopback(port+link.PortOffset))
		if err == nil && l.Close() == nil && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	return ports, nil
}

// GroupFlags returns the flags of each member of a group.
func GroupFlags(ports ...int) []string {
	var members []string
	for _, port := range ports {
		members = append(members, loopback(port))
	}
	return []string{"--group", strings.Join(members, ",")}
}
