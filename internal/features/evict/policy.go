package evict

import (
	"strings"

	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/keyspace/value"
)

// A policy says which keys may go, and how soon: the higher the score, the sooner.
type policy struct {
	onlyExpiring bool
	score        func(*keyspace.AccessClock, *value.Cell) int64 // nil if nothing may go
}

func policyOf(name string) policy {
	scope, order, _ := strings.Cut(name, "-")
	p := policy{onlyExpiring: scope == "volatile"}
	switch order {
	case "lru", "lrm":
		p.score = func(a *keyspace.AccessClock, cell *value.Cell) int64 { return a.IdleOf(cell.Access()) - a.Seconds }
	case "lfu":
		p.score = func(a *keyspace.AccessClock, cell *value.Cell) int64 { return -int64(a.FrequencyOf(cell.Access())) }
	case "ttl":
		p.score = func(_ *keyspace.AccessClock, cell *value.Cell) int64 { return -cell.ExpireAt() }
	case "random":
		p.score = func(*keyspace.AccessClock, *value.Cell) int64 { return 0 }
	}
	return p
}

func (p policy) evicts() bool { return p.score != nil }
