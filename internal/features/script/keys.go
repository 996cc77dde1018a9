package script

import (
	"cmp"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/lua/syntax"
)

// A CallSite is a place where a program calls a command.
type CallSite struct {
	// Args has the text of each argument that is a literal, and nil for the others. The command's name is a literal.
	Args [][]byte
	// Open says that any number of further arguments may follow.
	Open bool

	declared     []bool // for each of Args, whether it is one of the declared keys
	restDeclared bool
}

// TouchesOnlyDeclaredKeys reports whether the source proves that every key which the program
// passes to a command is one of those that it was called with. The answer never changes, so keep it.
//
// For each call site, mayBeKey is asked about the arguments that are not declared keys. Index len(site.Args) stands
// for all further arguments of an Open site. Index 0 asks whether the command can reach keys that it does not name.
func (p *Program) TouchesOnlyDeclaredKeys(mayBeKey func(site *CallSite, index int) bool) bool {
	for _, s := range p.surveys {
		if s.opaque {
			return false
		}
		for _, site := range s.sites {
			for i, declared := range site.declared {
				if !declared && mayBeKey(site, i) {
					return false
				}
			}
			if site.Open && !site.restDeclared && mayBeKey(site, len(site.Args)) {
				return false
			}
		}
	}
	// A library's variables could carry a key from one call into the next.
	return !p.KeepsState()
}

// A survey lists the calls of commands in some code.
type survey struct {
	sites []*CallSite
	// opaque says that there may be others, or that the table of keys may change.
	opaque bool
}

// A role is what an expression is known to be.
type role uint8

const (
	unknown role = iota
	literal
	declaredKey
	// The following make code opaque if they go anywhere that the surveyor does not follow.
	keysTable
	redisTable
	commandCaller
)

type fact struct {
	role role
	text string // of a literal
}

// A surveyor walks a syntax tree. It follows values only through variables that are never assigned.
type surveyor struct {
	*survey
	facts map[*syntax.Var]fact
	// callbacks are the functions that only FCALL can call, each with a survey of its own.
	callbacks map[*syntax.Function]*survey
	isScript  bool
}

func surveyScript(chunk *syntax.Function) *survey {
	s := surveyor{survey: new(survey), facts: map[*syntax.Var]fact{}, isScript: true}
	s.statements(chunk.Body)
	return s.survey
}

// surveyLibrary returns a survey of each plainly registered function by its name, and one of all other code.
func surveyLibrary(chunk *syntax.Function) (byName map[string]*survey, rest *survey) {
	s := surveyor{survey: new(survey), facts: map[*syntax.Var]fact{}, callbacks: map[*syntax.Function]*survey{}}
	byName = map[string]*survey{}
	usedOnce := map[*syntax.Var]*syntax.Function{}
	for _, statement := range chunk.Body {
		if d, ok := statement.(*syntax.DeclareFunction); ok && d.Var.Uses == 1 && !d.Var.Assigned {
			usedOnce[d.Var] = d.Function
		}
		name, callback := registered(statement)
		f, _ := callback.(*syntax.Function)
		if local, ok := callback.(syntax.Local); ok {
			f = usedOnce[local.Var]
		}
		if name, ok := name.(syntax.String); ok && f != nil {
			// A name can appear twice if the library returns early, so its survey covers every candidate.
			byName[string(name)] = cmp.Or(byName[string(name)], new(survey))
			s.callbacks[f] = byName[string(name)]
		}
	}
	s.statements(chunk.Body)
	return byName, s.survey
}

// registered returns the arguments of a statement that calls redis.register_function.
func registered(statement syntax.Stmt) (name, callback syntax.Expr) {
	call, ok := statement.(*syntax.Call)
	if !ok || calleeName(call) != "redis.register_function" && calleeName(call) != "server.register_function" || len(call.Args) == 0 {
		return nil, nil
	}
	if len(call.Args) == 2 {
		return call.Args[0], call.Args[1]
	}
	named, ok := call.Args[0].(*syntax.Table)
	if !ok {
		return nil, nil
	}
	for _, field := range named.Fields {
		switch field.Key {
		case syntax.String("function_name"):
			name = field.Value
		case syntax.String("callback"):
			callback = field.Value
		case syntax.String("flags"), syntax.String("description"):
		default: // It might override the name.
			return nil, nil
		}
	}
	return name, callback
}

// calleeName returns "f" or "t.f" for a call of a global, or of a field of one. Globals are read-only, so the name tells what runs.
func calleeName(call *syntax.Call) string {
	if call.Method != "" {
		return ""
	}
	switch callee := call.Callee.(type) {
	case *syntax.Global:
		return callee.Name
	case *syntax.Index:
		global, isGlobal := callee.Object.(*syntax.Global)
		if field, ok := callee.Key.(syntax.String); ok && isGlobal {
			return global.Name + "." + string(field)
		}
	}
	return ""
}

func (s *surveyor) learn(v *syntax.Var, f fact) {
	if !v.Assigned {
		s.facts[v] = f
	} else if f.role >= keysTable {
		s.opaque = true
	}
}

func (s *surveyor) statements(block syntax.Block) {
	for _, statement := range block {
		s.statement(statement)
	}
}

