package vm

import (
	"sort"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
)

// An Op is the operation of an Instruction.
type Op uint8

// The operations. A, B and C name registers unless said otherwise, and register 0 holds the running function.
// A jump skips J instructions. A count that is "plus one" is zero for "as many as there are", up to the top of the stack.
const (
	OpEntry Op = iota // starts every function, and is never run

	OpMove           // A = B
	OpConst          // A = K
	OpNewBox         // A = a box that holds A
	OpGetBox         // A = the value in box B
	OpSetBox         // the value in box B = A
	OpGetCapture     // A = capture number B
	OpGetCapturedBox // A = the value in the box that is capture number B
	OpSetCapturedBox // the reverse
	OpClosure        // A = a closure of inner function number J
	OpVararg         // A, ... = the extra arguments; B is their count plus one

	// Where K is a string, C is a guess at the position of its entry and J is its hash.
	OpGetGlobal // A = globals[K]
	OpSetGlobal // globals[K] = A
	OpGetField  // A = B[K]
	OpSetField  // B[K] = A
	OpInitField // B[K] = A, in a new table that does not have K
	OpSelf      // A, A+1 = B[K], B
	OpGetItem   // A = B[K], where K is the whole number J+1
	OpGetIndex  // A = B[C]
	OpSetIndex  // B[C] = A
	OpNewTable  // A = a table with room for J items and K entries
	OpSetList   // A[J+1], ... = A+1, ...; B is their count plus one

	OpAdd // A = B + C, and so on
	OpSub
	OpMul
	OpDiv
	OpMod
	OpPow
	OpAddK // A = B + K, and so on; if C is set, the script said K + B
	OpSubK
	OpMulK
	OpDivK
	OpModK   // K is whole and positive
	OpAddMod // OpAdd, where OpModK of the sum follows and nothing else needs the sum
	OpNegate // A = -B
	OpNot
	OpLen
	OpConcat // A = B .. ... .. C
	OpIsLess // A = B < C

	OpJump
	OpLoop      // jump back
	OpJumpIf    // jump if A is true
	OpJumpIfNot // jump if A is false
	// These jump if the outcome of a comparison is C, which is 0 or 1.
	OpEqual       // A == B
	OpEqualBits   // A == K, for a K that only equals itself; or with B set, for 0, whose sign is ignored
	OpEqualString // A == K
	OpLess        // A < B
	OpLessEqual
	OpLessK // A < K, and so on, for a number
	OpLessEqualK
	OpGreaterK
	OpGreaterEqualK

	OpForPrepare  // check the start, limit and step in A, A+1 and A+2, and jump to the loop's end
	OpForUp       // advance A by K, which is positive; within the limit, copy it to A+3 and jump
	OpFor         // the same for the step in A+2
	OpIterPrepare // look at the iterator, state and control in A, A+1 and A+2, and jump to OpIterate
	OpIterate     // A+3, ... = the iterator's results, whose count plus one is C; OpIterTest follows
	OpIterTest    // unless A+3 is nil, copy it to A+2 and jump

	OpCall       // A, ... = A(A+1, ...); B and C are the counts of arguments and results, plus one
	OpCallNative // the same for the native function K
	OpTailCall   // OpCall in place of the running function; OpReturn follows
	OpReturn     // return A, ...; B is their count plus one
	OpReturnOne  // return A, from a function without extra arguments
	OpReturnNone
)

// An Instruction carries its constant with it, so running code needs nothing but the registers.
type Instruction struct {
	Op      Op
	A, B, C uint8
	J       int32
	K       Value
}

const instructionBytes = 16

// MaxRegisters is the most registers that a function may use.
const MaxRegisters = 251

// A Proto is a compiled function.
type Proto struct {
	Chunk     *Chunk
	Code      []Instruction
	Lines     []int32       // of each instruction
	Names     []OperandName // in the order of the instructions
	Inner     []*Proto
	Captures  []Capture
	Params    int
	Registers int
	Vararg    bool
	// NeedsArg asks for Lua 5.0's table of extra arguments, in the register after the parameters.
	NeedsArg bool
}

