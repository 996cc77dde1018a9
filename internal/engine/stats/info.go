package stats

import "strconv"

// An Info is the fields of one section of INFO.
type Info []InfoField

// An InfoField is one line of INFO.
type InfoField struct{ Name, Value string }

// Text adds a field.
func (i *Info) Text(name, value string) { *i = append(*i, InfoField{name, value}) }

// Int adds a field.
func (i *Info) Int(name string, n int) { i.Int64(name, int64(n)) }

// Int64 adds a field.
func (i *Info) Int64(name string, n int64) { i.Text(name, strconv.FormatInt(n, 10)) }

// Float adds a field with two decimals.
func (i *Info) Float(name string, f float64) { i.Text(name, strconv.FormatFloat(f, 'f', 2, 64)) }

// Flag adds a field that is 1 or 0.
func (i *Info) Flag(name string, set bool) {
	if set {
		i.Text(name, "1")
	} else {
		i.Text(name, "0")
	}
}

// Bytes adds a size, and the same for people as name_human.
func (i *Info) Bytes(name string, n int64) {
	i.Int64(name, n)
	human, size := strconv.FormatInt(n, 10)+"B", float64(n)
	for units := "KMGTP"; size >= 1024 && units != ""; units = units[1:] {
		size /= 1024
		human = strconv.FormatFloat(size, 'f', 2, 64) + units[:1]
	}
	i.Text(name+"_human", human)
}
