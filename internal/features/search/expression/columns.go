package expression

import "slices"

// maxColumnOperands bounds the time and the memory that EvalColumns takes for a row.
const maxColumnOperands = 64

// onlyNumbers reports whether a node gives a number whenever its properties are numbers.
func (n *node) onlyNumbers() bool {
	if n.operation == opLiteral && n.literal.Kind != Number || n.operation == opCall && n.function.number == nil {
		return false
	}
	return !slices.ContainsFunc(n.operands, func(operand *node) bool { return !operand.onlyNumbers() })
}

// TakesColumns reports whether EvalColumns may be tried.
func (e *Expression) TakesColumns() bool {
	return e.operands <= maxColumnOperands && e.root.onlyNumbers()
}

// EvalColumns is Eval for some rows of numbers, an operation at a time. The results are in the order of the rows, and last until
// the next call. It gives up and returns nil on meeting a NaN, which may stand for something else.
func (m *Machine) EvalColumns(e *Expression, columns [][]float64, rows []int32) []float64 {
	return m.column(e.root, columns, rows, 0)
}

// column may use the buffers from a depth on.
func (m *Machine) column(n *node, columns [][]float64, rows []int32, depth int) (out []float64) {
	if len(n.operands) == 0 {
		if depth == len(m.buffers) {
			m.buffers = append(m.buffers, nil)
		}
		m.buffers[depth] = slices.Grow(m.buffers[depth][:0], len(rows))
		out = m.buffers[depth][:len(rows)]
	} else if out = m.column(n.operands[0], columns, rows, depth); out == nil {
		return nil
	}
	switch n.operation {
	case opLiteral:
		for i := range out {
			out[i] = n.literal.Number
		}
	case opProperty:
		column := columns[n.place]
		for i, row := range rows {
			out[i] = column[row]
		}
	case opCall:
		for i, x := range out {
			out[i] = n.function.number(x)
		}
	case opNot:
		for i, x := range out {
			out[i] = truth(x == 0)
		}
	default:
		right, apply := m.column(n.operands[1], columns, rows, depth+1), n.operator.apply
		if right == nil {
			return nil
		}
		for i, x := range out {
			out[i] = apply(x, right[i])
		}
	}
	for _, x := range out {
		if x != x {
			return nil
		}
	}
	return out
}
