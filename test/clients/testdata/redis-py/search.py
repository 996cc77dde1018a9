"""Uses the search interface of redis-py, with its defaults."""
import importlib
import os

import redis
from redis.commands.search import reducers
from redis.commands.search.aggregation import AggregateRequest, Desc
from redis.commands.search.field import GeoField, NumericField, TagField, TextField
from redis.commands.search.query import GeoFilter, NumericFilter, Query
from redis.commands.search.suggestion import Suggestion

definitions = importlib.import_module("redis.commands.search." + ("index_definition" if redis.VERSION >= (6,) else "indexDefinition"))


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


client = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
books = client.ft("books")
books.create_index(
    [TextField("title", weight=5), TextField("blurb"), TagField("genre"), NumericField("price", sortable=True), GeoField("shop")],
    definition=definitions.IndexDefinition(prefix=["book:"]),
)
client.hset("book:1", mapping={"title": "Ferries", "blurb": "A slow river", "genre": "travel", "price": 12, "shop": "10,50"})
client.hset("book:2", mapping={"title": "Rivers", "blurb": "One ferry sank", "genre": "travel", "price": 30, "shop": "20,50"})
client.hset("book:3", mapping={"title": "Quince", "blurb": "Jam", "genre": "food", "price": 8, "shop": "10,50"})


def ids(query, **options):
    return [document.id for document in books.search(query, **options).docs]


same(sorted(ids("ferry")), ["book:1", "book:2"])
same(ids(Query("ferry").verbatim().no_content()), ["book:2"])
same(ids(Query("*").sort_by("price", asc=False).paging(1, 2)), ["book:1", "book:3"])
same(ids(Query("*").add_filter(NumericFilter("price", 10, 50)).add_filter(GeoFilter("shop", 10, 50, 5))), ["book:1"])
same(ids(Query("@genre:{$g}").dialect(2), query_params={"g": "food"}), ["book:3"])
same(ids(Query("river slow").slop(0).limit_fields("blurb")), ["book:1"])
found = books.search(Query("sank").with_scores().return_fields("blurb").highlight(tags=["[", "]"])).docs[0]
same((found.blurb, found.score > 0), ("One ferry [sank]", True))

totals = AggregateRequest("*").group_by("@genre", reducers.sum("@price").alias("total")).sort_by(Desc("@total"))
same(books.aggregate(totals).rows, [["genre", "travel", "total", "42"], ["genre", "food", "total", "8"]])
same(len(books.aggregate(AggregateRequest("*")).rows), 3)

books.alter_schema_add([TagField("format")])
books.aliasadd("shelf")
books.synupdate("fruit", False, "quince", "medlar")
same(client.ft("shelf").search("medlar").total, 1)
same(books.syndump(), {"medlar": ["fruit"], "quince": ["fruit"]})
same(int(books.info()["num_docs"]), 3)
same(sorted(books.tagvals("genre")), ["food", "travel"])
same(books.explain("jam*"), "PREFIX{jam*}\n")
same(books.spellcheck("qince")["qince"][0]["suggestion"], "quince")
books.sugadd("titles", Suggestion("Ferries"))
same([suggestion.string for suggestion in books.sugget("titles", "fe")], ["Ferries"])
books.dropindex(delete_documents=True)
same(client.keys(), ["titles"])
