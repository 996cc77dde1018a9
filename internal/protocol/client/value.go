package client

// A Kind is the type of a reply, named by its first byte on the wire.
type Kind byte

// The kinds of reply. RESP2's null string and null array are read as Null, and RESP3's blob error as Error.
const (
	Status    Kind = '+'
	Error     Kind = '-'
	Integer   Kind = ':'
	Bulk      Kind = '$'
	Array     Kind = '*'
	Null      Kind = '_'
	Bool      Kind = '#'
	Double    Kind = ','
	BigNumber Kind = '('
	Verbatim  Kind = '='
	Map       Kind = '%'
	Set       Kind = '~'
	Push      Kind = '>'
)

// A Value is one reply. It owns its memory.
type Value struct {
	Kind  Kind
	Text  string  // Strings (a Verbatim without its format), errors, and numbers as they were sent.
	Int   int64   // An Integer, or a Bool as 0 or 1.
	Elems []Value // Aggregates. A Map's keys and values alternate, as they do in RESP2.
}

// A ReplyError is an error reply, without the leading '-'. The connection is still usable after one.
type ReplyError string

func (e ReplyError) Error() string { return string(e) }

// Err returns a ReplyError if v is an error reply, and nil otherwise.
func (v Value) Err() error {
	if v.Kind == Error {
		return ReplyError(v.Text)
	}
	return nil
}

// IsAggregate reports whether v is of a kind that has elements.
func (v Value) IsAggregate() bool {
	return v.Kind == Array || v.Kind == Map || v.Kind == Set || v.Kind == Push
}

// At returns element i, or a Null if there is none.
func (v Value) At(i int) Value {
	if i >= len(v.Elems) {
		return Value{Kind: Null}
	}
	return v.Elems[i]
}

// Get returns the value of a key in a map or in an array of keys and values, or a Null if there is none.
func (v Value) Get(key string) Value {
	for i := 0; i < len(v.Elems); i += 2 {
		if v.Elems[i].Text == key {
			return v.At(i + 1)
		}
	}
	return Value{Kind: Null}
}

// Strings returns the Text of each element.
func (v Value) Strings() []string {
	texts := make([]string, len(v.Elems))
	for i, elem := range v.Elems {
		texts[i] = elem.Text
	}
	return texts
}
