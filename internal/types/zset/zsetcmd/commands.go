// Package zsetcmd holds the sorted-set commands.
package zsetcmd

import (
	"slices"

	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/types/zset"
)

const popped = engine.RW | engine.Access | engine.Delete

var (
	readsKey     = engine.OneKey(1, engine.RO|engine.Access)
	readsKeys    = engine.CountedKeys(1, engine.RO|engine.Access)
	shrinksKey   = engine.OneKey(1, engine.RW|engine.Delete)
	replacesKey  = engine.OneKey(1, engine.OW|engine.Update)
	combinesKeys = slices.Concat(replacesKey, engine.CountedKeys(2, engine.RO|engine.Access))
)

// Commands declares the family.
func Commands() []*engine.Command {
	return []*engine.Command{
		{
			Name: "zadd", Arity: -4, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Update),
			Run: add(0), Prefetch: prefetchAdd(0),
			Syntax:  "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
			Summary: "Adds members or changes their scores.", Complexity: "O(log N) for each member",
		},
		{
			Name: "zincrby", Arity: 4, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: engine.OneKey(1, engine.RW|engine.Access|engine.Update),
			Run: add(zset.Increment), Prefetch: prefetchAdd(zset.Increment),
			Syntax:  "key increment member",
			Summary: "Adds to a member's score, which starts at zero.", Complexity: "O(log N)",
		},
		{
			Name: "zrem", Arity: -3, Flags: engine.Write | engine.Fast, Keys: shrinksKey,
			Run: zrem, Prefetch: prefetchPlace,
			Syntax:  "key member [member ...]",
			Summary: "Removes members.", Complexity: "O(log N) for each member",
		},
		{
			Name: "zcard", Arity: 2, Flags: engine.SharedRead | engine.Fast, Keys: engine.OneKey(1, engine.RO),
			Run:     zcard,
			Syntax:  "key",
			Summary: "Counts the members.", Complexity: "O(1)",
		},
		{
			Name: "zscore", Arity: 3, Flags: engine.SharedRead | engine.Fast, Keys: readsKey,
			Run: zscore, Prefetch: PrefetchMembers,
			Syntax:  "key member",
			Summary: "Gives a member's score.", Complexity: "O(1)",
		},
		{
			Name: "zmscore", Arity: -3, Flags: engine.SharedRead | engine.Fast, Keys: readsKey,
			Run: zmscore, Prefetch: PrefetchMembers,
			Syntax:  "key member [member ...]",
			Summary: "Gives the scores of several members.", Complexity: "O(1) for each member",
		},
		{
			Name: "zrank", Arity: -3, Flags: engine.SharedRead | engine.Fast, Keys: readsKey,
			Run: rank(false), Prefetch: prefetchPlace,
			Syntax:  "key member [WITHSCORE]",
			Summary: "Gives a member's place, counting from the lowest score.", Complexity: "O(log N)",
		},
		{
			Name: "zrevrank", Arity: -3, Flags: engine.SharedRead | engine.Fast, Keys: readsKey,
			Run: rank(true), Prefetch: prefetchPlace,
			Syntax:  "key member [WITHSCORE]",
			Summary: "Gives a member's place, counting from the highest score.", Complexity: "O(log N)",
		},
		{
			Name: "zcount", Arity: 4, Flags: engine.SharedRead | engine.Fast, Keys: readsKey,
			Run:     count(byScore),
			Syntax:  "key min max",
			Summary: "Counts the members between two scores.", Complexity: "O(log N)",
		},
		{
			Name: "zlexcount", Arity: 4, Flags: engine.SharedRead | engine.Fast, Keys: readsKey,
			Run:     count(byLex),
			Syntax:  "key min max",
			Summary: "Counts the members between two strings, where all scores are equal.", Complexity: "O(log N)",
		},
		{
			Name: "zrange", Arity: -4, Flags: engine.SharedRead, Keys: readsKey,
			Run: rangeForm{general: true}.run, Prefetch: rangeForm{general: true}.prefetch,
			Syntax:  "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
			Summary: "Lists the members between two ranks, scores or strings.", Complexity: "O(log N + M) for M members returned",
		},
		{
			Name: "zrangestore", Arity: -5, Flags: engine.Write | engine.DenyOOM, Keys: slices.Concat(replacesKey, engine.OneKey(2, engine.RO|engine.Access)),
			Run:     rangeForm{general: true, store: true}.run,
			Syntax:  "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
			Summary: "Copies a range of members to another key.", Complexity: "O(log N + M) for M members stored",
		},
		{
			Name: "zrevrange", Arity: -4, Flags: engine.SharedRead, Keys: readsKey,
			Run:     rangeForm{reverse: true}.run,
			Syntax:  "key start stop [WITHSCORES]",
			Summary: "Lists the members between two ranks, highest first.", Complexity: "O(log N + M) for M members returned",
		},
		{
			Name: "zrangebyscore", Arity: -4, Flags: engine.SharedRead, Keys: readsKey,
			Run: rangeForm{by: byScore}.run, Prefetch: rangeForm{by: byScore}.prefetch,
			Syntax:  "key min max [WITHSCORES] [LIMIT offset count]",
			Summary: "Lists the members between two scores.", Complexity: "O(log N + M) for M members returned",
		},
		{
			Name: "zrevrangebyscore", Arity: -4, Flags: engine.SharedRead, Keys: readsKey,
			Run: rangeForm{by: byScore, reverse: true}.run, Prefetch: rangeForm{by: byScore, reverse: true}.prefetch,
			Syntax:  "key max min [WITHSCORES] [LIMIT offset count]",
			Summary: "Lists the members between two scores, highest first.", Complexity: "O(log N + M) for M members returned",
		},
		{
			Name: "zrangebylex", Arity: -4, Flags: engine.SharedRead, Keys: readsKey,
			Run:     rangeForm{by: byLex}.run,
			Syntax:  "key min max [LIMIT offset count]",
			Summary: "Lists the members between two strings, where all scores are equal.", Complexity: "O(log N + M) for M members returned",
		},
		{
			Name: "zrevrangebylex", Arity: -4, Flags: engine.SharedRead, Keys: readsKey,
			Run:     rangeForm{by: byLex, reverse: true}.run,
			Syntax:  "key max min [LIMIT offset count]",
			Summary: "Lists the members between two strings, last first, where all scores are equal.", Complexity: "O(log N + M) for M members returned",
		},
		{
			Name: "zremrangebyrank", Arity: 4, Flags: engine.Write, Keys: shrinksKey,
			Run:     removeRange(byRank),
			Syntax:  "key start stop",
			Summary: "Removes the members between two ranks.", Complexity: "O(log N + M) for M members removed",
		},
		{
			Name: "zremrangebyscore", Arity: 4, Flags: engine.Write, Keys: shrinksKey,
			Run:     removeRange(byScore),
			Syntax:  "key min max",
			Summary: "Removes the members between two scores.", Complexity: "O(log N + M) for M members removed",
		},
		{
			Name: "zremrangebylex", Arity: 4, Flags: engine.Write, Keys: shrinksKey,
			Run:     removeRange(byLex),
			Syntax:  "key min max",
			Summary: "Removes the members between two strings, where all scores are equal.", Complexity: "O(log N + M) for M members removed",
		},
		{
			Name: "zpopmin", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, popped),
			Run:     lowest.pop,
			Syntax:  "key [count]",
			Summary: "Takes the members with the lowest scores.", Complexity: "O(log N + M) for M members removed",
		},
		{
			Name: "zpopmax", Arity: -2, Flags: engine.Write | engine.Fast, Keys: engine.OneKey(1, popped),
			Run:     highest.pop,
			Syntax:  "key [count]",
			Summary: "Takes the members with the highest scores.", Complexity: "O(log N + M) for M members removed",
		},
		{
			Name: "zmpop", Arity: -4, Flags: engine.Write, Keys: engine.CountedKeys(1, popped),
			Run:     zmpop,
			Syntax:  "numkeys key [key ...] <MIN | MAX> [COUNT count]",
			Summary: "Takes the lowest or highest members of the first key that has any.", Complexity: "O(K + log N + M) for K keys and M members removed",
		},
		{
			Name: "bzpopmin", Arity: -3, Flags: engine.Write | engine.Blocking | engine.Fast, Keys: engine.KeyRange(1, -2, 1, popped),
			Run:     lowest.blockingPop,
			Syntax:  "key [key ...] timeout",
			Summary: "Takes the lowest member of the first key that has one, or waits for one.", Complexity: "O(K + log N) for K keys",
		},
		{
			Name: "bzpopmax", Arity: -3, Flags: engine.Write | engine.Blocking | engine.Fast, Keys: engine.KeyRange(1, -2, 1, popped),
			Run:     highest.blockingPop,
			Syntax:  "key [key ...] timeout",
			Summary: "Takes the highest member of the first key that has one, or waits for one.", Complexity: "O(K + log N) for K keys",
		},
		{
			Name: "bzmpop", Arity: -5, Flags: engine.Write | engine.Blocking, Keys: engine.CountedKeys(2, popped),
			Run:     bzmpop,
			Syntax:  "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
			Summary: "Takes the lowest or highest members of the first key that has any, or waits for some.", Complexity: "O(K + log N + M) for K keys and M members removed",
		},
		{
			Name: "zunion", Arity: -3, Flags: engine.ReadOnly, Keys: readsKeys,
			Run:     algebraForm{union, listed}.run,
			Syntax:  "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] [WITHSCORES]",
			Summary: "Lists the members that are in any of the keys.", Complexity: "O(N) for N members in all, plus sorting the result",
		},
		{
			Name: "zunionstore", Arity: -4, Flags: engine.Write | engine.DenyOOM, Keys: combinesKeys,
			Run:     algebraForm{union, stored}.run,
			Syntax:  "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]",
			Summary: "Stores the members that are in any of the keys.", Complexity: "O(N) for N members in all, plus sorting the result",
		},
		{
			Name: "zinter", Arity: -3, Flags: engine.ReadOnly, Keys: readsKeys,
			Run:     algebraForm{intersection, listed}.run,
			Syntax:  "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] [WITHSCORES]",
			Summary: "Lists the members that are in all of the keys.", Complexity: "O(N * K) for N members in the smallest of K keys, plus sorting the result",
		},
		{
			Name: "zinterstore", Arity: -4, Flags: engine.Write | engine.DenyOOM, Keys: combinesKeys,
			Run:     algebraForm{intersection, stored}.run,
			Syntax:  "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]",
			Summary: "Stores the members that are in all of the keys.", Complexity: "O(N * K) for N members in the smallest of K keys, plus sorting the result",
		},
		{
			Name: "zdiff", Arity: -3, Flags: engine.ReadOnly, Keys: readsKeys,
			Run:     algebraForm{difference, listed}.run,
			Syntax:  "numkeys key [key ...] [WITHSCORES]",
			Summary: "Lists the members of the first key that are in no other.", Complexity: "O(N) for N members in all, plus sorting the result",
		},
		{
			Name: "zdiffstore", Arity: -4, Flags: engine.Write | engine.DenyOOM, Keys: combinesKeys,
			Run:     algebraForm{difference, stored}.run,
			Syntax:  "destination numkeys key [key ...]",
			Summary: "Stores the members of the first key that are in no other.", Complexity: "O(N) for N members in all, plus sorting the result",
		},
		{
			Name: "zintercard", Arity: -3, Flags: engine.ReadOnly, Keys: readsKeys,
			Run:     algebraForm{intersection, counted}.run,
			Syntax:  "numkeys key [key ...] [LIMIT limit]",
			Summary: "Counts the members that are in all of the keys.", Complexity: "O(N * K) for N members in the smallest of K keys",
		},
		{
			Name: "zrandmember", Arity: -2, Flags: engine.SharedRead, Keys: readsKey,
			Run: zrandmember, Tips: "nondeterministic_output",
			Syntax:  "key [count [WITHSCORES]]",
			Summary: "Picks members at random; a negative count allows repeats.", Complexity: "O(log N) for each member",
		},
		{
			Name: "zscan", Arity: -3, Flags: engine.SharedRead, Keys: readsKey,
			Run: zscan, Tips: "nondeterministic_output",
			Syntax:  "key cursor [MATCH pattern] [COUNT count]",
			Summary: "Walks through the members and scores, a few at a time.", Complexity: "O(1) for each member",
		},
	}
}
