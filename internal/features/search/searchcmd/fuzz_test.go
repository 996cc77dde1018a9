package searchcmd_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/redstartdb/redstart"
)

// FuzzSearch takes a query and its options, one to a line. FT.PROFILE must agree with FT.SEARCH, and FT.EXPLAIN not fail where that does not.
func FuzzSearch(f *testing.F) {
	server, err := redstart.Start(redstart.Options{})
	must(f, err)
	f.Cleanup(func() { must(f, server.Close()) })
	var setUp [][]string
	for i, name := range []string{"hashes", "documents"} {
		s := scenario{Rand: rand.New(rand.NewPCG(1, 0)), json: i == 1, arrays: true, dialect: 2}
		create := s.create()
		create[1] = name
		setUp = append(setUp, create)
		for range 100 {
			setUp = append(setUp, s.write())
			f.Add(name, strings.Join(s.search()[2:], "\n")+s.pick("∅ ∅ ∅ ·WITHSCORES"))
		}
	}
	f.Fuzz(func(t *testing.T, index, lines string) {
		c, args := dial(t, server.Addr()), strings.Split(strings.Replace(lines, " WITHSCORES", "\nWITHSCORES\nEXPLAINSCORE", 1), "\n")
		c.send(setUp...)
		setUp = nil
		replies := c.send(
			slices.Concat([]string{"FT.SEARCH", index}, args),
			slices.Concat([]string{"FT.PROFILE", index, "SEARCH", "QUERY"}, args),
			slices.Concat([]string{"FT.EXPLAIN", index}, args),
		)
		if found := replies[0]; found.Err() == nil && !strings.Contains(strings.ToUpper(lines), "TIMEOUT") {
			if must(t, replies[2].Err()); show(found) != show(replies[1].At(0)) {
				t.Errorf("found %s, and profiled %s", show(found), show(replies[1]))
			}
		}
	})
}
