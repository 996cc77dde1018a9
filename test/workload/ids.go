package workload

import (
	"fmt"
	"strconv"
)

// These atoms follow a time that advances through the episode, as the ids of a stream do.
func init() {
	define(map[string]atom{
		"nextid":     delicate(nextID),
		"earlierid":  plain(earlierID),
		"futuretime": delicate(func(s *source) string { return strconv.Itoa(farFutureMillis + s.streamTime) }),
		// Once a stream's ids are ahead of the clock, * does not depend on it.
		"futurestream": fixed(func(s *source) string {
			if s.streamBase == 0 {
				return atoms["otherstream"].pick(s)
			}
			return atoms["stream"].pick(s)
		}),
	})
}

func nextID(s *source) string {
	s.streamTime += oneOf(s, 0, 1, 1, 1)
	return strconv.Itoa(s.streamBase+s.streamTime) + oneOf(s, "", "-0", "-0", "-1", "-*", "-*", "-*")
}

func earlierID(s *source) string {
	age := s.IntN(1 + min(s.streamTime, oneOf(s, 3, 10, 1000)))
	return fmt.Sprint(s.streamBase+s.streamTime-age, oneOf(s, "", "-0", "-0", "-0", "-1"))
}
