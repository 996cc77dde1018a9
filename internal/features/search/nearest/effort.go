package nearest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/features/search/fault"
	"github.com/redstartdb/redstart/internal/features/search/schema"
	"github.com/redstartdb/redstart/internal/features/search/tree"
)

// An Effort is how hard a search tries.
type Effort struct {
	Breadth int
	Exact   bool
}

// A Kind of query decides which options it may have.
type Kind uint8

// The kinds.
const (
	Plain Kind = iota
	Filtered
	Range
)

func optionError(code fault.Code, text string) error {
	return code.Errorf("%s (Error parsing vector similarity parameters)", text)
}

var (
	errUnknown     = optionError(fault.NoOption, "Invalid option")
	errRepeated    = optionError(fault.DuplicateParameter, "Parameter was specified twice")
	errBadValue    = optionError(fault.BadValue, "Invalid value was given")
	errNotFiltered = optionError("SEARCH_HYBRID_ATTR_NON_HYBRID", "hybrid query attributes were sent for a non-hybrid query")
	errNotRange    = optionError("SEARCH_RANGE_ATTR_NON_RANGE", "range query attributes were sent for a non-range query")
	errBadPolicy   = optionError("SEARCH_HYBRID_POLICY_BAD", "invalid hybrid policy was given")
	errNoBatches   = optionError("SEARCH_ADHOC_BATCH_SIZE_IRRELEVANT", "'batch size' is irrelevant for the selected policy")
	errNoWalk      = optionError("SEARCH_ADHOC_EF_RUNTIME_IRRELEVANT", "'EF_RUNTIME' is irrelevant for the selected policy")
)

// ParseEffort checks the options of a query as Redis does. Only the breadth and the policy ADHOC_BF have any effect.
func ParseEffort(field *schema.VectorOptions, kind Kind, options []tree.Option) (e Effort, err error) {
	e.Breadth = field.EFRuntime
	var given []string
	for _, o := range options {
		name := strings.ToUpper(o.Name)
		if slices.Contains(given, name) {
			return e, errRepeated
		}
		if err := e.set(field.Algorithm, kind, name, o.Value); err != nil {
			return e, err
		}
		given = append(given, name)
	}
	switch {
	case e.Exact && slices.Contains(given, "BATCH_SIZE"):
		return e, errNoBatches
	case e.Exact && slices.Contains(given, "EF_RUNTIME"):
		return e, errNoWalk
	}
	return e, nil
}

func (e *Effort) set(algorithm schema.Algorithm, kind Kind, name, value string) (err error) {
	isOneOf := func(words ...string) bool { return slices.Contains(words, strings.ToUpper(value)) }
	switch vamana := algorithm == schema.Vamana; {
	case name == "EF_RUNTIME" && algorithm == schema.HNSW && kind != Range, name == "SEARCH_WINDOW_SIZE" && vamana:
		e.Breadth, err = parsePositive(value)
	case (name == "BATCH_SIZE" || name == "HYBRID_POLICY") && kind != Filtered:
		err = errNotFiltered
	case name == "BATCH_SIZE", name == "SEARCH_BUFFER_CAPACITY" && vamana:
		_, err = parsePositive(value)
	case name == "HYBRID_POLICY":
		if e.Exact = isOneOf("ADHOC_BF"); !e.Exact && !isOneOf("BATCHES") {
			err = errBadPolicy
		}
	case name == "USE_SEARCH_HISTORY" && vamana:
		if !isOneOf("ON", "OFF", "AUTO") {
			err = errBadValue
		}
	case name == "EPSILON" && algorithm != schema.FlatIndex:
		if epsilon, _ := strconv.ParseFloat(value, 64); kind != Range {
			err = errNotRange
		} else if !(epsilon > 0) {
			err = errBadValue
		}
	case name == "SHARD_K_RATIO" && kind != Range:
		err = CheckShardRatio(value)
	default:
		err = errUnknown
	}
	return err
}

func parsePositive(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n <= 0 {
		return 0, errBadValue
	}
	return n, nil
}

// CheckShardRatio checks the value of SHARD_K_RATIO. Every group of a cluster finds all K whatever it says.
func CheckShardRatio(text string) error {
	ratio, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return fault.BadQuery.Errorf("Invalid shard k ratio value '%s'", text)
	}
	if !(ratio > 0 && ratio <= 1) {
		return fault.BadQuery.Errorf("Invalid shard k ratio value: Shard k ratio must be greater than 0 and at most 1 (got %g)", ratio)
	}
	return nil
}
