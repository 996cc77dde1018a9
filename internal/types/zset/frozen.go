package zset

import (
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/keyspace/value/dict"
)

// Freeze starts reading a set that is an Object, in no order. A member is valid only during its visit.
func Freeze(cell *value.Cell, visit func(member []byte, score float64)) value.Frozen {
	room := new(dict.Room)
	return cell.Object().(*large).index.Freeze(func(r dict.Record) { visit(dict.MemberIn(room, r), scoreOf(r)) })
}
