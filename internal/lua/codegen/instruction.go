package codegen

import lua "github.com/yuin/gopher-lua"

// An Instruction of gopher-lua's machine is one of
//
//	opcode:6 A:8 C:9 B:9
//	opcode:6 A:8 Bx:18
//
// A is a register. B and C often name either a register or, with constantFlag, a constant.
// A jump keeps its distance in Bx, plus jumpBias.
type Instruction uint32

const (
	constantFlag = 1 << 8
	maxBC        = 1<<9 - 1
	maxBx        = 1<<18 - 1
	jumpBias     = maxBx >> 1
)

func encode(op, a, b, c int) uint32 { return uint32(op<<26 | a<<18 | c<<9 | b) }

// Op returns one of gopher-lua's OP_ constants.
func (i Instruction) Op() int { return int(i >> 26) }

// A returns the first operand.
func (i Instruction) A() int { return int(i >> 18 & 0xff) }

// B returns the second operand.
func (i Instruction) B() int { return int(i & maxBC) }

// C returns the third operand.
func (i Instruction) C() int { return int(i >> 9 & maxBC) }

// A Name says how the source refers to a value, as in local 'x'. The zero Name is for a value without one.
type Name struct{ Kind, Text string }

// A Site describes one instruction, for error messages.
type Site struct {
	Instruction
	Source   string
	Line     int
	proto    *lua.FunctionProto
	operands []Name
}

// sites travels with a prototype as its last constant. The prototype's own table
// of lines holds program counters instead, as gopher-lua reveals them no other way.
type sites struct {
	lines      []int32
	operands   map[int][]Name
	innerBytes int // of a chunk; see Size
}

func (*sites) String() string       { return "sites" }
func (*sites) Type() lua.LValueType { return lua.LTUserData }

func sitesOf(proto *lua.FunctionProto) *sites {
	return proto.Constants[len(proto.Constants)-1].(*sites)
}

// Size returns the bytes that the instructions and constants of a chunk and its inner functions take.
func Size(chunk *lua.LFunction) (top, inner int) {
	return ownBytes(chunk.Proto), sitesOf(chunk.Proto).innerBytes
}

func ownBytes(proto *lua.FunctionProto) int {
	const (
		instructionBytes = 16 // with its entries in the two tables of lines
		constantBytes    = 16
	)
	return instructionBytes*len(proto.Code) + constantBytes*len(proto.Constants)
}

// SiteAt describes an instruction, given what gopher-lua reports as its line.
func SiteAt(proto *lua.FunctionProto, pc int) Site {
	all := sitesOf(proto)
	return Site{Instruction(proto.Code[pc]), proto.SourceName, int(all.lines[pc]), proto, all.operands[pc]}
}

// Operand names an operand of an operator, or for zero the function that is called or the value that is indexed.
func (s Site) Operand(i int) Name {
	if i >= len(s.operands) {
		return Name{}
	}
	return s.operands[i]
}

// Value returns the register or constant that an operand stands for. The site's function must be the one running on L.
func (s Site) Value(L *lua.LState, operand int) lua.LValue {
	if operand&constantFlag != 0 {
		return s.proto.Constants[operand&^constantFlag]
	}
	return L.Get(operand + 1)
}
