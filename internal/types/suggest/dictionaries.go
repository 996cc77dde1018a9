package suggest

import (
	"bytes"
	"fmt"

	"github.com/redstartdb/redstart/internal/storage/rdb"
)

// In a dump the dictionaries of spell checks are the data of this module: their count, and for each its name with a NUL, and its words.
const (
	DictionaryModule  = "scdtype00"
	DictionaryVersion = 1
)

// ReadDictionaries visits each word in the data of DictionaryModule. A word is valid only during its visit.
func ReadDictionaries(data []byte, visit func(dictionary string, word []byte)) error {
	v := rdb.OpenModuleAux(data)
	for count := v.Module().Unsigned(); count > 0 && v.More(); count-- {
		name := string(bytes.TrimSuffix(v.Module().Text(), []byte{0}))
		readEntries(v, WordsVersion, func(e Entry) { visit(name, e.Text) })
	}
	if v.Module().End(); !v.OK() {
		return fmt.Errorf("cannot read the dictionaries of spell checks: %w", v.Err())
	}
	return nil
}
