"""Uses the time series helpers of redis-py."""
import os

import redis


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


client = redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
client.flushall()
ts = client.ts()

same(ts.create("hall", retention_msecs=9000, labels={"room": "hall", "kind": "heat"}, duplicate_policy="max", chunk_size=128), True)
same(ts.create("hall:avg", uncompressed=True), True)
same(ts.createrule("hall", "hall:avg", "avg", 10), True)
same(ts.madd([("hall", 1, 20), ("hall", 2, 21), ("hall", 11, 0.25)]), [1, 2, 11])
same(ts.add("attic", 2, 30, labels={"room": "attic", "kind": "heat"}), 2)
same(ts.incrby("attic", 2.5, timestamp=11), 11)
same(ts.decrby("attic", 0.5, timestamp=11), 11)
same(ts.get("attic"), (11, 32.0))
same(ts.range("hall", "-", "+"), [(1, 20.0), (2, 21.0), (11, 0.25)])
same(ts.revrange("hall", 0, 99, count=1, filter_by_min_value=20, filter_by_max_value=30), [(2, 21.0)])
same(ts.range("hall", 1, 99, aggregation_type="count", bucket_size_msec=10, align="-"), [(1, 2.0), (11, 1.0)])
same(ts.range("hall:avg", "-", "+"), [(0, 20.5)])
same(ts.queryindex(["kind=heat", "room!=hall"]), ["attic"])
same(ts.mget(["room=attic"], with_labels=True), [{"attic": [{"room": "attic", "kind": "heat"}, 11, 32.0]}])
same(ts.mrange(0, 5, ["kind=heat"], select_labels=["room"]),
     [{"attic": [{"room": "attic"}, [(2, 30.0)]]}, {"hall": [{"room": "hall"}, [(1, 20.0), (2, 21.0)]]}])
same(ts.mrevrange("-", "+", ["kind=heat"], groupby="kind", reduce="sum"), [{"kind=heat": [{}, [(11, 32.25), (2, 51.0), (1, 20.0)]]}])

info = ts.info("hall")
same((info.total_samples, info.retention_msecs, info.chunk_size, info.duplicate_policy), (3, 9000, 128, "max"))
same((info.labels, info.rules), ({"room": "hall", "kind": "heat"}, [["hall:avg", 10, "AVG", 0]]))
same(ts.alter("hall", labels={"room": "porch"}), True)
same(ts.deleterule("hall", "hall:avg"), True)
same(ts.delete("hall", 0, 5), 2)

pipe = ts.pipeline()
pipe.add("hall", 20, 1).get("hall")
same(pipe.execute(), [20, (20, 1.0)])
