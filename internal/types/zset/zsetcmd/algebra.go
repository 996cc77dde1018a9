package zsetcmd

import (
	"math"
	"slices"

	"github.com/redstartdb/redstart/internal/base/number"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/keyspace/value"
	"github.com/redstartdb/redstart/internal/types/set"
	"github.com/redstartdb/redstart/internal/types/zset"
)

type operation uint8

const (
	union operation = iota
	intersection
	difference
)

// An output is what becomes of the result of an operation.
type output uint8

const (
	listed output = iota
	stored
	counted
)

// An algebraForm is what a command's name says about it.
type algebraForm struct {
	operation operation
	output    output
}

type algebraQuery struct {
	inputs     []zset.Input
	aggregate  zset.Aggregate
	withScores bool
	limit      int64
}

// plainSet lets a set be an input.
type plainSet struct{ set.Set }

func (p plainSet) All(yield func([]byte) bool) {
	var digits value.Digits
	p.Set.All(func(e value.Element) bool { return yield(e.Bytes(&digits)) })
}

// openInputs opens the keys that follow their number, which is at an index.
func openInputs(c *engine.Call, at int) ([]zset.Input, error) {
	n, err := c.Int(at)
	switch {
	case err != nil:
		return nil, err
	case n < 1:
		return nil, engine.Errorf("ERR at least 1 input key is needed for '%s' command", c.Command.Name)
	case n >= int64(len(c.Args)-at):
		return nil, engine.ErrSyntax
	}
	inputs := make([]zset.Input, n)
	for i := range inputs {
		k, err := c.Read(at+1+i, engine.AnyType)
		if err != nil {
			return nil, err
		}
		switch k.Type() {
		case value.ZSet, value.None:
			inputs[i] = zset.Input{Sorted: zset.Of(&k.Cell), Weight: 1}
		case value.Set:
			inputs[i] = zset.Input{Plain: plainSet{set.Of(&k.Cell)}, Weight: 1}
		default:
			return nil, engine.ErrWrongType
		}
	}
	return inputs, nil
}

var aggregateNames = []string{zset.Sum: "sum", zset.Min: "min", zset.Max: "max", zset.Count: "count"}

func (q *algebraQuery) parseOptions(c *engine.Call, i int, form algebraForm) (err error) {
	scored := form.operation != difference && form.output != counted
	for ; i < len(c.Args) && err == nil; i++ {
		switch left := len(c.Args) - i - 1; {
		case scored && left >= len(q.inputs) && c.Is(i, "weights"):
			err = q.parseWeights(c.Args[i+1:])
			i += len(q.inputs)
		case scored && left > 0 && c.Is(i, "aggregate"):
			i++
			found := slices.IndexFunc(aggregateNames, func(name string) bool { return c.Is(i, name) })
			if q.aggregate = zset.Aggregate(found); found < 0 {
				return engine.ErrSyntax
			}
		case form.output == listed && c.Is(i, "withscores"):
			q.withScores = true
		case form.output == counted && left > 0 && c.Is(i, "limit"):
			i++
			q.limit, err = c.IntBetween(i, 0, math.MaxInt64, engine.Error("ERR LIMIT can't be negative"))
		default:
			return engine.ErrSyntax
		}
	}
	return err
}

func (q *algebraQuery) parseWeights(args [][]byte) error {
	for i := range q.inputs {
		weight, ok := number.ParseFloat(args[i])
		if !ok {
			return engine.Error("ERR weight value is not a float")
		}
		q.inputs[i].Weight = weight
	}
	return nil
}

func (form algebraForm) run(c *engine.Call) (err error) {
	var q algebraQuery
	at := 1
	if form.output == stored {
		at = 2
	}
	if q.inputs, err = openInputs(c, at); err != nil {
		return err
	}
	if err := q.parseOptions(c, at+1+len(q.inputs), form); err != nil {
		return err
	}
	b := NewBuilder(c)
	defer b.Release()
	switch {
	case form.output == counted:
		c.Reply.Int(b.CountCommon(q.inputs, int(q.limit)))
		return nil
	case form.operation == union:
		b.Union(q.inputs, q.aggregate)
	case form.operation == intersection:
		b.Intersect(q.inputs, q.aggregate)
	default:
		b.Difference(q.inputs)
	}
	if form.output == stored {
		return Store(c, 1, b, c.Command.Name)
	}
	if err := reserveSort(c, b); err != nil {
		return err
	}
	b.Sorted(startList(c.Reply, b.Len(), q.withScores).add)
	return nil
}
