package acl

import (
	"slices"
	"strings"
)

// Category is a set of the groups that commands belong to, such as @read.
type Category uint64

// The categories that Redis has without modules, in the order of ACL CAT. Types define any others.
const (
	Keyspace Category = 1 << iota
	Read
	Write
	Set
	SortedSet
	List
	Hash
	String
	Array
	Bitmap
	HyperLogLog
	Geo
	Stream
	PubSub
	Admin
	Fast
	Slow
	Blocking
	Dangerous
	Connection
	Transaction
	Scripting
	Search
)

var categoryNames = strings.Fields(`keyspace read write set sortedset list hash string array bitmap
	hyperloglog geo stream pubsub admin fast slow blocking dangerous connection transaction scripting search`)

// DefineCategory returns the category with a name in lower case, which it adds if need be. It is for init functions.
func DefineCategory(name string) Category {
	if !slices.Contains(categoryNames, name) {
		categoryNames = append(categoryNames, name)
	}
	c, _ := CategoryNamed(name)
	if c == 0 {
		panic("acl: too many categories")
	}
	return c
}

// AllCategories has every category.
const AllCategories = ^Category(0)

// CategoryNamed finds a category by its name, without the @, in any case.
func CategoryNamed(name string) (c Category, ok bool) {
	i := slices.Index(categoryNames, strings.ToLower(name))
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

// Names lists the categories in c, without the @.
func (c Category) Names() []string {
	var names []string
	for i, name := range categoryNames {
		if c&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
