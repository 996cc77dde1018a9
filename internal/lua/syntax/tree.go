// Package syntax parses Lua 5.1 into a tree whose names are already resolved.
package syntax

// A Var is a local variable or a parameter.
type Var struct {
	Name     string
	Owner    *Function
	Uses     int  // how often the code names it
	Captured bool // an inner function uses it
	Assigned bool // it changes after its declaration
}

// An Expr is one of the expression types below. Line fields hold the line that an error in the operation reports.
type Expr interface{ expr() }

// Expressions.
type (
	Nil    struct{}
	Bool   bool
	Number float64
	String string
	Vararg struct{}
	Local  struct{ Var *Var }
	Global struct {
		Name string
		Line int
	}
	// Paren cuts a call or ... down to one value.
	Paren struct{ Inner Expr }
	Index struct {
		Object, Key Expr
		Line        int
	}
	// Call is Callee(Args), or Callee:Method(Args) if Method is set.
	Call struct {
		Callee Expr
		Method string
		Args   []Expr
		Line   int
	}
	Unary struct {
		Op      string
		Operand Expr
		Line    int
	}
	Binary struct {
		Op          string
		Left, Right Expr
		Line        int
	}
	Table    struct{ Fields []Field }
	Function struct {
		Params []*Var
		Vararg bool
		// Arg is Lua 5.0's table of extra arguments. It holds nil in a function that uses ... instead.
		Arg      *Var
		UsesDots bool
		Body     Block
		Line     int
	}
)

// A Field is an entry of a table constructor. Key is nil for a list item.
type Field struct {
	Key, Value Expr
	Line       int
}

// A Stmt is a *Call, a Block or one of the statement types below.
type Stmt interface{ stmt() }

// Statements.
type (
	Block   []Stmt
	Declare struct {
		Vars   []*Var
		Values []Expr
	}
	// DeclareFunction brings Var into scope before its value, so that the function can call itself.
	DeclareFunction struct {
		Var      *Var
		Function *Function
	}
	Assign struct {
		Targets, Values []Expr
		Line            int
	}
	If struct {
		Branches []Branch
		Else     Block
	}
	While struct {
		Cond Expr
		Body Block
		Line int
	}
	Repeat struct {
		Body  Block
		Until Expr
		Line  int
	}
	NumericFor struct {
		Var                *Var
		Start, Limit, Step Expr
		Body               Block
		Line               int
	}
	GenericFor struct {
		Vars   []*Var
		Values []Expr
		Body   Block
		Line   int
	}
	Return struct{ Values []Expr }
	Break  struct{}
)

// A Branch is the if or an elseif of an If.
type Branch struct {
	Cond Expr
	Body Block
}

func (Nil) expr()       {}
func (Bool) expr()      {}
func (Number) expr()    {}
func (String) expr()    {}
func (Vararg) expr()    {}
func (Local) expr()     {}
func (*Global) expr()   {}
func (Paren) expr()     {}
func (*Index) expr()    {}
func (*Call) expr()     {}
func (*Unary) expr()    {}
func (*Binary) expr()   {}
func (*Table) expr()    {}
func (*Function) expr() {}

func (*Call) stmt()            {}
func (Block) stmt()            {}
func (*Declare) stmt()         {}
func (*DeclareFunction) stmt() {}
func (*Assign) stmt()          {}
func (*If) stmt()              {}
func (*While) stmt()           {}
func (*Repeat) stmt()          {}
func (*NumericFor) stmt()      {}
func (*GenericFor) stmt()      {}
func (*Return) stmt()          {}
func (Break) stmt()            {}

// IsMulti reports whether e yields any number of values at the end of a list.
func IsMulti(e Expr) bool {
	switch e.(type) {
	case *Call, Vararg:
		return true
	}
	return false
}
