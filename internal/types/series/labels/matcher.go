package labels

// fewConditions is how many are quicker to try one by one than through a matcher.
const fewConditions = 16

// A matcher is a Filter turned round: it looks up each label of a Set, however many conditions there are.
type matcher struct {
	names    map[string]*demands
	values   map[label]verdict
	required int // names that a Set must have
	round    int
}

// demands are the conditions on one name.
type demands struct {
	positive  Filter
	lists     int // how many of those name values
	forbidden bool
	// The last rounds in which the name came, and in which its conditions were settled.
	seen, settled int
}

type verdict struct {
	lists     int // positive conditions that have the value
	forbidden bool
}

// newMatcher asks reserve for its memory.
func newMatcher(f Filter, reserve func(bytes int) error) (*matcher, error) {
	const conditionBytes, valueBytes = 256, 128
	size := len(f) * conditionBytes
	for _, c := range f {
		size += len(c.values) * valueBytes
	}
	if err := reserve(size); err != nil {
		return nil, err
	}
	m := &matcher{names: map[string]*demands{}, values: map[label]verdict{}}
	for _, c := range f {
		m.add(c)
	}
	return m, nil
}

func (m *matcher) add(c condition) {
	d := m.names[c.name]
	if d == nil {
		d = new(demands)
		m.names[c.name] = d
	}
	if c.negated {
		d.forbidden = d.forbidden || c.anyValue
	} else if d.positive = append(d.positive, c); len(d.positive) == 1 {
		m.required++
	}
	if c.selects() {
		d.lists++
	}
	for _, value := range c.values {
		v := m.values[label{c.name, value}]
		if c.negated {
			v.forbidden = true
		} else {
			v.lists++
		}
		m.values[label{c.name, value}] = v
	}
}

func (m *matcher) matches(s Set) bool {
	m.round++
	met := 0
	for name, value := range s.All {
		d := m.names[name]
		if d == nil {
			continue
		}
		v := m.values[label{name, value}]
		if d.forbidden || v.forbidden {
			return false
		}
		if len(d.positive) == 0 || d.settled == m.round {
			continue
		}
		if v.lists < d.lists {
			if d.seen != m.round {
				d.seen = m.round
				continue
			}
			// A name that comes twice may meet some conditions with each value.
			if !d.positive.Matches(s) {
				return false
			}
		}
		d.settled = m.round
		met++
	}
	return met == m.required
}
