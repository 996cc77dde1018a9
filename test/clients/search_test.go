package clients

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func testNodeRedisSearch(t *testing.T, server *testpeer.Process) {
	require(t, "node-redis", "node", "--eval", "require.resolve('redis')")
	run(t, server, "node-redis", "node", "search.js")
}

func testRedisOM(t *testing.T, server *testpeer.Process) {
	require(t, "node-redis", "node", "--eval", "require.resolve('redis-om')")
	run(t, server, "node-redis", "node", "om.js")
}

func testRedisPySearch(t *testing.T, server *testpeer.Process) {
	require(t, "redis-py", python, "-c", "import redis")
	run(t, server, "redis-py", python, "-B", "search.py")
}

func testGoRedisSearch(t *testing.T, server *testpeer.Process, protocol int) {
	ctx, client := t.Context(), redis.NewClient(&redis.Options{Addr: server.Addr, Protocol: protocol, ReadTimeout: patience})
	defer func() { check(t, client.Close()) }()
	got(client.FTCreate(ctx, "people", &redis.FTCreateOptions{OnHash: true, Prefix: []any{"p:"}},
		&redis.FieldSchema{FieldName: "age", FieldType: redis.SearchFieldTypeNumeric, Sortable: true},
		&redis.FieldSchema{FieldName: "town", As: "city", FieldType: redis.SearchFieldTypeTag, Separator: ";", CaseSensitive: true},
	).Result()).is(t, "OK")
	check(t, client.HSet(ctx, "p:1", "age", 25, "town", "Jakarta").Err())
	check(t, client.HSet(ctx, "p:2", "age", 28, "town", "Bandung").Err())
	check(t, client.HSet(ctx, "p:3", "age", 41, "town", "Jakarta").Err())

	find := func(query string, options *redis.FTSearchOptions, total int, want ...redis.Document) {
		t.Helper()
		found, err := client.FTSearchWithArgs(ctx, "people", query, options).Result()
		got(found.Total, err).is(t, total)
		got(found.Docs, err).is(t, want)
	}
	find("@age:[20 29] -@city:{Bandung}", nil, 1, redis.Document{ID: "p:1", Fields: map[string]string{"age": "25", "town": "Jakarta"}})
	find("@age:[28 28]", &redis.FTSearchOptions{NoContent: true}, 1, redis.Document{ID: "p:2", Fields: map[string]string{}})
	find("@city:{$city}", &redis.FTSearchOptions{
		Params: map[string]any{"city": "Jakarta"}, SortBy: []redis.FTSearchSortBy{{FieldName: "age", Desc: true}},
		Return: []redis.FTSearchReturn{{FieldName: "age", As: "years"}}, Limit: 1,
	}, 2, redis.Document{ID: "p:3", Fields: map[string]string{"years": "41"}})

	groups, err := client.FTAggregateWithArgs(ctx, "people", "*", &redis.FTAggregateOptions{
		GroupBy: []redis.FTAggregateGroupBy{{Fields: []any{"@city"}, Reduce: []redis.FTAggregateReducer{
			{Reducer: redis.SearchCount, As: "n"}, {Reducer: redis.SearchAvg, Args: []any{"@age"}, As: "age"},
		}}},
		SortBy: []redis.FTAggregateSortBy{{FieldName: "@n", Desc: true}}, Limit: 1,
	}).Result()
	check(t, err)
	got(groups.Rows, nil).is(t, []redis.AggregateRow{{Fields: map[string]any{"city": "Jakarta", "n": "2", "age": "33"}}})

	info, err := client.FTInfo(ctx, "people").Result()
	got([]any{info.IndexName, info.NumDocs, info.PercentIndexed, info.IndexDefinition.Prefixes}, err).is(t, []any{"people", 3, 1.0, []string{"p:"}})
	got(info.Attributes[1], err).is(t, redis.FTAttribute{Identifier: "town", Attribute: "city", Type: "TAG", CaseSensitive: true})
	got(client.FTTagVals(ctx, "people", "city").Result()).is(t, []string{"Bandung", "Jakarta"})
	got(client.FT_List(ctx).Result()).is(t, []string{"people"})
	got(client.FTDropIndexWithArgs(ctx, "people", &redis.FTDropIndexOptions{DeleteDocs: true}).Result()).is(t, "OK")
	got(client.DBSize(ctx).Result()).is(t, int64(0))
}