// Bytes returns the size of the function, without those inside it.
func (p *Proto) Bytes() int {
	return mem.SizeOf[Proto]() + (instructionBytes+4)*len(p.Code) + mem.SizeOf[OperandName]()*len(p.Names)
}

// A Capture says where a new closure finds a variable: in a register, or among the captures of the function that makes
// it. The closure gets a copy. A variable that is both captured and assigned lives in a box, and the copy is of that.
type Capture struct {
	Index      uint8
	InRegister bool
}

// An OperandName says what the script calls the value in a register, for the errors of one instruction.
type OperandName struct {
	Name        string
	Instruction int32
	Register    uint8
	Kind        NameKind
}

// A NameKind is the sort of variable that an OperandName is.
type NameKind uint8

// The kinds of name.
const (
	Unnamed NameKind = iota
	LocalName
	GlobalName
	FieldName
	UpvalueName
	MethodName
)

func (k NameKind) String() string {
	return [...]string{"", "local", "global", "field", "upvalue", "method"}[k]
}

// A Chunk is the compiled form of one source.
type Chunk struct {
	// Name starts with @ or = if it is to be shown as it is, and is otherwise the source.
	Name  string
	Main  *Proto
	Bytes int

	owner   *State // until it is loaded
	handle  Value
	strings []Value    // in the owner's heap
	memory  [][]uint64 // of the strings, if there is no owner
}

// NewChunk returns a Chunk for a compiler to fill. With an owner, only that State can run it, and it is collected
// there like any object. Without, any State can, which must keep it and be Reset before it lets go of it.
func NewChunk(name string, owner *State) *Chunk { return &Chunk{Name: name, owner: owner} }

// Constant returns a string for the chunk's instructions, and its hash.
func (c *Chunk) Constant(text string) (Value, int32) {
	v, known := knownName(text)
	switch {
	case known:
	case c.owner != nil:
		v = c.owner.String(text)
		c.strings = append(c.strings, v)
	default:
		var memory []uint64
		v, memory = sharedString(text)
		c.memory = append(c.memory, memory)
		c.Bytes += 8 * len(memory)
	}
	return v, int32(v.Hash())
}

// DropMain frees the code of the top level, which must never run again.
func (c *Chunk) DropMain() {
	c.Bytes -= c.Main.Bytes()
	c.Main = &Proto{Inner: c.Main.Inner}
}

// ShortName is what messages call a chunk, in at most limit bytes.
func ShortName(name string, limit int) string {
	name = BeforeNUL(name)
	switch {
	case strings.HasPrefix(name, "="):
		return name[1:min(len(name), limit)]
	case strings.HasPrefix(name, "@") && len(name)-1 > limit-8:
		return "..." + name[len(name)-(limit-8):]
	case strings.HasPrefix(name, "@"):
		return name[1:]
	}
	end := min(len(name), limit-17)
	if i := strings.IndexAny(name[:end], "\r\n"); i >= 0 {
		end = i
	}
	if end < len(name) {
		name = name[:end] + "..."
	}
	return `[string "` + name + `"]`
}

// A site is an instruction of a running function. The zero site stands for native code.
type site struct {
	proto *Proto
	index int
}

func siteOf(pc mem.Ptr[Instruction], regs mem.Ptr[registers]) site {
	if pc == 0 {
		return site{}
	}
	proto := regs.Get()[0].function().proto.Get()
	return site{proto, int(pc-mem.PtrTo(&proto.Code[0])) / instructionBytes}
}

// appendPrefix appends what starts the message of an error at the site.
func (s site) appendPrefix(dst []byte) []byte {
	if s.proto == nil {
		return dst
	}
	dst = append(append(dst, ShortName(s.proto.Chunk.Name, 60)...), ':')
	return append(strconv.AppendInt(dst, int64(s.proto.Lines[s.index]), 10), ": "...)
}

func (s site) nameOf(register int) OperandName {
	if s.proto != nil {
		names := s.proto.Names
		first := sort.Search(len(names), func(i int) bool { return int(names[i].Instruction) >= s.index })
		for _, name := range names[first:] {
			if int(name.Instruction) > s.index {
				break
			}
			if int(name.Register) == register {
				return name
			}
		}
	}
	return OperandName{}
}
