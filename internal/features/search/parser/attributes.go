package parser

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

var vectorAttributes = []string{"ef_runtime", "epsilon", "hybrid_policy", "batch_size", "rerank", "shard_k_ratio"}

// attributes reads { $name: value; ... } and applies it to a node, which may be nil.
func (p *parser) attributes(n *tree.Node) {
	p.expect(openBrace)
	for separated := true; ; separated = false {
		for p.skip(semicolon) {
			separated = true
		}
		if !separated || p.next.kind != param {
			break
		}
		name := p.take().text
		p.expect(colon)
		value := p.value(p.expect(p.terms()))
		if n != nil && p.lateErr == nil && !p.apply(n, name, value) {
			p.fail(fault.Syntax, "Invalid value (%s) for `%s`", value, name)
		}
	}
	p.expect(closeBrace)
}

func parseSwitch(value string) (on, ok bool) {
	on = value == "1" || strings.EqualFold(value, "true")
	return on, on || value == "0" || strings.EqualFold(value, "false")
}

func mark(set *map[*tree.Node]bool, n *tree.Node, value bool) {
	if *set == nil {
		*set = map[*tree.Node]bool{}
	}
	(*set)[n] = value
}

// apply reports whether the value is one that the attribute can have.
func (p *parser) apply(n *tree.Node, name, value string) (ok bool) {
	switch lower := strings.ToLower(name); {
	case value == "":
		return false
	case lower == "slop":
		slop, err := strconv.Atoi(value)
		n.Slop = min(slop, math.MaxInt32)
		return err == nil && slop >= tree.NoSlop
	case lower == "inorder":
		n.InOrder, ok = parseSwitch(value)
		mark(&p.ordered, n, true)
		return ok
	case lower == "weight":
		if p.Unweighted {
			p.fail(fault.WeightNotAllowed, "Weight attributes are not allowed")
		}
		n.Weight, ok = ParseNumber(value)
		return ok && n.Weight >= 0
	case lower == "phonetic":
		on, ok := parseSwitch(value)
		mark(&p.phonetic, n, on)
		return ok
	case n.Vector != nil && lower == "yield_distance_as":
		given := n.Vector.DistanceName
		if n.Op == tree.Nearest && n.Field >= 0 && !strings.EqualFold(given, defaultDistanceName(p.Definition.Fields[n.Field].Name)) {
			p.failLater(fault.DuplicateField, "Distance field was specified twice for vector query: %s and %s", given, value)
		}
		n.Vector.DistanceName = value
	case n.Vector != nil && slices.Contains(vectorAttributes, lower):
		p.addOption(n.Vector, name, value)
	default:
		p.fail(fault.NoOption, "Invalid attribute %s", name)
	}
	return true
}