func (s *surveyor) statement(statement syntax.Stmt) {
	switch st := statement.(type) {
	case syntax.Block:
		s.statements(st)
	case *syntax.Call:
		s.call(st)
	case *syntax.Declare:
		for i, e := range st.Values {
			if f := s.examine(e); i < len(st.Vars) {
				s.learn(st.Vars[i], f)
			}
		}
	case *syntax.DeclareFunction:
		s.use(st.Function)
	case *syntax.Assign:
		for _, target := range st.Targets {
			if index, ok := target.(*syntax.Index); ok {
				s.use(index.Object, index.Key)
			}
		}
		s.use(st.Values...)
	case *syntax.If:
		for _, branch := range st.Branches {
			s.examine(branch.Cond)
			s.statements(branch.Body)
		}
		s.statements(st.Else)
	case *syntax.While:
		s.examine(st.Cond)
		s.statements(st.Body)
	case *syntax.Repeat:
		s.statements(st.Body)
		s.examine(st.Until)
	case *syntax.NumericFor:
		s.use(st.Start, st.Limit, st.Step)
		s.statements(st.Body)
	case *syntax.GenericFor:
		s.iteration(st)
		s.statements(st.Body)
	case *syntax.Return:
		s.use(st.Values...)
	}
}

func (s *surveyor) iteration(loop *syntax.GenericFor) {
	call, ok := loop.Values[0].(*syntax.Call)
	switch {
	case !ok || len(loop.Values) > 1 || !s.readsKeys(call, "ipairs") && !s.readsKeys(call, "pairs"):
		s.use(loop.Values...)
	case len(loop.Vars) > 1:
		s.learn(loop.Vars[1], fact{role: declaredKey})
	}
}

// readsKeys reports whether a call gives the table of keys to a named library function. If so, it has been surveyed.
func (s *surveyor) readsKeys(call *syntax.Call, function string) bool {
	if len(call.Args) == 0 || calleeName(call) != function {
		return false
	}
	switch call.Args[0].(type) {
	case syntax.Local, *syntax.Global:
		if s.examine(call.Args[0]).role == keysTable {
			s.use(call.Args[1:]...)
			return true
		}
	}
	return false
}

// use surveys expressions whose values go where they are not followed.
func (s *surveyor) use(list ...syntax.Expr) {
	for _, e := range list {
		s.lose(s.examine(e))
	}
}

func (s *surveyor) lose(f fact) { s.opaque = s.opaque || f.role >= keysTable }

// examine surveys an expression, and leaves it to the caller to say where its value goes.
func (s *surveyor) examine(expr syntax.Expr) fact {
	switch e := expr.(type) {
	case syntax.String:
		return fact{literal, string(e)}
	case syntax.Number:
		if n := int32(e); syntax.Number(n) == e {
			return fact{literal, strconv.Itoa(int(n))}
		}
	case syntax.Local:
		return s.facts[e.Var]
	case syntax.Paren:
		return s.examine(e.Inner)
	case *syntax.Global:
		return s.global(e.Name)
	case *syntax.Index:
		return s.index(e)
	case *syntax.Call:
		return s.call(e)
	case *syntax.Unary:
		s.examine(e.Operand)
	case *syntax.Binary:
		s.use(e.Left, e.Right)
	case *syntax.Table:
		for _, field := range e.Fields {
			s.use(field.Key, field.Value)
		}
	case *syntax.Function:
		s.function(e)
	}
	return fact{}
}

func (s *surveyor) global(name string) fact {
	switch {
	case name == "KEYS" && s.isScript:
		return fact{role: keysTable}
	case name == "redis", name == "server":
		return fact{role: redisTable}
	case name == "_G", name == "load", name == "loadstring":
		s.opaque = true
	}
	return fact{}
}

func (s *surveyor) index(e *syntax.Index) fact {
	object, key := s.examine(e.Object), s.examine(e.Key)
	s.lose(key)
	switch {
	case object.role == keysTable:
		return fact{role: declaredKey}
	case object.role == redisTable && key.role != literal:
		s.opaque = true
	case object.role == redisTable && (key.text == "call" || key.text == "pcall"):
		return fact{role: commandCaller}
	}
	return fact{}
}

func (s *surveyor) function(f *syntax.Function) {
	outer := s.survey
	if own := s.callbacks[f]; own != nil {
		s.survey = own
		if len(f.Params) > 0 {
			s.learn(f.Params[0], fact{role: keysTable})
		}
	}
	s.statements(f.Body)
	s.survey = outer
}

func (s *surveyor) call(e *syntax.Call) fact {
	if s.readsKeys(e, "unpack") {
		return fact{role: declaredKey}
	}
	if s.readsKeys(e, "table.getn") {
		return fact{}
	}
	callee, args := s.examine(e.Callee), e.Args
	if calleeName(e) == "pcall" && len(args) > 0 {
		callee, args = s.examine(args[0]), args[1:]
	}
	if callee.role == commandCaller && e.Method == "" {
		s.command(args)
	} else {
		s.lose(callee)
		s.use(args...)
	}
	return fact{}
}

func (s *surveyor) command(args []syntax.Expr) {
	site := new(CallSite)
	for i, arg := range args {
		f := s.examine(arg)
		s.lose(f)
		if i == len(args)-1 && syntax.IsMulti(arg) {
			site.Open, site.restDeclared = true, f.role == declaredKey
			break
		}
		var text []byte
		if f.role == literal {
			text = mem.StringBytes(f.text)
			if text == nil {
				text = []byte{}
			}
		}
		site.Args, site.declared = append(site.Args, text), append(site.declared, f.role == declaredKey)
	}
	if len(site.Args) == 0 || site.Args[0] == nil {
		s.opaque = true
	}
	s.sites = append(s.sites, site)
}
