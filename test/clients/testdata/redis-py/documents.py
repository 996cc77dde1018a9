"""Uses the JSON helpers of redis-py."""
import os

import redis


def same(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


client = redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
json = client.json()
lamp = {"name": "Lämp", "price": 40, "sold": False, "coupons": [{"code": "A", "off": 5}, {"code": "B", "off": 10}]}

same(json.set("p", "$", lamp), True)
same(json.set("p", "$", 1, nx=True), None)
same(json.get("p"), lamp)
same(json.get("p", ".name", no_escape=True), "Lämp")
same(json.get("p", "$.coupons[?(@.off>5)].code"), ["B"])
same(json.get("p", "$.name", "$.price"), {"$.name": ["Lämp"], "$.price": [40]})
same(json.type("p", ".price"), "integer")
same(json.numincrby("p", ".price", 0.5), 40.5)
same(json.numincrby("p", "$..off", 2), [7, 12])
same(json.toggle("p", ".sold"), True)
same(json.strappend("p", "s", "$.name"), [6])
same(json.strlen("p", ".name"), 6)

same(json.arrappend("p", ".coupons", {"code": "C"}, 7), 4)
same(json.arrinsert("p", "$.coupons", 0, "first"), [5])
same(json.arrindex("p", ".coupons", "first"), 0)
same(json.arrpop("p", ".coupons", -2), {"code": "C"})
same(json.arrtrim("p", ".coupons", 1, 2), 2)
same(json.arrlen("p", "$.coupons"), [2])

same(json.objkeys("p"), ["name", "price", "sold", "coupons"])
same(json.objlen("p", "$.coupons[*]"), [2, 2])
same(json.resp("p", ".coupons[0]"), ["{", "code", "A", "off", 7])
assert json.debug("MEMORY", "p") > 0
same(json.clear("p", "$.coupons[0]"), 1)
same(json.mget(["p", "none"], ".price"), [40.5, None])
same(json.delete("p", "$.coupons[*]"), 2)
same(json.pipeline().set("p", ".price", 9).get("p", ".price").execute(), [True, 9])
same(json.forget("p"), 1)
same(json.get("p"), None)
