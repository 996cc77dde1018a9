// Package fault has the codes that begin the errors of search commands, as on Redis 8.8.
package fault

import (
	"fmt"

	"github.com/redstartdb/redstart/internal/engine"
)

// A Code is the first word of an error.
type Code string

// The codes.
const (
	Generic         Code = "SEARCH_GENERIC"
	Syntax          Code = "SEARCH_SYNTAX"
	Arguments       Code = "SEARCH_PARSE_ARGS"
	UnknownArgument Code = "SEARCH_ARG_UNRECOGNIZED"
	Rule            Code = "SEARCH_ADD_ARGS"
	Attribute       Code = "SEARCH_ATTR_BAD"
	BadQuery        Code = "SEARCH_QUERY_BAD"
	NoProperty      Code = "SEARCH_PROP_NOT_FOUND"
	NoReducer       Code = "SEARCH_REDUCER_NOT_FOUND"
	NoDocument      Code = "SEARCH_DOC_NOT_FOUND"
	NoOption        Code = "SEARCH_OPTION_INVALID"
	BadOrder        Code = "SEARCH_ORDER_OPTION_BAD"
	KeyType         Code = "SEARCH_REDIS_KEY_TYPE_BAD"
	Path            Code = "SEARCH_PATH_BAD"
	IndexExists     Code = "SEARCH_INDEX_EXISTS"
	NoIndex         Code = "SEARCH_INDEX_NOT_FOUND"
	DocumentExists  Code = "SEARCH_DOCUMENT_EXISTS"
	Limit           Code = "SEARCH_LIMIT_OVER"
	DuplicateField  Code = "SEARCH_FIELD_DUP"
	Timeout         Code = "SEARCH_TIMEOUT"
	NoParameter     Code = "SEARCH_PARAM_NOT_FOUND"
	BadValue        Code = "SEARCH_VALUE_BAD"
	AliasConflict   Code = "SEARCH_ALIAS_CONFLICT"
	BadNumber       Code = "SEARCH_NUMERIC_VALUE_INVALID"
	BadCoordinates  Code = "SEARCH_GEO_COORDINATES_INVALID"

	DuplicateParameter Code = "SEARCH_PARAM_DUP"
	WeightNotAllowed   Code = "SEARCH_WEIGHT_NOT_ALLOWED"
	VectorNotAllowed   Code = "SEARCH_VECTOR_NOT_ALLOWED"
)

// maxQuotedBytes is how much of a user's text an error repeats.
const maxQuotedBytes = 512

// Errorf returns an error reply. Strings and byte slices among args may be users' text: long ones are cut.
func (c Code) Errorf(format string, args ...any) error {
	for i, arg := range args {
		switch text := arg.(type) {
		case string:
			args[i] = text[:min(len(text), maxQuotedBytes)]
		case []byte:
			args[i] = text[:min(len(text), maxQuotedBytes)]
		}
	}
	return engine.Error(string(c) + " " + fmt.Sprintf(format, args...))
}
