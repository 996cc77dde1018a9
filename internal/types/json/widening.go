package json

// A Widening adds up the memory that arrays of numbers take when they get a value that their form cannot hold.
type Widening struct {
	Bytes int
	last  *byte // the run that was counted last, as neighbouring changes widen it only once
}

// Set counts what Editor.Set would widen in a document.
func (w *Widening) Set(root Value, trail Trail, v Value) {
	if len(trail) > 0 {
		w.add(root.Follow(trail[:len(trail)-1]), int(trail[len(trail)-1]), v)
	}
}

// Insert counts what Editor.Insert would widen.
func (w *Widening) Insert(array Value, position int, elements Value) {
	for it, before := elements.Items(0), w.Bytes; w.Bytes == before && it.Next(); {
		w.add(array, position, it.Value)
	}
}

func (w *Widening) add(container Value, position int, v Value) {
	run, whole := container, false
	if container.tag.isNode() {
		n := container.node()
		if whole = n.isNarrow(); whole {
			position = 0
		}
		run = n.at(n.find(position)).run()
	}
	if !run.isUniform() || &run.b[0] == w.last {
		return
	}
	if _, fits := v.payloadAs(run.elementTag()); fits {
		return
	}
	count := run.Len()
	if whole {
		count = container.Len()
	}
	// A leaf adds less than a byte for each element.
	w.Bytes, w.last = w.Bytes+count*(MaxNumberBytes+1-run.elementTag().width()), &run.b[0]
}
