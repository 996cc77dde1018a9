"""Uses the helpers of redis-py for the five sketches."""
import os

import redis


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


client = redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
client.flushall()
bf, cf, cms, topk, tdigest = client.bf(), client.cf(), client.cms(), client.topk(), client.tdigest()

same(bf.create("seen", 0.001, 1000, expansion=4), True)
same([bf.add("seen", "ada"), bf.madd("seen", "ada", "bob")], [1, [0, 1]])
same(bf.insert("other", ["cy"], capacity=10, error=0.01, noScale=True), [1])
same([bf.exists("seen", "bob"), bf.mexists("seen", "cy", "ada")], [1, [0, 1]])
same([bf.info("seen").insertedNum, bf.info("seen").expansionRate], [2, 4])

same(cf.create("coupons", 1000, expansion=2, bucket_size=4, max_iterations=30), True)
same([cf.add("coupons", "a"), cf.addnx("coupons", "a"), cf.insert("coupons", ["a", "b"]), cf.insertnx("coupons", ["a", "c"])], [1, 0, [1, 1], [0, 1]])
same([cf.count("coupons", "a"), cf.delete("coupons", "b"), cf.exists("coupons", "b"), cf.info("coupons").insertedNum], [2, 1, 0, 3])

binary = redis.from_url(os.environ["REDIS_URL"])
for helper, key in ("BF", "seen"), ("CF", "coupons"):
    position, chunk = binary.execute_command(helper + ".SCANDUMP", key, 0)
    while position:
        (bf if helper == "BF" else cf).loadchunk(key + ":copy", position, chunk)
        position, chunk = binary.execute_command(helper + ".SCANDUMP", key, position)
same([bf.exists("seen:copy", "ada"), cf.count("coupons:copy", "a")], [1, 2])

same([cms.initbydim("hits", 200, 6), cms.initbyprob("more", 0.01, 0.02)], [True, True])
same(cms.incrby("hits", ["a", "b"], [3, 1]), [3, 1])
same(cms.merge("more", 1, ["hits"], [2]), True)
same([cms.query("more", "a", "c"), cms.info("more").count], [[6, 0], 8])

same(topk.reserve("top", 2, 100, 4, 0.9), True)
same([topk.add("top", "a", "a", "b"), topk.incrby("top", ["c"], [5])], [[None, None, None], ["b"]])
same([topk.query("top", "a", "b"), topk.list("top", withcount=True), topk.info("top").k], [[1, 0], ["c", 5, "a", 2], 2])

# Older versions of redis-py, such as 4.3, send the t-digest commands of a preview, which Redis 8 refuses.
if hasattr(tdigest, "byrank"):
    same([tdigest.create("ms", 200), bool(tdigest.add("ms", [10, 20, 30, 40]))], [True, True])
    same([tdigest.quantile("ms", 0.5), tdigest.cdf("ms", 25), tdigest.rank("ms", 20), tdigest.byrank("ms", 1)], [[30], [0.5], [1], [20]])
    same([bool(tdigest.merge("all", 2, "ms", "ms", compression=50)), tdigest.info("all").compression], [True, 50])
else:
    client.execute_command("TDIGEST.CREATE", "ms")
    client.execute_command("TDIGEST.ADD", "ms", 10, 20, 30, 40)
same([float(tdigest.min("ms")), float(tdigest.max("ms"))], [10, 40])
