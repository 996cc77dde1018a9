package rdb

import "fmt"

// A module's data opens with a 64-bit length: a name of nine 6-bit letters, then a 10-bit version.
// Tagged operands follow, so that it can be passed over without the module.
const (
	moduleEnd = iota
	moduleSigned
	moduleUnsigned
	moduleFloat
	moduleDouble
	moduleString
)

func moduleName(id uint64) []byte {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	name := make([]byte, 9)
	for i := range name {
		name[i] = letters[id>>(58-6*i)&63]
	}
	return name
}

func skipModuleData(s *source) {
	for s.err == nil {
		s.release()
		switch s.length() {
		case moduleEnd:
			return
		case moduleSigned, moduleUnsigned:
			s.length()
		case moduleFloat:
			s.bytes(4)
		case moduleDouble:
			s.bytes(8)
		case moduleString:
			s.skipString()
		default:
			s.corrupt("unknown operand in module data")
		}
	}
}

// describeType names the type of a value that cannot be read, and that s is positioned at.
func describeType(s *source, enc Encoding, version Version) string {
	switch {
	case enc == encModule || enc == encModuleOld:
		return fmt.Sprintf("module type %s", moduleName(s.length()))
	case enc == encArray && version != valkeyVersion:
		return "type array"
	}
	return fmt.Sprintf("unknown type %d", enc)
}
