package console

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/redstartdb/redstart/internal/protocol/client"
)

// maxBatch keeps a request's commands from holding a server's worker for long.
const maxBatch = 2000

// The page may send only these by itself. A bar parts a command from its subcommand.
var (
	// inspections never count as a use of a key.
	inspections = strings.Fields(`INFO DBSIZE SCAN TYPE PTTL MEMORY|USAGE OBJECT|FREQ OBJECT|IDLETIME
		SLOWLOG|GET LATENCY|HISTOGRAM HOTKEYS|GET GROUP|MEMBERS CLUSTER|STATUS`)
	// valueReads would, but for CLIENT NO-TOUCH.
	valueReads = strings.Fields(`STRLEN GETRANGE HLEN HSCAN LLEN LRANGE SCARD SSCAN ZCARD ZREVRANGE XLEN XREVRANGE XINFO|GROUPS
		ARCOUNT ARSCAN JSON.TYPE JSON.GET JSON.STRLEN JSON.ARRLEN JSON.OBJLEN JSON.OBJKEYS TS.INFO TS.REVRANGE
		BF.INFO BF.EXISTS CF.INFO CF.COUNT CMS.INFO CMS.QUERY TOPK.INFO TOPK.LIST TDIGEST.INFO TDIGEST.QUANTILE
		VINFO VCARD VRANGE VGETATTR VEMB VSIM FT.SUGLEN FT.SUGGET`)
)

func isAmong(names, command []string) bool {
	return len(command) > 0 && slices.Contains(names, command[0]) && !strings.Contains(command[0], "|") ||
		len(command) > 1 && slices.Contains(names, command[0]+"|"+command[1])
}

func checkReads(batch [][]binary) ([][]string, error) {
	if len(batch) > maxBatch {
		return nil, errors.New("the request has too many commands")
	}
	commands := make([][]string, len(batch))
	for i, args := range batch {
		for _, arg := range args {
			commands[i] = append(commands[i], string(arg))
		}
		if !isAmong(inspections, commands[i]) && !isAmong(valueReads, commands[i]) {
			return nil, errors.New("the console runs such a command only when it is typed at the prompt")
		}
	}
	return commands, nil
}

// A binary is any bytes. In JSON each is the code point of its value.
type binary string

func (b binary) MarshalText() ([]byte, error) {
	points := make([]rune, len(b))
	for i := range len(b) {
		points[i] = rune(b[i])
	}
	return []byte(string(points)), nil
}

func (b *binary) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	raw := make([]byte, 0, len(text))
	for _, point := range text {
		if point > 0xff {
			return errors.New("not a byte")
		}
		raw = append(raw, byte(point))
	}
	*b = binary(raw)
	return nil
}

// encode gives a reply its form in JSON. Numbers stay text, as JavaScript would round large ones.
func encode(v client.Value) any {
	switch {
	case v.Kind == client.Null:
		return nil
	case v.Kind == client.Error:
		return map[string]binary{"error": binary(v.Text)}
	case !v.IsAggregate():
		return binary(v.Text)
	}
	elems := make([]any, len(v.Elems))
	for i, elem := range v.Elems {
		elems[i] = encode(elem)
	}
	return elems
}
